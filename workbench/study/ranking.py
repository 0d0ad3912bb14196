"""The ranked list, and all that helps to judge or improve one rule. Only `check` looks at test patients."""

from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Unpack

from diaries.errors import Refusal
from rules.language.editing import Path
from rules.language.english import phrase_of
from rules.language.nodes import Condition
from rules.language.parser import parse
from rules.scoring.anatomy import contributions, threshold_curve
from rules.scoring.figures import score
from sessions.feedback import bars
from sessions.review import REJECTED, SUPERSEDED, WITHDRAWN, Standing
from workbench.study.core import By, Core
from workbench.study.deciding import RuleId
from workbench.study.view import View


@dataclass(frozen=True)
class Ranking:
    core: Core

    def rules(self, only: Container[int] | None = None) -> list[dict[str, Any]]:
        """Cheapest first; before them, any that new data has made worse or that have lost a column."""
        view = self.core.view()
        rows = [_row(rule, view) for rule in view.state.rules.values() if only is None or rule.id in only]
        return sorted(rows, key=lambda row: (not row["attention"], row["cost"], row["conditions"], row["id"]))

    def approved_set(self) -> dict[str, Any]:
        """What the approved rules are worth together, on development patients and under the alert policy."""
        return self.core.view().assessment.as_dict()

    def rule(self, rule_id: RuleId) -> dict[str, Any]:
        """Its row of `rules`, with what each condition contributes and which rules it overlaps."""
        view = self.core.view()
        standing = view.state.rule(rule_id)
        row, scorer = _row(standing, view), view.data.development
        if (rule := view.data.parsed(standing.text)) is None:
            return row | {"adds_visits": 0, "contributions": [], "overlaps": []}
        parts = [
            {
                "condition": str(c.condition),
                "words": phrase_of(c.condition, view.data.catalogue),
                "caught": c.caught,
                "false_alarms": c.false_alarms,
                "saves": c.saves,
            }
            for c in contributions(rule, scorer, view.costs)
        ]
        return (
            row | _added(rule, standing, view) | {"contributions": parts, "overlaps": _overlaps(rule, standing, view)}
        )

    def preview(self, rule: str, instead_of: RuleId | None = None) -> dict[str, Any]:
        """The figures of a rule that is not saved."""
        view = self.core.view()
        parsed = view.data.rule(rule)
        replaced = None if instead_of is None else view.state.rule(instead_of)
        figures = view.data.development.figures(parsed).as_dict(view.costs)
        return {"rule": str(parsed), "words": view.data.words(str(parsed)), **figures, **_added(parsed, replaced, view)}

    def categories(self, column: str) -> list[str]:
        """The values that development patients have."""
        values = self.core.view().data.development.cohort.days.values(column)
        return sorted(values.remove_unused_categories().categories)[:500]

    def threshold_curve(self, rule: str, path: Path) -> list[dict[str, float]]:
        view = self.core.view()
        return threshold_curve(view.data.rule(rule), path, view.data.development, view.costs)

    def suggestions(self, rule: str) -> list[dict[str, Any]]:
        """Conditions to add, drop or move, by what they save."""
        view = self.core.view()
        return [
            {
                "change": each.change,
                "words": phrase_of(each.condition, view.data.catalogue),
                "rule": str(each.rule),
                "caught": each.caught,
                "false_alarms": each.false_alarms,
                "saves": each.saves,
            }
            for each in view.data.adviser(bars(view.state)).suggestions(view.data.rule(rule), view.costs)
        ]

    def best_change(self, rule_id: RuleId | None = None) -> dict[str, Any] | None:
        """The best suggestion for a rule, or for the three noisiest approved rules that are not mandatory."""
        view = self.core.view()
        optional = [view.state.rules[id_] for id_ in view.covering if not view.state.rules[id_].mandatory]
        noisiest = sorted(optional, key=lambda rule: -view.data.figures(rule.text).fp)[:3]
        rules = noisiest if rule_id is None else [view.state.rule(rule_id)]
        changes = (change | {"id": rule.id} for rule in rules for change in self.suggestions(rule.text)[:1])
        return max(changes, key=lambda change: change["saves"], default=None)

    def check(self, rule: str, against: RuleId | None = None, **by: Unpack[By]) -> dict[str, Any]:
        """A rule's figures on the test patients, beside another's. The look is logged and counted."""
        view = self.core.view()
        if (test := view.data.test) is None:
            raise Refusal("This study has no test patients.")
        parsed = view.data.rule(rule)
        original = None if against is None else view.data.parsed(view.state.rule(against).text)
        figures = test.figures(parsed).as_dict(view.costs)
        before = None
        if original:
            before = test.figures(original).as_dict(view.costs)
            self.core.consult(view, str(original), str(original), by)
        return {
            "consultations": self.core.consult(view, str(parsed), str(parsed), by),
            "figures": figures,
            "original": before,
            "costs_more": figures["cost"] > (before["cost"] if before else figures["baseline"]),
        }


