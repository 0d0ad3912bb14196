"""A release as one SQL query: the site's tables are staged into events, rules are matched, and the policy applied."""

from diaries.errors import Refusal
from rules.alerting.policy import Alerter
from rules.alerting.ruleset import RuleSet
from rules.export.dialects import DIALECTS
from rules.export.matching import Matching
from rules.export.query import BOTH_SIDES, Query, case, either, flag
from rules.export.staging import stage_events
from rules.language.expansion import expanded


def as_sql(ruleset: RuleSet, dialect: str) -> str:
    """A row for each alert that `alert --no-cooldown` gives, or an error that names what SQL cannot read."""
    if dialect not in DIALECTS:
        raise Refusal(f"There is no dialect {dialect}. Choose {', '.join(DIALECTS)}.")
    release, alerter, sql = ruleset.release, ruleset.alerter, DIALECTS[dialect]
    if release.shape == "table":
        raise Refusal("The SQL export needs a diary with a date on every row. Export JSON instead.")
    query = Query(sql)
    stage_events(query, ruleset)
    matching, asked = Matching(query, ruleset.needed), []
    for place, rule in enumerate(alerter.rules):
        steps = sorted(((alerter.tier_of(action), test) for action, test in rule.steps), key=lambda step: -step[0])
        tiers = ((matching.fires(expanded(test, ruleset.catalogue)), str(tier)) for tier, test in steps)
        asked.append(f"{case(*tiers, otherwise='0')} AS asked_{place}")
    matching.finish()
    newest = f"COALESCE(MAX({case(('moment', 'day_number'))}) OVER (), {sql.day_number('CURRENT_DATE')}) AS newest"
    kept = ["patient, day_number, doubt, doubt_today", "MIN(problem) OVER () AS problem", newest]
    query.step("asked", [*kept, *asked], comment="The tier that each rule asks for.")
    unreadable = str(alerter.tier_of(alerter.policy.action_for_unreadable(alerter.actions)))
    tier = case(
        ("problem IS NOT NULL", sql.fail("'No alerts were computed. ' || problem")),
        ("side = 1", case(("doubt_today", unreadable), otherwise="0")),
        otherwise=f"GREATEST({', '.join(_tiers(alerter))}, {case(('doubt', unreadable), otherwise='0')})",
    )
    day = f"COALESCE({case(('side = 0', 'day_number'))}, newest)"
    comment = "A doubt without a day stands on the newest. A problem stops the query."
    query.step("tiers", ["patient", f"{day} AS day_number", f"{tier} AS tier"], f"CROSS JOIN {BOTH_SIDES}", comment)
    action = case(*((f"MAX(tier) = {action.tier}", sql.text(name)) for name, action in alerter.actions.items()))
    result = (
        f"SELECT patient AS patient_id, {sql.date('day_number')} AS {sql.name('date')},\n"
        f"  {action} AS {sql.name('action')}\n"
        "FROM wb_tiers WHERE tier > 0 GROUP BY patient, day_number ORDER BY 1, 2"
    )
    title = f"-- Release {release.release}, content hash {release.content_hash}. Alerts before cooldown."
    return f"{title}\n{query.text(result)}"


def _tiers(alerter: Alerter) -> list[str]:
    tiers = [f"asked_{place}" for place in range(len(alerter.rules))]
    if alerter.escalating:
        raised = alerter.tier_of(alerter.policy.escalate_to)
        problems = (either(f"asked_{place} > 0" for place in group) for group in alerter.escalating)
        tiers.append(case((f"{' + '.join(map(flag, problems))} >= 2", str(raised)), otherwise="0"))
    return tiers
