"""How bad each alerted day was. The cooldown lets a clearly worse day through, even if the run lacks the first."""

import hashlib
import json
from collections import defaultdict
from functools import lru_cache

import numpy as np

from diaries.days import Days
from rules.alerting.cooldown import Sent
from rules.alerting.ruleset import RuleSet
from rules.alerting.worsening import severities
from rules.language.matcher import Matcher
from sessions.ledger.messages import Message


def noted(messages: list[Message], ruleset: RuleSet, days: Days, rows: list[int]) -> list[Message]:
    """With the severities of their rules. `rows` has each message's row among the days, or -1."""
    if not (messages and ruleset.release.policy.cooldown_days):
        return messages
    matcher, found = Matcher(days), defaultdict[int, dict[str, list[float]]](dict)
    # The ids in a correction of another release's alert may mean other rules here.
    ours = [
        at for at, each in enumerate(messages) if rows[at] >= 0 and each.release_hash == ruleset.release.content_hash
    ]
    for rule in ruleset.alerter.rules:
        if places := [at for at in ours if str(rule.id) in messages[at].standing.split(";")]:
            _, widest = rule.steps[-1]
            by_test = list(severities(widest, matcher, np.array(rows)[places]))
            for at, of_day in zip(places, np.transpose(by_test).tolist(), strict=True):
                found[at][_meanings(ruleset)[rule.id]] = of_day
    return [message._replace(severities=json.dumps(found[at])) for at, message in enumerate(messages)]


def as_sent(ruleset: RuleSet, rule: int, days: list[tuple[int, int, str]]) -> Sent:
    """From each day's key, tier and stored severities, in order."""
    keys, tiers, stored = zip(*days, strict=True)
    known = [json.loads(each).get(_meanings(ruleset)[rule]) for each in stored]
    unknown = [np.nan] * len(next(filter(None, known), []))
    by_test = np.transpose([each or unknown for each in known]) if unknown else None
    return Sent(np.array(keys), np.array(tiers), by_test)


@lru_cache(maxsize=4)
def _meanings(ruleset: RuleSet) -> dict[int, str]:
    """Severities can be compared only while the rule and its measures stay as they are."""
    meanings = {}
    for rule, spelt_out in zip(ruleset.release.rules, ruleset.spelt_out, strict=True):
        measures = [ruleset.catalogue[name] for name in sorted(spelt_out.columns)]
        meanings[rule.id] = hashlib.sha256(repr((rule.rule, spelt_out, measures)).encode()).hexdigest()[:12]
    return meanings
