"""Other learners, given a flat table: every column, the history that our learner reads, and TF-IDF terms."""

import os
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from diaries.cohort import Cohort
from diaries.days import Days, Integers, Mask, Numbers
from diaries.windows import Windows
from rules.evidence.features import Features
from rules.language.matcher import Matcher
from rules.language.nodes import Name

WEKA = Path("/usr/share/java/weka.jar")  # Debian's weka package
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Outcome:
    cost: float
    baseline: float
    conditions: int
    seconds: float  # of the processor


@dataclass(frozen=True, eq=False)
class Split:
    x: pd.DataFrame
    y: Mask
    groups: Integers
    test_x: pd.DataFrame
    test_y: Mask
    miss: float

    @classmethod
    def of(
        cls, cohort: Cohort, training: Integers, test: Integers, miss: float, terms: int = 500, history: bool = True
    ) -> Split:
        days = cohort.days
        fit, new = (np.isin(days.patient, patients) & cohort.known for patients in (training, test))
        x = Features.of(days, days.catalogue.features, fit, terms).frame
        if history and days.dated:
            x = pd.concat([x, _history(days)], axis=1)
        x = x.loc[:, x[fit].notna().any()]
        return cls(x[fit], cohort.positive[fit], days.patient[fit], x[new], cohort.positive[new], miss)

    def outcome(self, alerts: Mask, conditions: int, seconds: float) -> Outcome:
        cost = self.miss * (self.test_y & ~alerts).sum() + (alerts & ~self.test_y).sum()
        return Outcome(float(cost), self.miss * float(self.test_y.sum()), conditions, seconds)

    def paying(self, risk: Numbers) -> Mask:
        return risk > 1 / (1 + self.miss)


def _latest(days: Days, values: Numbers) -> Numbers:
    return pd.Series(values).groupby(days.patient).ffill().to_numpy()


def _history(days: Days) -> pd.DataFrame:
    windows, matcher = Windows(days), Matcher(days)
    made = {"days since entry": windows.since_entry(60)}
    for measure in days.catalogue.features:
        if not measure.ordered or measure.source == "patients":
            continue
        values = matcher.compared(Name(measure.name), "<" if measure.worse == "lower" else ">")
        made[f"latest {measure.name}"] = _latest(days, values)
        made[f"change {measure.name}"] = values - windows.earliest_before(values, 3)
        for length in (3, 7, 14):
            made[f"mean {length} {measure.name}"] = windows.mean(values, length)
            made[f"reported {length} {measure.name}"] = windows.count(~np.isnan(values), length)
            if not measure.yes_no:
                made[f"lowest {length} {measure.name}"] = windows.lowest(values, length)
                made[f"highest {length} {measure.name}"] = windows.highest(values, length)
    return pd.DataFrame(made, dtype=float)


def tree(split: Split) -> Outcome:
    model = DecisionTreeClassifier(max_leaf_nodes=12, class_weight={False: 1, True: split.miss}, random_state=0)
    seconds = timed(model.fit, split.x, split.y)
    return split.outcome(model.predict(split.test_x), model.get_n_leaves() - 1, seconds)


def lightgbm(split: Split) -> Outcome:
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(
        n_estimators=150,
        learning_rate=0.03,
        num_leaves=8,
        colsample_bytree=0.3,
        reg_lambda=10,
        max_bin=63,
        n_jobs=1,
        verbose=-1,
    )
    seconds = timed(model.fit, split.x.to_numpy(), split.y)
    return split.outcome(split.paying(model.booster_.predict(split.test_x.to_numpy(), num_threads=1)), 0, seconds)


def logistic(split: Split) -> Outcome:
    """With the ridge's strength chosen by folds of the training patients."""
    prepared = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    x, test_x = prepared.fit_transform(split.x), prepared.transform(split.test_x)
    folds = list(StratifiedGroupKFold(3).split(x, split.y, split.groups))
    model, x, start = LogisticRegression(), x.astype(np.float32), time.process_time()

    # Lighter rows make the same ridge count for more. scikit-learn 1.10 deprecates its `C`.
    def likelihood(weights: Numbers) -> float:
        fitting = {"sample_weight": weights}
        return cross_val_score(model, x, split.y, scoring="neg_log_loss", cv=folds, params=fitting).mean()

    with warnings.catch_warnings(action="ignore"):
        model.fit(x, split.y, max((np.full(len(x), weight) for weight in (0.001, 0.01, 0.1, 1)), key=likelihood))
    seconds = time.process_time() - start
    return split.outcome(split.paying(model.predict_proba(test_x)[:, 1]), 0, seconds)


