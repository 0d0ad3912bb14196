"""Other learners, given the paper's flat table: every column, and TF-IDF terms of each text."""

import re
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from diaries.cohort import Cohort
from diaries.days import Integers
from rules.evidence.features import Features

WEKA = Path("/usr/share/java/weka.jar")  # Debian's weka package


@dataclass(frozen=True, eq=False)
class Split:
    x: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray
    test_x: pd.DataFrame
    test_y: np.ndarray
    miss: float

    @classmethod
    def of(cls, cohort: Cohort, training: Integers, test: Integers, miss: float, terms: int = 500) -> "Split":
        days = cohort.days
        fit, new = (np.isin(days.patient, patients) & cohort.known for patients in (training, test))
        x = Features.of(days, days.catalogue.features, fit, terms).frame
        x = x.loc[:, x[fit].notna().any()]
        return cls(x[fit], cohort.positive[fit], days.patient[fit], x[new], cohort.positive[new], miss)

    def outcome(self, alerts: np.ndarray, conditions: int, seconds: float) -> "Outcome":
        cost = self.miss * (self.test_y & ~alerts).sum() + (alerts & ~self.test_y).sum()
        return Outcome(float(cost), self.miss * float(self.test_y.sum()), conditions, seconds)


@dataclass(frozen=True)
class Outcome:
    cost: float
    baseline: float
    conditions: int
    seconds: float


def tree(split: Split) -> Outcome:
    model = DecisionTreeClassifier(max_leaf_nodes=12, class_weight={False: 1, True: split.miss}, random_state=0)
    seconds = timed(model.fit, split.x, split.y)
    return split.outcome(model.predict(split.test_x), model.get_n_leaves() - 1, seconds)


def boosting(split: Split) -> Outcome:
    weights = {False: 1, True: split.miss}
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=4, class_weight=weights, random_state=0)
    seconds = timed(model.fit, split.x, split.y)
    return split.outcome(model.predict(split.test_x), 0, seconds)


def jrip(split: Split, least_weight: int) -> Outcome:
    """Under CostSensitiveClassifier. The time is Weka's own figure, without starting Java or reading files."""
    with tempfile.TemporaryDirectory() as folder:
        training, test = Path(folder, "training.arff"), Path(folder, "test.arff")
        _write_arff(training, split.x, split.y)
        _write_arff(test, split.test_x, split.test_y)
        command = ["java", "-Xmx6g", "-cp", WEKA, "weka.classifiers.meta.CostSensitiveClassifier"]
        command += ["-t", training, "-T", test, "-cost-matrix", f"[0 1; {split.miss} 0]"]
        command += ["-W", "weka.classifiers.rules.JRip", "--", "-N", str(least_weight)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (_, false_alarms), (missed, caught) = np.array(re.findall(r"(\d+) +(\d+) \| +[ab] = ", printed)[-2:], int)
    seconds = float(re.findall(r"build model: ([\d.]+)", printed)[0])
    conditions = len(re.findall(r"\(x\d+ [<>]= ", printed))
    return Outcome(
        float(split.miss * missed + false_alarms), float(split.miss * (missed + caught)), conditions, seconds
    )


def wittgenstein(split: Split) -> Outcome:
    """It takes no weights, so positives are repeated."""
    from wittgenstein import RIPPER

    def plain(x: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(x.fillna(-1).to_numpy(), columns=[f"x{n}" for n in range(x.shape[1])])

    rows = np.repeat(np.arange(len(split.y)), np.where(split.y, int(split.miss), 1))
    model = RIPPER(random_state=0)
    with warnings.catch_warnings(action="ignore"):
        seconds = timed(model.fit, plain(split.x.iloc[rows]), split.y[rows].astype(int), pos_class=1)
        alerts = np.array(model.predict(plain(split.test_x)), bool)
    return split.outcome(alerts, model.ruleset_.count_conds(), seconds)


def timed(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def _write_arff(path: Path, x: pd.DataFrame, y: np.ndarray) -> None:
    header = "".join(f"@attribute x{n} numeric\n" for n in range(x.shape[1]))
    with path.open("w") as file:
        file.write(f"@relation days\n{header}@attribute alert {{0,1}}\n@data\n")
        x.assign(alert_=y.astype(int)).to_csv(file, header=False, index=False, na_rep="?", float_format="%.6g")
