"""Commands that say how good the rules are, and what alerts are about."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from diaries.errors import Refusal
from workbench.cli.common import (
    AsJson,
    Output,
    Reason,
    Reviewer,
    Seed,
    StudyPath,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
)
from workbench.wording import comparison_tables, figure_names, headline, interval, number
lazy from rules.evidence.reproduction import reproduce as run

app = typer.Typer()


@app.command()
def evaluate(
    study: StudyPath,
    split: Annotated[str, typer.Option(help="patients, time, or rows (which flatters).")] = "patients",
    ratio: Annotated[list[float] | None, typer.Option(help="A cost ratio for the sweep; may be repeated.")] = None,
    seed: Seed = 0,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Measure the learner and the approved set. The first is cross-validated, the second scored on the test patients.

    Example: workbench evaluate study.db --split time
    """
    with progress_shown() as progress:
        opened_study = opened(study)
        found = opened_study.evaluate(split, ratio, seed, progress, reviewer=reviewer)
    if as_json:
        say_json(found)
        return
    learner, approved, dated = found["learner"], found["approved"], found["dated"]
    columns: dict[str, Any] = {f"Learner, {learner['patients']} development patients, split by {split}": learner}
    if approved:
        columns[f"Approved set, {approved['patients']} test patients"] = approved
    for title, worth in columns.items():
        say(f"{title}: {headline(worth['counts'], dated)}")
    if opened_study.settings().budget.is_set:
        say("The learner is judged here by cost, without the budget. For what the budget buys, run workbench plan.")
    say()
    names = figure_names(dated)
    rows = [
        [name, *(interval(worth["figures"].get(key)) for worth in columns.values())]
        for key, name in names.items()
        if key in learner["figures"]
    ]
    say_table([("Simulated data" if found["simulated"] else ""), *columns], rows)
    say("In brackets: 95% intervals, from reweighting whole patients.")
    say(
        f"Looks at the test patients so far: {approved['test_consultations']}.\n"
        if approved
        else "There is no approved rule or no test patient to score.\n"
    )
    swept = ("cost_share", "visits_caught_ahead" if dated else "sensitivity", "alerts_per_100_days")
    rows = [
        [f"{s['ratio']:g}:1", number(s["conditions"]), *(interval(s["figures"][key]) for key in swept)]
        for s in learner["sweep"]
    ]
    say_table(["Miss : false alarm", "Conditions", *(names[key] for key in swept)], rows)


