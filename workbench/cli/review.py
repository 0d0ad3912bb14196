"""Commands that record an expert's decision."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import Reason, Reviewer, RuleId, RuleText, StudyPath, core_of, opened, say, warn
lazy from rules.learning.feedback import STEERING, objection_in
lazy from workbench.study.deciding import Decided, Deciding

app = typer.Typer()

Version = Annotated[int | None, typer.Option("--version", help="Refuse if the rule is no longer at this version.")]
Problem = Annotated[str | None, typer.Option(help="The problem that the rule watches, such as infection.")]


def _deciding(study: Path) -> Deciding:
    return Deciding(core_of(study))


def _say_decided(decided: Decided) -> None:
    say("Rule {id}, version {version}, is {status} ({action}): {rule}".format(**decided))
    warn(decided["warnings"])


@app.command()
def add(
    study: StudyPath,
    rule: RuleText,
    action: Annotated[str, typer.Option(help="What its alerts ask for.")] = "visit",
    mandatory: Annotated[bool, typer.Option("--mandatory", help="A guideline rule, kept whatever it costs.")] = False,
    problem: Problem = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Add an expert's rule.

    Example: workbench add study.db "symptom_fever >= 60" --action emergency --mandatory
    """
    _say_decided(_deciding(study).add(rule, action, mandatory, problem or "", reviewer=reviewer, reason=reason))


@app.command()
def accept(
    study: StudyPath, rule_id: RuleId, reviewer: Reviewer = None, reason: Reason = "", version: Version = None
) -> None:
    """Approve a rule. The next round looks for what it misses.

    Example: workbench accept study.db 4 --reason "Clinically plausible"
    """
    _say_decided(_deciding(study).accept(rule_id, reviewer=reviewer, reason=reason, version=version))


@app.command()
def reject(
    study: StudyPath, rule_id: RuleId, reviewer: Reviewer = None, reason: Reason = "", version: Version = None
) -> None:
    """Reject a rule. Neither it nor a near copy returns.

    Three reasons ask the next round for one other version: "Too many false alarms" for a stricter one,
    "Too complicated" for a shorter one, and "Too late" for one that warns earlier. Similar words work too.

    Example: workbench reject study.db 5 --reason "A coincidence"
    """
    decided = _deciding(study).reject(rule_id, reviewer=reviewer, reason=reason, version=version)
    _say_decided(decided)
    if decided["status"] == "rejected" and (objection := objection_in(reason)):
        say(f"{objection}. {STEERING[objection]}")


@app.command()
def edit(
    study: StudyPath,
    rule_id: RuleId,
    rule: Annotated[str | None, typer.Argument(metavar="RULE", help="The new text.")] = None,
    mandatory: Annotated[bool | None, typer.Option("--mandatory/--optional", help="Default: as it is.")] = None,
    problem: Problem = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
    version: Version = None,
) -> None:
    """Change a rule, which makes a new version.

    Example: workbench edit study.db 4 "symptom_fever >= 40 and falling(wellbeing, 3)"
    """
    _say_decided(
        _deciding(study).edit(
            rule_id, rule, None, mandatory, problem, reviewer=reviewer, reason=reason, version=version
        )
    )


@app.command()
def retype(
    study: StudyPath,
    rule_id: RuleId,
    action: str,
    reviewer: Reviewer = None,
    reason: Reason = "",
    version: Version = None,
) -> None:
    """Approve a rule with another action.

    Example: workbench retype study.db 4 home-care
    """
    _say_decided(_deciding(study).retype(rule_id, action, reviewer=reviewer, reason=reason, version=version))


@app.command()
def revert(
    study: StudyPath,
    rule_id: RuleId,
    to: Annotated[int, typer.Option(metavar="VERSION", help="As workbench log --rule lists them.")],
    reviewer: Reviewer = None,
    reason: Reason = "",
    version: Version = None,
) -> None:
    """Bring back an earlier version of a rule.

    Example: workbench revert study.db 4 --to 1
    """
    _say_decided(opened(study).revert(rule_id, to, reviewer=reviewer, reason=reason, version=version))


@app.command()
def settle(
    study: StudyPath,
    rule_id: RuleId,
    accepted: Annotated[bool, typer.Option("--accept/--reject")],
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """End a disagreement between experts.

    Example: workbench settle study.db 4 --accept --reason "Tumour board"
    """
    _say_decided(_deciding(study).settle(rule_id, accepted, reviewer=reviewer, reason=reason))


@app.command()
def correct(
    study: StudyPath,
    patient: Annotated[str, typer.Option(metavar="ID")],
    date: Annotated[str, typer.Option(metavar="DAY")],
    label: Annotated[str, typer.Option("--as", help="unrelated (a visit), critical (a day), or original.")],
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Relabel a visit or a day. The original is kept.

    Example: workbench correct study.db --patient S012 --date 2025-03-04 --as unrelated
    """
    opened(study).correct(patient, date, None if label == "original" else label, reviewer=reviewer, reason=reason)
    say(f"The case now counts as {label}.")
