"""Commands that weigh the rules against a site's protocol and its staff."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from diaries.errors import Refusal
from workbench import plan_wording as words
from workbench.cli.common import (
    AsJson,
    Reason,
    Reviewer,
    StudyPath,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
    warn,
)
from workbench.wording import action_words, headline

app = typer.Typer()
protocol = typer.Typer(
    help="Compare the approved rules with a protocol, or add one.\n\nExample: workbench protocol list study.db",
    no_args_is_help=True,
)
app.add_typer(protocol, name="protocol")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The protocol's name.")]


@app.command()
def plan(
    study: StudyPath,
    budget: Annotated[
        float | None, typer.Option(help="Try this many alerts per 100 patient-days. Nothing is recorded.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show visits warned against alerts sent. It covers the approved set, the protocols, and each budget.

    Example: workbench plan study.db --budget 5
    """
    with progress_shown() as progress:
        found = opened(study).plan(budget, progress)
    if as_json:
        say_json(found)
        return
    simulated = "simulated " if found["simulated"] else ""
    say(f"{found['patients']:,} {simulated}development patients. {words.budget_words(found['budget'])}")
    for sentence in filter(None, (found["problem"], found["held_back"])):
        say(sentence)
    _section(words.FLATTERED, words.sets_table(found))
    _say_burden("The approved set's workload.", found["approved"]["burden"])
    if proposal := found["proposal"]:
        _section(f"Within the budget. {words.proposal_words(proposal)}", words.rules_table(proposal))
        _say_burden("Their workload.", proposal["fitted"]["burden"])
    _section(f"{words.cooldowns_title(found)}.", words.cooldowns_table(found))
    _section("What each budget buys, on patients left out.", words.curve_table(found))


