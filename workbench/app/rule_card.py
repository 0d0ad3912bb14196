"""One rule as a reviewer judges it: its words, its figures, and the cases behind them."""

from collections.abc import Mapping
from typing import Any

from rules.language import editing
from rules.language import nodes as n
from rules.language.parser import parse
from workbench.app import ui
from workbench.app.case import pick_case, show_case
from workbench.app.form import Form
from workbench.app.score_card import show_items, show_risks
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.study.reviewing import Rule
from workbench.wording import counted, milder_words, number, whole_set_costs_more


def show_card(rule: Rule) -> None:
    ui.html('<span class="quiet">Rule {}, version {}&ensp;</span>{}', rule["id"], rule["version"], ui.badges(rule))
    ui.text(heading_of(rule["rule"]), "sentence")
    if rule["expected"]:
        ui.text(expectation(rule["expected"]), "lead")
        if rule["expected"]["saved"] < 0 and study().settings().budget.is_set:
            ui.text("Under a budget, rules are chosen for the visits that they warn of, not for their cost. See Plan.")
    for score in editing.scores(parse(rule["rule"])) if rule["contributions"] else ():
        show_items(score)
        show_risks(score, rule["action"])
    _figures(rule)
    if (tally := study().live.tallies().get(rule["id"])) and tally.words:
        ui.notice("info", tally.words)
    if cautions := study().reviewing.cautions(rule):
        ui.notice("caution", " ".join(cautions))
    _votes(rule)


def heading_of(rule: str) -> str:
    """The rule's sentence. A score's would be too long to read, and its items stand below."""
    if isinstance(score := parse(rule), n.Score):
        return f"A point score, which alerts from a total of {score.cutoff}."
    return study().reviewing.words(rule)


def summary_of(rule: str) -> str:
    """For a list, where a score is known by what it reads."""
    if not isinstance(score := parse(rule), n.Score):
        return study().reviewing.words(rule)
    measures = study().composing.measures()
    read = [measures[name].words for name in score.columns if name in measures]
    read += [part.group.replace("_", " ") for part in score.walk() if isinstance(part, n.AnyOf)]
    return f"A point score, from {score.cutoff}, on {', '.join(dict.fromkeys(read))}."


def change_words(change: str, rule: str) -> str:
    """What a suggestion does. A score gains an item; any other rule gains a condition that must hold too."""
    add = "Add" if editing.scores(parse(rule)) else "Also require"
    return {"add": add, "drop": "Drop", "move": "Change to"}[change]


def effect_of(suggestion: Mapping[str, Any]) -> str:
    return (
        f"Saves {number(suggestion['saves'])}: false alarms {ui.signed(suggestion['false_alarms'])}, "
        f"{'days' if terms().dated else 'rows'} caught {ui.signed(suggestion['caught'])}."
    )


def expectation(expected: Mapping[str, Any], subject: str = "it") -> str:
    positives = "the days up to a visit" if terms().dated else "the positive rows"
    saved = expected["saved"]
    saving = f"to save {saved:.0%} of the cost of" if saved >= 0 else f"to cost {-saved:.0%} more than"
    return (
        f"On new {terms().patients}, expect {subject} to catch {expected['recall']:.0%} of {positives}, "
        f"with {expected['precision']:.0%} of the alerts right, and {saving} never alerting."
    )


def show_milder(figures: Mapping[str, Any]) -> None:
    if figures["milder"]:
        ui.notice("info", milder_words(figures["milder"], terms().dated))


