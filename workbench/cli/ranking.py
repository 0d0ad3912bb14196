"""Commands that show what rules are worth."""

from typing import Annotated, Any

import typer

from workbench.cli.common import AsJson, Reviewer, RuleText, StudyPath, opened, say, say_json, say_table

app = typer.Typer()


@app.command()
def rules(study: StudyPath, as_json: AsJson = False) -> None:
    """List experts' and learned rules, the cheapest first.

    Example: workbench rules study.db --json
    """
    ranked = opened(study).rules()
    if as_json:
        say_json(ranked)
    elif ranked:
        say_rules(ranked)
        say(f"Never alerting costs {ranked[0]['baseline']:g}. Figures are development patient-days.")
    else:
        say("There are no rules yet. Add one, or run workbench learn.")


def say_rules(ranked: list[dict[str, Any]]) -> None:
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