@app.command("budget")
def set_budget(
    study: StudyPath,
    patients: Annotated[int | None, typer.Option(help="Under monitoring at one time.")] = None,
    recipient: Annotated[
        list[str] | None, typer.Option(metavar="NAME=ALERTS", help="What one can take a day; 0 lifts it.")
    ] = None,
    per_100_days: Annotated[float | None, typer.Option(help="All alerts per 100 patient-days; 0 lifts it.")] = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Show or change the alerts that the site can carry. Later rounds keep within them.

    Example: workbench budget study.db --patients 200 --recipient "oncology nurse=20"
    """
    opened_study = opened(study)
    if recipient or patients is not None or per_100_days is not None:
        now = opened_study.settings().budget
        limits = now.recipients | {name: _number(alerts) for name, alerts in map(_pair, recipient or ())}
        opened_study.planning.set_budget(
            now.per_100_days if per_100_days is None else per_100_days,
            now.patients if patients is None else patients,
            {name: limit for name, limit in limits.items() if limit},
            reviewer=reviewer,
            reason=reason,
        )
    say(words.budget_words(opened_study.settings().budget.model_dump()))
    say(f"The approved set: {headline(opened_study.approved_set())}")
    _say_burden("Its workload.", opened_study.planning.approved()["burden"])


@protocol.command("list")
def list_protocols(study: StudyPath, as_json: AsJson = False) -> None:
    """List the study's protocols, and the starters.

    Example: workbench protocol list study.db
    """
    protocols = opened(study).protocols
    listed, starters = protocols.listed(), protocols.starters()
    if as_json:
        say_json({"protocols": listed, "starters": starters})
        return
    for each in listed:
        _say_protocol(each)
        say()
    rows = [[each["name"], ", ".join(need["key"] for need in each["needs"]), each["source"]] for each in starters]
    say_table(["Starter (model-written)", "Needs", "Source"], rows)


@protocol.command()
def add(
    study: StudyPath,
    name: Name,
    rule: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="One of its rules; may be repeated.")] = None,
    action: Annotated[str, typer.Option(help="What those rules ask for.")] = "visit",
    source: Annotated[str, typer.Option(metavar="TEXT", help="Where it comes from.")] = "",
    cooldown: Annotated[int | None, typer.Option(metavar="DAYS", help="Its own. Default: the study's.")] = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Add the site's own protocol. It is scored, and approves nothing.

    Example: workbench protocol add study.db Ours --rule "symptom_fever >= 50" --action call
    """
    rules = [(text, action) for text in rule or ()]
    _say_protocol(opened(study).protocols.add(name, rules, source, cooldown, reviewer=reviewer, reason=reason))


@protocol.command()
def start(
    study: StudyPath,
    starter: Annotated[str, typer.Argument(metavar="STARTER", help="As workbench protocol list names it.")],
    bind: Annotated[
        list[str] | None, typer.Option(metavar="NEED=MEASURE,...", help="Your measures for a need. Default: a guess.")
    ] = None,
    name: Annotated[str, typer.Option(help="Another name for it.")] = "",
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Add a published protocol, written on your own measures.

    Example: workbench protocol start study.db NEWS --bind pulse=heart_rate
    """
    measures = {need: [m.strip() for m in names.split(",") if m.strip()] for need, names in map(_pair, bind or ())}
    _say_protocol(opened(study).protocols.add_starter(starter, measures, name, reviewer=reviewer, reason=reason))


@protocol.command()
def compare(
    study: StudyPath,
    name: Name,
    test: Annotated[bool, typer.Option("--test", help="On the test patients. The look is logged.")] = False,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Compare the approved set with a protocol, on the same patients.

    Example: workbench protocol compare study.db NEWS
    """
    found = opened(study).protocols.compare(name, test, reviewer=reviewer)
    if as_json:
        say_json(found)
        return
    say(words.contrast_words(found))
    say_table(*words.contrast_table(found))
    say(f"{words.PAIRED} {words.PREVENTED}" if test else f"{words.PAIRED} {words.FLATTERED} {words.PREVENTED}")
    sides = (("the approved set", found["only_approved"]), (found["name"], found["only_protocol"]))
    rows = [
        [visit["patient"], visit["visit"], str(visit["lead_days"]), who] for who, visits in sides for visit in visits
    ]
    _section("Visits that only one warns of.", words.Table(["Patient", "Visit", "Days ahead", "Warned by"], rows))


@protocol.command()
def adopt(
    study: StudyPath,
    name: Name,
    number: Annotated[int, typer.Argument(help="The rule's number in the protocol.")],
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Add one of a protocol's rules as your own.

    Example: workbench protocol adopt study.db NEWS 1
    """
    rule = opened(study).protocols.adopt(name, number, reviewer=reviewer, reason=reason)
    say(f"Rule {rule['id']} is {rule['status']}.")
    warn(rule["warnings"])


@protocol.command()
def remove(study: StudyPath, name: Name, reviewer: Reviewer = None, reason: Reason = "") -> None:
    """Remove a protocol. Rules that were adopted from it stay.

    Example: workbench protocol remove study.db NEWS
    """
    opened(study).protocols.remove(name, reviewer=reviewer, reason=reason)
    say(f"Removed the protocol {name}.")


def _section(title: str, table: words.Table) -> None:
    if table.rows:
        say(f"\n{title}")
        say_table(*table)


def _say_burden(title: str, burden: Mapping[str, Any]) -> None:
    _section(f"{title} {words.BUSY_DAY}", words.duties_table(burden))
    for sentence in burden["over_budget"]:
        say(f"Over budget: {sentence}")


def _say_protocol(listed: Mapping[str, Any]) -> None:
    say(f"{listed['name']}. {words.source_words(listed)}")
    rules = enumerate(listed["rules"], 1)
    say_table(["", "Action", "Rule"], [[number, action_words(rule["action"]), rule["words"]] for number, rule in rules])
    if listed["problem"]:
        say(f"It cannot be scored. {listed['problem']}")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise Refusal(f"Write {text} with an equals sign, such as pulse=heart_rate or oncologist=5.")
    return name.strip(), value.strip()


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise Refusal(f"{text} is not a number of alerts.") from None
