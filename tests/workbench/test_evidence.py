import json
import re

import numpy as np
import pandas as pd
import pytest

from rules.evidence.reproduction import reproduce
from rules.progress import no_progress
from tests.studies import small_study, with_status, workbench
from workbench import Study
from workbench.wording import action_words


def noisy_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((300, 12)).round(2)).add_prefix("x")
    return table.assign(outcome=(random.random(300) < 0.1 + 0.45 * table["x0"]).astype(int))


def test_evaluate_scores_the_learner_by_folds_and_the_set_on_test_patients(demo):
    demo.accept(with_status(demo, "proposed")[0]["id"])
    found = demo.evaluate(ratios=[1, 20])
    learner, approved = found["learner"], found["approved"]
    assert (learner["patients"], approved["patients"], approved["test_consultations"]) == (136, 44, 1)
    assert learner["figures"]["cost_share"]["high"] < 1
    assert learner["figures"]["cost"]["value"] < learner["figures"]["cost_any_severe_symptom"]["value"]
    assert [step["ratio"] for step in learner["sweep"]] == [1, 10, 20]
    json.dumps(found, allow_nan=False)


def test_evaluation_uses_the_alert_policy(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.add("symptom_fever >= 50")
    study.add("wellbeing >= 50", "monitor")
    plain = study.evaluate(ratios=[])["approved"]
    study.configure({"policy": {"cooldown_days": 3}})
    muted = study.evaluate("time", ratios=[])["approved"]
    assert [(each["figures"]["tp"]["value"], each["figures"]["fp"]["value"]) for each in (plain, muted)] == [
        (20, 0),
        (5, 0),
    ]
    assert [(load["action"], load["alerts"]) for load in plain["workload"]] == [("visit", 20), ("monitor", 280)]


def test_compare_covers_knowledge_models_and_joined_models(tmp_path):
    graph = [["outcome", "symptom_fever"], ["outcome", "wellbeing"]]
    study = small_study(
        tmp_path, {"knowledge": {"graph": graph, "columns": {"symptom_fever": {"bands": {"high": 50}}}}}
    )
    study.add("symptom_fever >= 50")
    study.add("wellbeing > 95", "no-risk")
    found = study.compare()
    rows = {row["name"]: row for key in ("knowledge", "models", "integrations", "less_data") for row in found[key]}
    assert [len(found[key]) for key in ("knowledge", "models", "integrations", "less_data")] == [7, 10, 7, 6]
    assert rows["rule learner: physicians' features and bands"]["figures"]["cost_share"]["value"] == 0
    assert rows["ensemble"]["figures"]["adherence"]["value"] == 1
    assert all(0 <= row["p_values"]["cost_share"] <= 1 for row in found["models"][1:])
    json.dumps(found, allow_nan=False)


def test_a_barred_measure_reaches_no_model(tmp_path):
    study = small_study(tmp_path)
    study.bar(column="symptom_fever")
    assert all(subject["figures"]["auc"]["value"] < 0.7 for subject in study.evidence()["subjects"])


def test_the_report_is_self_contained_and_says_whose_figures_it_shows(tmp_path):
    study = small_study(
        tmp_path, {"knowledge": {"columns": {"symptom_fever": {"label": "<img src=x>"}}}}, test_share=0.25
    )
    study.add("symptom_fever >= 50 or symptom_pain > 90")
    page = study.report()
    assert page.count("<svg") == 19 and "<img" not in page and "<script" not in page
    assert set(re.findall(r"https?://[^/]+", page)) == {"http://www.w3.org"}
    for words in (
        "10 test patients",
        "30 development patients",
        "consulted 1 time",
        "Sex: female",
        "Calibration slope",
        "TRIPOD+AI",
    ):
        assert words in page


def test_a_table_without_rules_or_test_patients_has_a_report_too(shared_data, tmp_path):
    study = Study(tmp_path / "haberman.db")
    study.import_table(shared_data / "tables/haberman.csv", "outcome", test_share=0)
    assert "cross-validation alone" in study.report()


def test_a_table_is_spoken_of_in_its_own_words(tmp_path):
    study = Study(tmp_path / "table.db", reviewer="first")
    study.import_table(noisy_table(), "outcome")
    study.add("x0 > 0.7")
    study.release()
    for text in (study.report(), study.export(format="html"), workbench("evaluate", study.path).stdout):
        shown = re.sub(r"<style>.*?</style>|<[^>]*>", " ", text, flags=re.DOTALL)
        assert "positive row" in shown
        assert not re.findall(r"(?i).{0,30}\b(?:visits|diar\w+|days?|month|1970)\b", shown.replace("within a day", ""))


def test_a_rules_risk_is_lowered_by_the_optimism_seen_on_patients_left_out(tmp_path):
    study = Study(tmp_path / "table.db", reviewer="first")
    study.import_table(noisy_table(), "outcome", settings={"costs": {"miss": 2}}, test_share=0)
    study.add("x0 > 0.7")
    (rule,) = study.evidence()["rules"]
    assert rule["risk"]["value"] < rule["figures"]["precision"]["value"] - 0.02


def test_a_result_goes_stale_with_a_decision_but_not_with_a_look(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    before = study.evaluating.basis()
    study.check("symptom_fever >= 50")
    assert study.evaluating.basis() == before
    seen = {before}
    for change in (lambda: study.add("symptom_fever >= 50"), lambda: study.bar(column="wellbeing")):
        change()
        seen.add(study.evaluating.basis())
    assert len(seen) == 3


def test_an_action_keeps_its_capitals():
    assert [action_words(name) for name in ("call GP", "home-care")] == ["Call GP", "Home care"]


def test_the_pima_guideline_rules_and_integrations_behave_as_published(shared_data):
    found = reproduce(shared_data / "tables/pima.csv", 1, no_progress)
    assert (found["rules_cover"], found["rules_get_right"]) == pytest.approx(((216 + 48) / 768, (152 + 48) / 768))
    figures = {
        row["name"]: {name: figure["value"] for name, figure in row["figures"].items()} for row in found["integrations"]
    }
    for better in ("sensitivity", "adherence"):
        assert figures["weighted loss"][better] > figures["network alone"][better]
