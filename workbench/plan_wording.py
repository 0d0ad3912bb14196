"""A plan's sentences and tables. The command line, the Plan page and the documents all show these."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from workbench.wording import action_words, counted, interval, number, percent, sentence_case

PREVENTED = (
    "If a protocol was in use while this data was collected, each visit that it prevented is missing here. "
    "That makes its good alert, and any other rule's on that day, look false."
)
FLATTERED = "Rules that were learned or tuned on these patients look better here than they will on new ones."
PAIRED = "Differences are the approved set's less the protocol's, with 95% intervals."
BUSY_DAY = "19 days in 20 bring no more alerts than the busy day. Limits apply to the mean day."
STANDINGS = {"stays": "Always stays", "kept": "Kept", "new": "New", "dropped": "No longer earns its alerts"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def budget_words(budget: Mapping[str, Any]) -> str:
    limits = [f"{limit:g} alerts a day for the {recipient}" for recipient, limit in budget["recipients"].items()]
    if budget["per_100_days"]:
        limits.insert(0, f"{budget['per_100_days']:g} alerts per 100 patient-days")
    patients = f", with {counted(budget['patients'], 'patient')} under monitoring" if budget["patients"] else ""
    return f"Budget: {'; '.join(limits)}{patients}." if limits else "No budget is set."


def source_words(protocol: Mapping[str, Any]) -> str:
    made = "Model-written from its source: check it before use. " if protocol["model_written"] else ""
    return f"{made}{protocol['source']} Cooldown: {counted(protocol['cooldown_days'], 'day')}.".strip()


def alerts_a_day(worth: Mapping[str, Any]) -> float:
    return float(worth["burden"]["per_100_days"] * worth["burden"]["patients"] / 100)


def warned_ahead(worth: Mapping[str, Any]) -> str:
    return f"{worth['counts']['visits_ahead']:,} of {worth['counts']['visits_total']:,}"


def sets_table(outlook: Mapping[str, Any]) -> Table:
    """The approved set, each protocol and the proposal, side by side."""
    sets = {"Approved set": outlook["approved"]}
    sets |= {f"Protocol: {each['name']}": each["protocol"] for each in outlook["protocols"]}
    if proposal := outlook["proposal"]:
        sets |= {"Within the budget, on patients left out": proposal["expected"]}
    return _worth_table("", sets, outlook["approved"]["burden"]["patients"])


def curve_table(outlook: Mapping[str, Any]) -> Table:
    sets = {f"{point['budget']:g}": point for point in outlook["curve"]}
    return _worth_table("Budget", sets, outlook["approved"]["burden"]["patients"])


def duties_table(burden: Mapping[str, Any]) -> Table:
    header = [f"Alerts for {counted(burden['patients'], 'patient')}", "Mean day", "Busy day", "Can take"]
    rows = [
        [
            sentence_case(duty["recipient"]),
            "under 0.1" if 0 < duty["mean_day"] < 0.05 else f"{duty['mean_day']:,.1f}",
            number(duty["busy_day"]),
            "not set" if duty["limit"] is None else f"{duty['limit']:g}",
        ]
        for duty in burden["duties"]
    ]
    return Table(header, rows)


def proposal_words(proposal: Mapping[str, Any]) -> str:
    if not proposal["room_per_100_days"]:
        return "Mandatory rules, emergencies, advice to patients and alerts for silence already use up the budget."
    expected = proposal["expected"]["figures"]
    return (
        f"On new patients, expect a warning ahead of {percent(expected['visits_caught_ahead'])} of visits, "
        f"for {interval(expected['alerts_per_100_days'])} alerts per 100 patient-days."
    )


def round_words(proposal: Mapping[str, Any]) -> str:
    sentences = [proposal_words(proposal)]
    if proposal["room_per_100_days"] and not any(rule["standing"] == "new" for rule in proposal["rules"]):
        sentences.append("No new rule warns of enough further visits within the budget.")
    sentences += [
        f"Approved rule {rule['id']} no longer earns its alerts: it would add {counted(rule['own_visits'], 'visit')} "
        f"to the plan's, for {number(rule['own_alerts_per_100_days'])} alerts per 100 patient-days."
        for rule in proposal["dropped"]
    ]
    if proposal["dropped"]:
        sentences.append("If you accept the plan, reject what it does without.")
    return " ".join(sentences)


def own_words(rule: Mapping[str, Any]) -> str:
    name = "It" if rule["id"] is None else f"Rule {rule['id']}"
    return (
        f"{name} {'would add' if rule['standing'] == 'dropped' else 'adds'} {counted(rule['own_visits'], 'visit')} "
        f"for {number(rule['own_alerts_per_100_days'])} alerts per 100 patient-days."
    )


def rules_table(proposal: Mapping[str, Any]) -> Table:
    header = ["In the plan", "Action", "Visits of its own", "Own alerts per 100 days", "Rule"]
    rows = [
        [
            STANDINGS[rule["standing"]],
            action_words(rule["action"]),
            number(rule["own_visits"]),
            number(rule["own_alerts_per_100_days"]),
            rule["words"] if rule["id"] is None else f"{rule['id']}. {rule['words']}",
        ]
        for rule in (*proposal["rules"], *proposal["dropped"])
    ]
    return Table(header, rows)


def cooldowns_title(outlook: Mapping[str, Any]) -> str:
    if outlook["proposal"]:  # so that they are not taken for the lower figures on patients left out
        return "The best rules with another cooldown, on the patients that they were learned from"
    return "The approved set, with another cooldown"


def cooldowns_table(outlook: Mapping[str, Any]) -> Table:
    rows = [
        [
            counted(each["days"], "day") + (" (now)" if each["in_use"] else ""),
            warned_ahead(each),
            number(each["counts"]["alerts_per_100_days"]),
            "yes" if each["over_budget"] else "no",
        ]
        for each in outlook["cooldowns"]
    ]
    header = ["Cooldown", "Visits warned ahead", "Alerts per 100 days", "Over budget"]
    return Table(header, rows) if outlook["proposal"] else Table(header[:-1], [row[:-1] for row in rows])


def contrast_table(contrast: Mapping[str, Any]) -> Table:
    def shares(name: str, label: str, count: str) -> list[str]:
        both = (f"{side['counts'][count]:,} of {side['counts']['visits_total']:,}" for side in sides)
        return [label, *both, percent(contrast["differences"][name], signed=True)]

    def means(name: str, label: str, *both: float | None) -> list[str]:
        return [label, *map(number, both), interval(contrast["differences"][name], signed=True)]

    sides = contrast["approved"], contrast["protocol"]
    shared, rates = contrast["shared"], [side["counts"]["alerts_per_100_days"] for side in sides]
    whose = "test" if contrast["on_test_patients"] else "development"
    rows = [
        shares("visits_caught_ahead", "Visits warned ahead", "visits_ahead"),
        shares("visits_caught", "Ahead or on the day", "visits"),
        means(
            "lead_days", f"Days of warning, where both warn ({shared['visits']:,})", shared["ours"], shared["theirs"]
        ),
        means("alerts_per_100_days", "Alerts per 100 patient-days", *rates),
    ]
    return Table([f"{contrast['patients']:,} {whose} patients", "Approved set", contrast["name"], "Difference"], rows)


def contrast_words(contrast: Mapping[str, Any]) -> str:
    """It gives the counts even where chance could explain them: "no clear difference" is read as "as good"."""

    def doubt(name: str) -> str:
        low, high = (contrast["differences"][name][end] for end in ("low", "high"))
        return ", which may be chance" if low is None or low <= 0 <= high else ""

    ours, theirs = contrast["approved"]["counts"], contrast["protocol"]["counts"]
    visits = "as many visits"
    if gap := ours["visits_ahead"] - theirs["visits_ahead"]:
        visits = counted(abs(gap), "more visit" if gap > 0 else "fewer visit") + doubt("visits_caught_ahead")
    alerts = "as many alerts"
    if gap := ours["alerts"] - theirs["alerts"]:
        rates = " against ".join(number(side["alerts_per_100_days"]) for side in (ours, theirs))
        alerts = f"{'more' if gap > 0 else 'fewer'} alerts ({rates} per 100 patient-days){doubt('alerts_per_100_days')}"
    return f"Against {contrast['name']}, the approved set warns ahead of {visits}. It sends {alerts}."


def _worth_table(first: str, sets: Mapping[str, Mapping[str, Any]], patients: int) -> Table:
    header = [
        first,
        "Visits warned ahead",
        "Share",
        "Alerts per 100 days",
        f"A day, for {counted(patients, 'patient')}",
    ]
    rows = [
        [
            name,
            warned_ahead(worth),
            percent(worth["figures"]["visits_caught_ahead"]),
            interval(worth["figures"]["alerts_per_100_days"]),
            f"{alerts_a_day(worth):,.1f}",
        ]
        for name, worth in sets.items()
    ]
    return Table(header, rows)