def _figures(rule: Rule) -> None:
    words, alerts = terms(), rule["tp"] + rule["fp"]
    if rule["expected"]:
        ui.text(f"On the {words.patients} that it was learned from:", "quiet")
    ahead = f", {rule['visits_ahead']} of them before the day" if words.dated else ""
    right = (
        (f"{rule['precision']:.0%}", f"of its {alerts:,} alerts were right") if alerts else ("none", "It never fired.")
    )
    ui.tiles(
        (f"{rule['visits']} of {rule['visits_total']}", f"{words.visits} caught{ahead}"),
        (f"{rule['fp']:,}", f"false alarms in {alerts + rule['fn'] + rule['tn']:,} {words.days}"),
        right,
        (number(rule["cost"]), f"cost, against {number(rule['baseline'])} for never alerting"),
    )
    show_milder(rule)
    adds = f"{counted(rule['adds_visits'], words.visit)} and {counted(rule['adds_false_alarms'], 'false alarm')}"
    stability = rule["stability"]
    found = "" if stability is None else f" Found again in {stability:.0%} of resamples of the {words.patients}."
    ui.text(f"Beyond the other approved rules, it adds {adds}.{found}")
    if why := whole_set_costs_more(study().approved_set()):
        ui.text(why, "quiet")


def _votes(rule: Rule) -> None:
    votes = rule["votes"]
    for vote in votes:
        verb = "Accepted" if vote["accept"] else "Rejected"
        ui.text(f"{verb} by {vote['who']}" + (f": “{vote['reason']}”" if vote["reason"] else "."), "quiet")
    if votes and (needed := study().settings().approvals) > 1:
        ui.text(f"This study asks for {needed} approvals.", "quiet")


def show_details(rule: Rule) -> None:
    if not rule["contributions"]:
        return
    parts = {
        "Conditions": _contributions,
        "Caught visits" if terms().dated else "Caught rows": _catches,
        "False alarms": _false_alarms,
        "Overlaps": _overlaps,
    }
    if study().live.feedback(rule=rule["id"]):
        parts["Nurses' feedback"] = _feedback
    parts[Form("review").switch("details", parts)](rule)


def _contributions(rule: Rule) -> None:
    words = terms()
    rows = [
        [each["words"], ui.signed(each["false_alarms"]), ui.signed(each["caught"]), number(each["saves"])]
        for each in rule["contributions"]
    ]
    ui.table(
        [
            "With each condition, against without it",
            "False alarms",
            "Days caught" if words.dated else "Caught",
            "Cost saved",
        ],
        rows,
    )
    among = f"the days up to a visit, in {counted(rule['patients'], 'patient')}" if words.dated else "the positive rows"
    ui.text(
        f"The rule catches {rule['tp']:,} and misses {rule['fn']:,} of {among}. "
        f"Precision {rule['precision']:.2f}, recall {rule['recall']:.2f}, "
        f"F-measure {rule['f_measure']:.2f}. All on development {words.patients}.",
        "quiet",
    )


def _catches(rule: Rule) -> None:
    if not (cases := study().caught(rule["rule"])):
        return ui.text(f"This rule catches no {terms().visit}.")
    case = pick_case(cases, "Case", f"catches of {rule['id']}")
    return show_case(case["patient"], case["date"], case["visit"], rule["rule"])


def _false_alarms(rule: Rule) -> None:
    if not (cases := study().false_alarms(rule["rule"])):
        return ui.text("This rule has no false alarms.")
    case = pick_case(cases, "Case", f"false alarms of {rule['id']}")
    return show_case(case["patient"], case["date"], None, rule["rule"])


def _feedback(rule: Rule) -> None:
    alerts = study().live.feedback(rule=rule["id"])
    cases = [{"patient": alert.patient, "date": alert.date, "why": alert.verdict} for alert in alerts]
    case = pick_case(cases, "An alert in service", f"feedback on {rule['id']}")
    show_case(case["patient"], case["date"], None, rule["rule"])


def _overlaps(rule: Rule) -> None:
    if rows := [[f"Rule {o['id']}", o["words"], ui.STATUS[o["status"]], f"{o['share']:.0%}"] for o in rule["overlaps"]]:
        ui.table(["", "Also fires", "", "On this share of its alerts"], rows)
    else:
        ui.text("No other rule fires on a tenth or more of its alerts.")
