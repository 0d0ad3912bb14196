"""Commands for the loop: learn, rank and decide."""

from typing import Annotated, Any

import typer

from workbench.cli.common import (
    AsJson,
    Reason,
    Reviewer,
    RuleId,
    RuleText,
    Seed,
    StudyPath,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
)

app = typer.Typer()

Version = Annotated[int | None, typer.Option("--version", help="Refuse if the rule is no longer at this version.")]
Problem = Annotated[str | None, typer.Option(help="The problem that the rule watches, such as infection.")]


@app.command()
def learn(
    study: StudyPath,
    learner: Annotated[str, typer.Option(help="ripper, or wittgenstein for a second opinion.")] = "ripper",
    fn_cost: Annotated[float | None, typer.Option(help="Change the study's cost of a miss.")] = None,
    seed: Seed = 0,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Run a round: propose rules for what the approved ones still miss.

    Example: workbench learn study.db --fn-cost 20
    """
    with progress_shown() as progress:
        opened_study = opened(study)
        done = opened_study.learn(learner, fn_cost, seed, progress, reviewer=reviewer)
    if as_json:
        return say_json(done)
    say(
        f"Round {done['round']}. Cost on development patients: {done['cost_never']:g} never alerting, "
        f"{done['cost_approved']:g} with the approved rules, {done['cost_with_proposals']:g} with these too."
    )
    if done["advice"]:
        say(f"No rule was found. {done['advice']}")
    if proposed := {proposal["id"] for proposal in done["proposals"]}:
        _say_rules(opened_study.rules(proposed))
    return None


@app.command()
def rules(study: StudyPath, as_json: AsJson = False) -> None:
    """List experts' and learned rules, the cheapest first.

    Example: workbench rules study.db --json
    """
    ranked = opened(study).rules()
    if as_json:
        say_json(ranked)
    elif ranked:
        _say_rules(ranked)
        say(f"Never alerting costs {ranked[0]['baseline']:g}. Figures are development patient-days.")
    else:
        say("There are no rules yet. Add one, or run workbench learn.")


def _say_rules(ranked: list[dict[str, Any]]) -> None:
    def marks(rule: dict[str, Any]) -> str:
        flags = {"mandatory": "mandatory", "too_late": "too late to warn", "one_patient": "mostly one patient"}
        return "".join(
            f" [{text}]" for text in [*(flags[key] for key in flags if rule[key]), rule["attention"]] if text
        )

    header = [
        "id",
        "status",
        "action",
        "cost",
        "adds",
        "caught",
        "missed",
        "false",
        "prec",
        "recall",
        "F",
        "patients",
        "visits",
        "rule",
    ]
    rows = [
        [r["id"], r["status"], r["action"], f"{r['cost']:g}", f"{r['adds_saving'] + 0:g}", r["tp"], r["fn"], r["fp"]]
        + [f"{r[rate]:.2f}" for rate in ("precision", "recall", "f_measure")]
        + [r["patients"], r["visits"], r["rule"] + marks(r)]
        for r in ranked
    ]
    say_table(header, rows)


def _say_decided(decided: dict[str, Any]) -> None:
    say("Rule {id}, version {version}, is {status} ({action}): {rule}".format(**decided))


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
    _say_decided(opened(study).add(rule, action, mandatory, problem or "", reviewer=reviewer, reason=reason))


@app.command()
def accept(
    study: StudyPath, rule_id: RuleId, reviewer: Reviewer = None, reason: Reason = "", version: Version = None
) -> None:
    """Approve a rule. The next round looks for what it misses.

    Example: workbench accept study.db 4 --reason "Clinically plausible"
    """
    _say_decided(opened(study).accept(rule_id, reviewer=reviewer, reason=reason, version=version))


@app.command()
def reject(
    study: StudyPath, rule_id: RuleId, reviewer: Reviewer = None, reason: Reason = "", version: Version = None
) -> None:
    """Reject a rule. Neither it nor a near copy returns.

    Example: workbench reject study.db 5 --reason "A coincidence"
    """
    _say_decided(opened(study).reject(rule_id, reviewer=reviewer, reason=reason, version=version))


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
        opened(study).edit(rule_id, rule, None, mandatory, problem, reviewer=reviewer, reason=reason, version=version)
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
    _say_decided(opened(study).retype(rule_id, action, reviewer=reviewer, reason=reason, version=version))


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
    _say_decided(opened(study).settle(rule_id, accepted, reviewer=reviewer, reason=reason))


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
    shown = [
        (name, found[key]) for name, key in (("this rule", "figures"), (f"rule {against}", "original")) if found[key]
    ]
    say_table(
        ["", "cost", "caught", "missed", "false"],
        [[name, f"{f['cost']:g}", f["tp"], f["fn"], f["fp"]] for name, f in shown],
    )
    say(
        f"Never alerting costs {found['figures']['baseline']:g}. Looks at the test patients so far: "
        f"{found['consultations']}."
    )


@app.command()
def bar(
    study: StudyPath,
    term: Annotated[str | None, typer.Option(help="A word or phrase.")] = None,
    column: Annotated[str | None, typer.Option(help="A measure.")] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Lift the bar.")] = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Keep a term or a measure out of later rounds.

    Example: workbench bar study.db --term hospital
    """
    opened(study).bar(term, column, lift, reviewer=reviewer, reason=reason)
    say(f"{term or column} is {'no longer ' * lift}barred.")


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
