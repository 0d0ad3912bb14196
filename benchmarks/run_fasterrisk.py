"""One fit of FasterRisk at its defaults, run by `peers.fasterrisk` in an interpreter that has it."""

import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

given = np.load(sys.argv[1])
x, y = given["x"].astype(float), np.where(given["y"], 1.0, -1.0)
start = time.process_time()
optimizer = RiskScoreOptimizer(x, y, k=min(int(given["items"]), x.shape[1] - 1))
optimizer.optimize()
seconds = time.process_time() - start
multiplier, intercept, points = optimizer.get_models(0)
risk = RiskScoreClassifier(multiplier, intercept, points).predict_prob(given["test_x"].astype(float))
np.savez(sys.argv[2], risk=risk, items=np.count_nonzero(points), seconds=seconds)