def fasterrisk(split: Split, items: int = 15) -> Outcome:
    """On each column cut at its deciles. It pins old libraries, so FASTERRISK_PYTHON names its own interpreter."""
    cuts = {name: np.unique(np.nanquantile(split.x[name], np.arange(1, 10) / 10)) for name in split.x}

    def signs(x: pd.DataFrame) -> Mask:
        return np.hstack([x[[name]].to_numpy() > limits for name, limits in cuts.items()])

    varied = signs(split.x).any(axis=0)
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, x=signs(split.x)[:, varied], y=split.y, test_x=signs(split.test_x)[:, varied], items=items)
        subprocess.run([os.environ["FASTERRISK_PYTHON"], HERE / "run_fasterrisk.py", given, found], check=True)
        with np.load(found) as result:
            return split.outcome(split.paying(result["risk"]), int(result["items"]), float(result["seconds"]))


def jrip(splits: list[Split], least_weight: int) -> list[Outcome]:
    """Under CostSensitiveClassifier. The time is Weka's own figure, without starting Java or reading files."""
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for number, split in enumerate(splits):
            training, test = Path(folder, f"training{number}.arff"), Path(folder, f"test{number}.arff")
            _write_arff(training, split.x, split.y)
            _write_arff(test, split.test_x, split.test_y)
            options = ["-t", training, "-T", test, "-cost-matrix", f"[0 1; {split.miss} 0]"]
            options += ["-W", "weka.classifiers.rules.JRip", "--", "-N", least_weight]
            runs.append("\t".join(map(str, options)))
        command = ["java", "-Xmx6g", "-XX:+UseSerialGC", "-cp", WEKA, HERE / "JRipBatch.java"]
        printed = subprocess.run(command, input="\n".join(runs), capture_output=True, text=True, check=True).stdout
    return list(map(_jrip_outcome, splits, printed.split("END OF RUN"), strict=False))


def _jrip_outcome(split: Split, printed: str) -> Outcome:
    (_, false_alarms), (missed, caught) = np.array(re.findall(r"(\d+) +(\d+) \| +[ab] = ", printed)[-2:], int)
    seconds = float(re.findall(r"build model: ([\d.]+)", printed)[0])
    conditions = len(re.findall(r"\(x\d+ [<>]= ", printed))
    return Outcome(
        float(split.miss * missed + false_alarms), float(split.miss * (missed + caught)), conditions, seconds
    )


def news(latest: Callable[[str], Numbers]) -> Integers:
    """Without consciousness, and with FiO2 above 0.21 for oxygen. An unreported measure scores nothing."""

    def points(name: str, upper_ends: list[float], scores: list[int]) -> Integers:
        return np.where(np.isnan(latest(name)), 0, np.take(scores, np.digitize(latest(name), upper_ends, right=True)))

    return (
        points("breathing_rate", [8, 11, 20, 24], [3, 1, 0, 2, 3])
        + points("spo2", [91, 93, 95], [3, 2, 1, 0])
        + points("fio2", [0.21], [0, 2])
        + points("temperature", [35, 36, 38, 39], [3, 1, 0, 1, 2])
        + points("systolic", [90, 100, 110, 219], [3, 2, 1, 0, 3])
        + points("heart_rate", [40, 50, 90, 110, 130], [3, 1, 0, 1, 2, 3])
    )


def sirs(latest: Callable[[str], Numbers]) -> Integers:
    signs = [
        (latest("temperature") > 38) | (latest("temperature") < 36),
        latest("heart_rate") > 90,
        (latest("breathing_rate") > 20) | (latest("paco2") < 32),
        (latest("white_cells") > 12) | (latest("white_cells") < 4),
    ]
    return np.sum(signs, axis=0)


def bedside(chart: Callable[[Callable[[str], Numbers]], Integers], split: Split) -> Outcome:
    """A paper chart on each measure's latest value, at the total that is cheapest on the training patients."""
    totals, test_totals = (chart(lambda name, x=x: x[f"latest {name}"].to_numpy()) for x in (split.x, split.test_x))
    worth = np.where(split.y, split.miss, -1)
    cut_off = max(range(1, totals.max() + 2), key=lambda total: worth[totals >= total].sum())
    return split.outcome(test_totals >= cut_off, 0, 0)


def timed(function: Callable, *arguments: object, **options: object) -> float:
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def _write_arff(path: Path, x: pd.DataFrame, y: Mask) -> None:
    header = "".join(f"@attribute x{n} numeric\n" for n in range(x.shape[1]))
    with path.open("w") as file:
        file.write(f"@relation days\n{header}@attribute alert {{0,1}}\n@data\n")
        # pandas warns of a column that joins a table of many pieces, and a copy is in one.
        x.copy().assign(alert_=y.astype(int)).to_csv(file, header=False, index=False, na_rep="?", float_format="%.6g")