@app.command()
def compare(
    study: StudyPath,
    thorough: Annotated[bool, typer.Option("--thorough", help="3 x 10 folds and a wider search. Slow.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare the learner with other models. Knowledge and joined models are tried on the same folds.

    Example: workbench compare study.db --thorough
    """
    with progress_shown() as progress:
        found = opened(study).compare(thorough, seed, progress)
    if as_json:
        say_json(found)
        return
    simulated = "simulated " if found["simulated"] else ""
    say(
        f"{found['patients']} {simulated}development patients, "
        f"{found['repeats']} x {found['folds']} folds. {found['test']}."
    )
    for title, table in comparison_tables(found).items():
        say(f"\n{title}")
        say_table(list(table[0]), [list(row.values()) for row in table])
    say("\n".join(["", *found["notes"]]))


@app.command()
def reproduce(
    table: Annotated[Path, typer.Argument(metavar="PIMA.csv")],
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Of ten folds each.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Reproduce the medical-informed learning paper. It has eight integrations of rules and models.

    Example: workbench reproduce pima.csv
    """
    with progress_shown() as progress:
        found = run(table, repeats, progress)
    if as_json:
        say_json(found)
        return
    say(f"The two guideline rules cover {found['rules_cover']:.1%} and get {found['rules_get_right']:.1%} right.")
    keys = ("accuracy", "sensitivity", "precision", "mcc", "adherence", "withheld")

    def cell(row: dict[str, Any], key: str) -> str:
        p_value = row["p_values"].get(key)
        star = "*" if p_value is not None and p_value < 0.05 else ""
        return f"{row['figures'][key]['value']:.3f}{star}"

    rows = [[row["name"], *(cell(row, key) for key in keys), row["against"] or ""] for row in found["integrations"]]
    say_table(["method", *keys, "against"], rows)
    say("* p < 0.05 by the Nadeau-Bengio corrected t-test.")


@app.command()
def report(study: StudyPath, output: Output, reviewer: Reviewer = None) -> None:
    """Write the evidence as one HTML file that opens offline.

    Example: workbench report study.db -o report.html
    """
    with progress_shown() as progress:
        opened(study).report(output, progress, reviewer=reviewer)
    say(f"Wrote {output}.")


@app.command()
def causes(
    study: StudyPath,
    patient: Annotated[str | None, typer.Option(metavar="ID")] = None,
    date: Annotated[str | None, typer.Option(metavar="DAY")] = None,
    yes: Annotated[
        list[str] | None, typer.Option(metavar="FINDING", help="The patient has since confirmed it.")
    ] = None,
    no: Annotated[list[str] | None, typer.Option(metavar="FINDING", help="The patient has since denied it.")] = None,
    evaluating: Annotated[bool, typer.Option("--evaluate", help="Compare two layers with three.")] = False,
    as_json: AsJson = False,
) -> None:
    """Rank the likely causes of one patient-day. With --evaluate, judge the knowledge base instead.

    Example: workbench causes study.db --evaluate
    """
    found: Mapping[str, Any]
    if evaluating and not (patient or date):
        found = opened(study).evaluate_causes()
        if as_json:
            say_json(found)
        else:
            _say_layers(found)
    elif patient and date and not evaluating:
        found = opened(study).causes(patient, date, dict.fromkeys(yes or (), True) | dict.fromkeys(no or (), False))
        if as_json:
            say_json(found)
        else:
            _say_causes(found)
    else:
        raise Refusal("Give either --patient and --date, or --evaluate.")


def _say_layers(found: Mapping[str, Any]) -> None:
    simulated = "simulated " if found["simulated"] else ""
    say(f"{found['visits']} {simulated}visits, each predicted before it was learned from.")
    layers = {name: found[f"{name}_layer"] for name in ("two", "three")}
    rows = [
        [name, f"{r['top1']:.0%}", *r["bands"].values(), f"{r['misdiagnosis']:.0%}", f"{r['weight']:.2f}"]
        for name, r in layers.items()
    ]
    say_table(["layers", "ranked first", *layers["two"]["bands"], "misdiagnosis", "weight"], rows)
    say(f"p = {found['test']['p_value']:.3f} ({found['test']['name']}).")


def _say_causes(found: Mapping[str, Any]) -> None:
    say(f"Patient {found['patient']}, {found['date']}. {found['source']}")
    say_table(
        ["cause", "probability", "band"], [[c["cause"], f"{c['probability']:.1%}", c["band"]] for c in found["causes"]]
    )
    rows = [
        [f["finding"], "present" if f["present"] else "absent", f"x {f['likelihood_ratio']:.2f}"]
        for f in found["findings"]
    ]
    if rows:
        say_table(["finding", "state", "for the first cause"], rows)
    else:
        say("The diary shows no finding, so these are the priors.")
    if question := found["question"]:
        say(f"Ask next about {question['finding']}: is it true that {question['words']}?")


@app.command("knowledge-base")
def knowledge_base(
    study: StudyPath,
    load: Annotated[Path | None, typer.Option(metavar="FILE.xml", help="Replace it with this one.")] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve it for releases.")] = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Print, load or approve the causes. Their knowledge base is XML.

    Example: workbench knowledge-base study.db --load causes.xml --approve
    """
    opened_study = opened(study)
    if load:
        opened_study.load_causes(load, reviewer=reviewer, reason=reason)
        say(f"Loaded {load}.")
    if approve:
        opened_study.approve_causes(reviewer=reviewer, reason=reason)
        say("Your approval is recorded.")
    if not (load or approve):
        say(opened_study.causes_xml())
