"""Protocols in use, their starters, and the printed one."""

import pandas as pd
import pytest
from markupsafe import escape

from diaries import Refusal
from rules.planning.planner import Findings
from tests.studies import small_study, with_status, workbench
from workbench import Study, plan_wording


def test_a_protocol_is_compared_on_the_same_patients_and_approves_nothing(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.add("symptom_pain > 70")
    study.protocols.add("Ours", [("symptom_fever>=50", "call")], "Ward handbook", cooldown_days=7)
    found, pain = study.protocols.compare("ours"), study.approved_set()
    assert len(study.rules()) == 1 and found["approved"]["counts"] == pain
    assert (found["protocol"]["counts"]["visits_ahead"], found["protocol"]["counts"]["alerts"]) == (15, 15)
    assert len(found["only_protocol"]) == 15 - pain["visits_ahead"] > 0 and not found["only_approved"]
    assert found["only_protocol"][0] | {"patient": ""} == {
        "patient": "",
        "date": "2026-01-17",
        "visit": "2026-01-20",
        "lead_days": 3,
        "rule": "symptom_fever >= 50",
    }
    assert found["differences"]["visits_caught_ahead"]["high"] < 0
    tested = study.protocols.compare("Ours", on_test_patients=True)
    assert (tested["patients"], tested["only_protocol"]) == (10, [])
    assert [entry["kind"] for entry in study.log()[-2:]] == ["test-check"] * 2
    assert study.protocols.adopt("Ours", 1)["status"] == "accepted"
    assert study.protocols.listed()[0]["rules"][0]["approved"]
    study.protocols.remove("Ours")
    assert not study.protocols.listed() and len(with_status(study, "accepted")) == 2


def test_the_printed_protocol_compares_the_release_as_it_was_signed(tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_pain > 70")
    study.release()
    study.protocols.add("Ours <b>", ["symptom_fever >= 50"])
    signed = study.protocols.compare("Ours <b>")
    study.release()
    study.add("symptom_fever >= 50")
    assert "Against" not in study.export(format="html", release=1)
    printed = study.export(format="html")
    assert escape(plan_wording.contrast_words(signed)) in printed and "fewer visits" in printed
    assert all(
        f"<td>{escape(cell)}</td>" in printed for row in plan_wording.contrast_table(signed).rows for cell in row
    )
    assert "as many visits" in plan_wording.contrast_words(study.protocols.compare("Ours <b>"))


def test_the_printed_protocol_has_the_curve_of_the_budget_that_it_was_signed_under(graded):
    graded.add("symptom_pain >= 4")
    graded.release()
    graded.planning.set_budget(5)
    graded.release()
    assert "<svg" not in graded.export(format="html", release=1)
    printed = graded.export(format="html")
    assert all(f">{words}</text>" in printed for words in ("Budget", "Approved set", "Visits warned ahead"))


def test_printing_reuses_the_plan_at_hand_and_never_displaces_it(graded, monkeypatch):
    graded.add("symptom_pain >= 4")
    graded.planning.set_budget(5)
    graded.release()
    learned, learn = [], Findings.of
    monkeypatch.setattr(Findings, "of", lambda *arguments: learned.append(1) or learn(*arguments))
    graded.plan()
    printed = graded.export(format="html")
    assert len(learned) == 1 and not graded.planning.must_learn()
    graded.configure({"policy": {"cooldown_days": 6}})
    assert graded.planning.must_learn()
    graded.plan()
    assert graded.export(format="html") == printed
    assert len(learned) == 3 and not graded.planning.must_learn()


def test_a_comparison_gives_the_visits_lost_even_if_chance_could_explain_them(demo):
    demo.add("symptom_fever >= 50")
    demo.protocols.add("Ours", ["symptom_fever >= 50", "symptom_pain >= 70"])
    found = demo.protocols.compare("Ours")
    found["protocol"]["counts"]["visits_ahead"] = found["approved"]["counts"]["visits_ahead"] + 2
    found["differences"]["visits_caught_ahead"] |= {"low": -0.2, "high": 0.01}
    assert "2 fewer visits, which may be chance" in plan_wording.contrast_words(found)
    days = found["shared"]
    assert days["ours"] - days["theirs"] == pytest.approx(found["differences"]["lead_days"]["value"])


def test_a_protocol_that_cannot_run_is_refused(tmp_path):
    protocols = small_study(tmp_path).protocols
    protocols.add("Ours", ["symptom_fever >= 50"])
    for name, rules, why in (
        ("OURS", ["wellbeing < 5"], "already"),
        ("New", ["fevver > 1"], "no column"),
        ("New", [("wellbeing < 5", "phone")], "no action"),
        ("New", [], "at least one"),
    ):
        with pytest.raises(Refusal, match=why):
            protocols.add(name, rules)
    with pytest.raises(Refusal, match="does not look like"):
        protocols.add_starter("Fever on treatment", {"temperature": ["wellbeing"]})


def test_starters_are_written_on_the_studys_own_scales(graded):
    assert [rule["rule"] for rule in graded.protocols.add_starter("severe or worsening")["rules"]] == [
        "any(symptoms, each >= 3)",
        "any(symptoms, each - previous(each, 14) >= 2)",
    ]
    two = graded.protocols.add_starter("Red and amber", {"symptoms": ["symptom_pain", "symptom_cough"]})
    assert two["model_written"] and two["rules"][0]["rule"] == "symptom_pain >= 3 or symptom_cough >= 3"


def test_news_and_fever_alert_at_their_published_thresholds(tmp_path):
    normal = {"pulse": 70, "spo2": 98, "temp": 37, "resp": 15, "systolic": 120, "chemo": 0, "neutrophils": 3}
    cases = {
        "four points": {"pulse": 111, "spo2": 93},
        "five points": {"pulse": 111, "spo2": 93, "systolic": 110},
        "three and two": {"resp": 25, "temp": 39.1},
        "warm": {"temp": 37.5},
        "warm on treatment": {"temp": 37.5, "chemo": 1},
        "cold on treatment": {"temp": 35.9, "chemo": 1},
        "neutropenic": {"temp": 38.1, "neutrophils": 0.5},
    }
    diary = pd.DataFrame([{"patient_id": name, "date": "2026-01-01"} | normal | case for name, case in cases.items()])
    study = Study(tmp_path / "vitals.db", reviewer="first")
    study.import_diary(diary, diary[["patient_id"]].assign(date="2026-01-02"), test_share=0)

    def warned(starter):
        study.protocols.add_starter(starter)
        return {visit["patient"] for visit in study.protocols.compare(starter)["only_protocol"]}

    assert warned("NEWS") == {"five points", "three and two"}
    assert warned("Fever on treatment") == {"warm on treatment", "cold on treatment", "neutropenic"}


def test_the_command_line_the_report_and_the_printed_protocol_say_the_same(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.add("symptom_pain >= 50", "call")
    study.configure({"policy": {"silent_days": 3}, "actions": {"call": {"message": "Ring them <now>."}}})
    assert workbench("protocol", "start", study.path, "Red and amber").returncode == 0
    told = workbench("budget", study.path, "--patients", 200, "--recipient", "oncology nurse=10").stdout
    study.release()
    approved, (over,) = study.approved_set(), study.plan()["approved"]["burden"]["over_budget"]
    protocol, report = study.export(format="html"), study.report()
    for text in (told, workbench("plan", study.path).stdout, report, protocol):
        assert f"{approved['visits_ahead']} of {approved['visits_total']}" in text and over in text
    assert "for 3 days raises Call, to the oncology nurse: “Ring them &lt;now&gt;.”" in protocol
    assert "Against Red and amber" in report and "each visit that it prevented" in report


def test_the_printed_protocol_has_a_score_as_a_chart(tmp_path):
    study = small_study(tmp_path)
    study.add('score(highest(1: symptom_pain >= 40, 3: symptom_pain >= 70), 2: wellbeing < 60) >= 4 ("call" from 2)')
    study.release()
    page = study.export(format="html")
    assert "add up to 4 or more" in page and "or <b>+3</b> pain is 70 or more" in page
    assert "From a total of 2: Call, to the oncology nurse" in page
