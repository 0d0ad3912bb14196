"""Commands that show what rules are worth."""

from typing import Annotated

import typer

from workbench.cli.common import AsJson, Reviewer, RuleText, StudyPath, core_of, opened, say, say_json, say_table, warn
from workbench.wording import milder_words, whole_set_costs_more
lazy from workbench.study.ranking import Ranking
lazy from workbench.study.rows import RuleRow

app = typer.Typer()

_EXPECTED = "on new patients"
_DETAILS = ("adds", "missed", "prec", "recall", "F", "patients", "visits")


@app.command()
def rules(study: StudyPath, as_json: AsJson = False) -> None:
    """List experts' and learned rules, the cheapest first.

    Example: workbench rules study.db --json
    """
    ranking = Ranking(core_of(study))
    ranked = ranking.rules()
    if as_json:
        say_json(ranked)
    elif ranked:
        say_rules(ranked)
        say(f"Never alerting costs {ranked[0]['baseline']:g}. Counts are development patient-days.")
        if why := whole_set_costs_more(ranking.approved_set()):
            say(why)
    else:
        say("There are no rules yet. Add one, or run workbench learn.")


def say_rules(ranked: list[RuleRow]) -> None:
    rows = [_cells(rule) for rule in ranked]
    expected = any(rule["expected"] for rule in ranked)
    header = [name for name in rows[0] if expected or name != _EXPECTED]
    say_table(header, [[row[name] for name in header] for row in rows], _DETAILS)
    if expected:
        say("On new patients: the share of positive days that it should catch, and of its alerts that should be right.")


def _cells(rule: RuleRow) -> dict[str, object]:
    expected = rule["expected"]
    marks = {
        "mandatory": rule["mandatory"],
        "too late to warn": rule["too_late"],
        "mostly one patient": rule["one_patient"],
    }
    notes = [mark for mark, applies in marks.items() if applies]
    notes += [why for why in dict.fromkeys([rule["attention"], rule["reopened"]]) if why]
    if rule["milder"]:
        notes.append(milder_words(rule["milder"]))
    if rule["status"] == "disputed":
        for vote in rule["votes"]:
            notes.append(f"{vote['who']} {'accepts' if vote['accept'] else 'rejects'}: {vote['reason'] or 'no reason'}")
    return {
        "id": rule["id"],
        "status": rule["status"],
        "action": rule["action"],
        _EXPECTED: f"{expected['recall']:.0%} caught, {expected['precision']:.0%} right" if expected else "",
        "cost": f"{rule['cost']:g}",
        "adds": f"{rule['adds_saving']:zg}",
        "caught": rule["tp"],
        "missed": rule["fn"],
        "false": rule["fp"],
        "prec": f"{rule['precision']:.2f}",
        "recall": f"{rule['recall']:.2f}",
        "F": f"{rule['f_measure']:.2f}",
        "patients": rule["patients"],
        "visits": rule["visits"],
        "rule": " ".join([rule["rule"], *(f"[{note}]" for note in notes)]),
    }


@app.command()
def check(
    study: StudyPath,
    rule: RuleText,
    against: Annotated[str | None, typer.Option(metavar="ID", help="The rule that it would replace.")] = None,
    reviewer: Reviewer = None,
) -> None:
    """Score a rule on the test patients. Each look is logged and counted.

    Example: workbench check study.db "symptom_fever >= 50" --against 4
    """
    found = opened(study).check(rule, against, reviewer=reviewer)
    warn(found["warnings"])
    shown = {"this rule": found["figures"], f"rule {against}": found["original"]}
    rows = [[name, f"{f['cost']:g}", f["tp"], f["fn"], f["fp"]] for name, f in shown.items() if f]
    say_table(["", "cost", "caught", "missed", "false"], rows)
    if found["milder"]:
        say(milder_words(found["milder"]))
    say(
        f"Never alerting costs {found['figures']['baseline']:g}. Looks at the test patients so far: "
        f"{found['consultations']}."
    )