def _row(rule: Standing, view: View) -> dict[str, Any]:
    state, scorer = view.state, view.data.development
    parsed, fault = view.data.read(rule.text)
    caught, false_alarms = scorer.days(scorer.bits(parsed) & ~view.covered_without(rule)) if parsed else (0, 0)
    learned = state.learned.get(rule.text)
    status, worse = state.status(rule), state.worse.get(rule.id)
    attention = f"It cannot run on the newest data. {fault}" if fault else ""
    if worse and not fault:
        attention = (
            "It does worse on the newest data: "
            f"{worse.after:.0%} of the cost of never alerting, from {worse.before:.0%}."
        )
    return {
        "id": rule.id,
        "rule": rule.text,
        "words": view.data.words(rule.text),
        "conditions": _conditions(rule.text),
        "origin": rule.origin,
        "status": status,
        "action": rule.action,
        **view.data.figures(rule.text).as_dict(view.costs),
        "adds_caught": caught,
        "adds_false_alarms": false_alarms,
        "adds_saving": float(-view.costs.of(-caught, false_alarms)),
        "version": rule.version,
        "mandatory": rule.mandatory,
        "problem": rule.problem,
        "accepted_by": list(rule.accepts),
        "rejected_by": list(rule.rejects),
        "stability": learned.stability if learned else None,
        "expected": learned.expected.model_dump() if learned and learned.expected else None,
        "reopened": rule.reopened,
        "attention": "" if status in (REJECTED, SUPERSEDED, WITHDRAWN) else attention,
        "seen": len(state.log),
    }


@lru_cache(maxsize=8192)
def _conditions(text: str) -> int:
    return len(parse(text).conditions)


def _added(rule: Condition, replaced: Standing | None, view: View) -> dict[str, Any]:
    scorer, others = view.data.development, view.covered_without(replaced)
    before, after = (score(scorer.mask(bits), scorer.cohort) for bits in (others, others | scorer.bits(rule)))
    return {
        "adds_caught": after.tp - before.tp,
        "adds_false_alarms": after.fp - before.fp,
        "adds_visits": after.visits - before.visits,
        "adds_saving": before.cost(view.costs) - after.cost(view.costs),
    }


def _overlaps(rule: Condition, standing: Standing, view: View, most: int = 5) -> list[dict[str, Any]]:
    scorer, state = view.data.development, view.state
    found: list[dict[str, Any]] = []
    own = scorer.bits(rule)
    for other in state.rules.values():
        parsed, status = view.data.parsed(other.text), state.status(other)
        if parsed and other is not standing and status not in (REJECTED, SUPERSEDED, WITHDRAWN):
            share = sum(scorer.days(own & scorer.bits(parsed))) / max(1, sum(scorer.days(own)))
            if share >= 0.1:
                found.append({"id": other.id, "words": view.data.words(other.text), "status": status, "share": share})
    return sorted(found, key=lambda overlap: -overlap["share"])[:most]
