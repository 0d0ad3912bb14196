import json

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape

from diaries import Refusal
from rules import parse
from rules.planning.planner import Findings
from tests.studies import small_study, with_status, workbench
from workbench import Study, plan_wording


def graded_files(patients=300, days=40, seed=0):
    """Made up. Each of four signs raises the risk of a visit on the next day by degrees. Itch says nothing."""
    random = np.random.default_rng(seed)
    diary = pd.DataFrame(
        {
            "patient_id": np.repeat([f"P{number:03}" for number in range(patients)], days),
            "date": np.tile(pd.date_range("2026-01-01", periods=days), patients),
        }
    )
    signs = [f"symptom_{name}" for name in ("pain", "nausea", "fatigue", "cough")]
    for name in (*signs, "symptom_itch"):
        diary[name] = random.choice(5, len(diary), p=[0.5, 0.25, 0.13, 0.08, 0.04])
    came = random.random(len(diary)) < 1 / (1 + np.exp(8.5 - 0.8 * diary[signs].sum(axis=1)))
    visits = diary.loc[came, ["patient_id", "date"]]
    return diary, visits.assign(date=visits["date"] + pd.Timedelta(days=1))


@pytest.fixture
def graded(tmp_path):
    study = Study(tmp_path / "graded.db", reviewer="first")
    study.import_diary(*graded_files(), settings={"horizon": 1, "policy": {"cooldown_days": 2}})
    return study


def test_a_budget_is_kept_as_the_policy_sends_alerts_and_holds_on_new_patients(graded):
    graded.add("symptom_itch >= 4 and symptom_pain >= 2", mandatory=True)
    graded.learn(budget=5)
    for rule in with_status(graded, "proposed"):
        graded.accept(rule["id"])
    approved, diary = graded.approved_set(), graded_files(patients=600, seed=1)[0]
    assert graded.settings().budget.per_100_days == 5
    assert 4 < approved["alerts_per_100_days"] == 100 * len(graded.alerts()) / approved["patient_days"] <= 5
    assert approved["visits_ahead"] > 0.4 * approved["visits_total"]
    assert 100 * len(graded.release().alerts(diary)) / len(diary) < 5.5
    assert not [rule for rule in graded.plan()["proposal"]["rules"] if rule["standing"] == "new"]
    assert graded.repeat(1)["same"]


def test_a_plan_names_the_rules_that_do_not_earn_their_alerts_but_never_a_mandatory_one(graded):
    noisy = graded.add("symptom_itch >= 3")["id"]
    mandatory = graded.add("symptom_itch >= 4 and symptom_cough >= 1", mandatory=True)["id"]
    emergency = graded.add("symptom_itch >= 4 and symptom_pain >= 2", "emergency")["id"]
    rare = graded.add("symptom_itch >= 4 and symptom_pain = 1 and symptom_nausea = 3 and symptom_cough = 0")["id"]
    found = graded.plan(6)
    proposal = found["proposal"]
    assert [rule["id"] for rule in proposal["dropped"]] == [noisy]
    assert [rule["id"] for rule in proposal["rules"] if rule["standing"] == "stays"] == [mandatory, emergency]
    assert [rule["id"] for rule in proposal["rules"] if rule["standing"] == "kept"] == [rare]
    assert found["approved"]["burden"]["over_budget"] and not proposal["fitted"]["burden"]["over_budget"]
    rates = [each["counts"]["alerts_per_100_days"] for each in found["cooldowns"]]
    assert rates == sorted(set(rates), reverse=True)
    assert graded.plan(0.5)["proposal"]["room_per_100_days"] == 0
    assert not graded.settings().budget.is_set
    json.dumps(found, allow_nan=False)


def test_new_rules_go_to_the_recipient_with_room(graded):
    graded.planning.set_budget(patients=200, recipients={"oncology nurse": 12})
    proposal = graded.plan()["proposal"]
    assert {rule["action"] for rule in proposal["rules"]} == {"call"}
    duties = {duty["recipient"]: duty for duty in proposal["fitted"]["burden"]["duties"]}
    assert 10 < duties["oncology nurse"]["mean_day"] <= 12 < duties["oncology nurse"]["busy_day"]
    graded.learn()
    assert {rule["action"] for rule in with_status(graded, "proposed")} == {"call"}
    with pytest.raises(Refusal, match="oncology nurse"):
        graded.planning.set_budget(patients=200, recipients={"nurse": 12})


def test_two_clinicians_share_a_score_and_the_plan_stands_once_it_is_accepted(graded):
    graded.planning.set_budget(patients=200, recipients={"oncologist": 4, "oncology nurse": 6})
    graded.learn()
    for rule in with_status(graded, "proposed"):
        graded.accept(rule["id"])
    found = graded.plan()
    oncologist, nurse = (duty["mean_day"] for duty in found["approved"]["burden"]["duties"])
    assert oncologist <= 4 and nurse <= 6 and oncologist + nurse > 7.5
    assert {rule["standing"] for rule in found["proposal"]["rules"]} == {"kept"} and not found["proposal"]["dropped"]


@pytest.mark.parametrize("form", ["conjunctions", "score"])
def test_a_plan_keeps_to_the_form_that_is_set(graded, form):
    graded.configure({"learning": {"form": form}})
    proposal = graded.plan(8)["proposal"]
    assert proposal["form"] == form
    assert {rule["rule"].startswith("score(") for rule in proposal["rules"]} == {form == "score"}


def test_a_budget_that_cannot_bind_new_rules_says_so(graded):
    graded.planning.set_budget(patients=200, recipients={"patient": 4})
    assert "does not limit new rules" in graded.plan()["problem"]


