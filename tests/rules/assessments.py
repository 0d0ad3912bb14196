"""Assessments of tiny cohorts."""

from rules.alerting.actions import Policy
from rules.alerting.policy import Alerter, AlertRule
from rules.language.parser import parse
from rules.scoring.assessment import Assessment, Sent, assess
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer
from sessions.settings import Settings

ACTIONS = Settings().actions


def assessed(cohort, *rules, **policy):
    """A rule is its text, or its text and its action."""
    pairs = [(rule, "visit") if isinstance(rule, str) else rule for rule in rules]
    listed = tuple(AlertRule(id_, parse(text), action) for id_, (text, action) in enumerate(pairs, 1))
    return assess(Alerter(listed, ACTIONS, Policy(**policy)), Scorer(cohort), Costs())


def of_mask(alerted, cohort):
    sent = Sent(alerted * ACTIONS["visit"].tier, alerted, alerted)
    return Assessment(cohort, Costs(), Alerter((), ACTIONS, Policy()), sent)