@pytest.mark.parametrize(
    ("reason", "budget", "meets"),
    [
        ("Too many false alarms", 5, lambda old, new: new["fp"] <= 2 / 3 * old["fp"]),
        ("Too complicated", 5, lambda old, new: new["conditions"] <= old["conditions"] / 2),
        ("Too late", 12, lambda old, new: new["visits_ahead"] > old["visits_ahead"]),
    ],
)
def test_under_a_budget_the_reason_for_rejecting_a_score_steers_one_other_version(graded, reason, budget, meets):
    graded.configure({"learning": {"form": "score"}})
    (first,) = graded.learn(budget=5)["proposals"]
    graded.reject(first["id"], reason=reason)
    outlook = graded.plan()
    assert reason in outlook["held_back"]
    assert max(point["figures"]["visits_caught_ahead"]["value"] for point in outlook["curve"]) > 0.3
    (second,) = graded.learn(budget=budget)["proposals"]
    assert meets(graded.rule(first["id"]), graded.rule(second["id"]))
    graded.reject(second["id"], reason=reason)
    assert "no substitute is learned" in graded.plan()["held_back"] and reason not in graded.plan()["held_back"]


def test_under_a_budget_a_rejected_conjunction_gets_its_stricter_version(graded):
    graded.configure({"learning": {"form": "conjunctions"}})
    rejected = graded.add("symptom_pain >= 2 and symptom_nausea >= 2")
    graded.reject(rejected["id"], reason="Too many false alarms")
    proposed = [graded.rule(each["id"]) for each in graded.learn(budget=10)["proposals"]]
    (version,) = (rule for rule in proposed if {"symptom_pain", "symptom_nausea"} <= set(parse(rule["rule"]).columns))
    assert version["visits"] > 10 and version["fp"] <= 2 / 3 * graded.rule(rejected["id"])["fp"]


def test_a_rejected_proposal_has_no_substitute_although_it_did_not_pay(graded):
    graded.configure({"learning": {"form": "score"}})
    (first,) = graded.learn(budget=18)["proposals"]
    rule = graded.rule(first["id"])
    assert rule["cost"] > rule["baseline"]
    graded.reject(first["id"], reason="A coincidence")
    assert not graded.learn(budget=5)["proposals"]
    assert "no substitute is learned" in graded.rounds()[-1]["advice"]


def test_a_rejected_plan_does_not_come_back(graded):
    graded.learn(budget=3)
    first = with_status(graded, "proposed")
    for rule in first:
        graded.reject(rule["id"])
    fires = graded.core.view().data.development.matcher.fires
    rejected = np.any([fires(parse(rule["rule"])) for rule in first], axis=0)
    for rule in graded.plan()["proposal"]["rules"]:
        again = fires(parse(rule["rule"]))
        assert (again & rejected).sum() < 0.5 * (again | rejected).sum()


def test_escalation_cannot_push_a_recipient_over_the_budget(graded):
    graded.configure({"policy": {"escalate_to": "visit"}})
    graded.add("symptom_itch >= 1", "monitor")
    graded.planning.set_budget(patients=200, recipients={"oncologist": 2, "oncology nurse": 20})
    assert not graded.plan()["proposal"]["fitted"]["burden"]["over_budget"]


def test_the_curve_promises_nothing_on_noise(tmp_path):
    diary, visits = graded_files(seed=2)[0], graded_files(seed=3)[1]
    study = Study(tmp_path / "noise.db", reviewer="first")
    study.import_diary(diary, visits, settings={"horizon": 1})
    for point in study.plan()["curve"]:
        by_chance = point["counts"]["alerts_per_100_days"] / 100
        assert point["figures"]["visits_caught_ahead"]["low"] <= by_chance + 0.02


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


def test_a_milder_action_is_counted_wherever_the_rules_figures_are_shown(graded):
    score = "score(2: symptom_pain >= 3, 2: symptom_nausea >= 3, 1: symptom_cough >= 3)"
    own, lower = (graded.preview(f"{score} >= {total}") for total in (4, 2))
    added = {"visits": lower["visits"] - own["visits"], "false_alarms": lower["fp"] - own["fp"]}
    assert own["milder"] is None and added["false_alarms"] > 1000
    rule = graded.add(f'{score} >= 4 ("call" from 2)')
    assert graded.rule(rule["id"])["milder"] == graded.preview(rule["rule"])["milder"]
    assert graded.rule(rule["id"])["milder"] == {"action": "call", "cutoff": 2, **added}
    assert graded.preview("symptom_pain >= 3")["adds_false_alarms"] == 0  # the calls cover those days
    graded.release()
    assert f"adds {added['visits']} visits and {added['false_alarms']:,} false alarms" in graded.export(format="html")


def test_before_sign_off_a_changed_score_is_told_item_by_item(graded):
    rule = graded.add("score(2: symptom_pain >= 3, 2: symptom_nausea >= 3, 1: symptom_cough >= 3) >= 4")
    graded.release()
    graded.edit(rule["id"], "score(2: symptom_pain >= 3, 3: symptom_nausea >= 3, 1: symptom_cough >= 3) >= 5")
    assert graded.releasing.to_sign().changes == [
        "Rule 1 no longer gives 2 points if nausea is 3 or more",
        "Rule 1 now gives 3 points if nausea is 3 or more",
        "Rule 1 changes from “It alerts from a total of 4. Action: Visit.” "
        "to “It alerts from a total of 5. Action: Visit.”",
    ]


def test_a_plan_that_fails_is_not_awaited_for_ever(graded, monkeypatch):
    monkeypatch.setattr(Findings, "of", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        graded.plan()
    assert not graded.planning.must_learn()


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
