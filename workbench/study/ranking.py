"""The ranked list, and all that helps to judge or improve one rule. Only `check` looks at test patients."""

from collections.abc import Container
from dataclasses import dataclass
from typing import TypedDict, Unpack, cast

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION
from rules.language.editing import Path
from rules.language.english import phrase_of
from rules.language.nodes import Condition
from rules.scoring.anatomy import contributions, threshold_curve
from rules.scoring.assessment import SetCounts
from rules.scoring.figures import RuleFigures, score
from sessions.feedback import bars
from sessions.review import Standing
from workbench.study.core import By, Core
from workbench.study.deciding import RuleId
from workbench.study.rows import OUT_OF_PLAY, Adds, MilderAdds, RuleRow, milder_adds, row_of
from workbench.study.view import View


class AddsVisits(Adds):
    adds_visits: int


class CurvePoint(TypedDict):
    """A rule with one of its thresholds moved. It counts patient-days."""

    threshold: float
    cost: float
    caught: int
    false_alarms: int


class Contribution(TypedDict):
    """What one condition does for its rule."""

    condition: str
    words: str
    caught: int
    false_alarms: int
    saves: float


class Overlap(TypedDict):
    id: int
    words: str
    status: str
    share: float  # of this rule's days, on which the other fires too


class RuleDetail(RuleRow):
    adds_visits: int
    contributions: list[Contribution]
    overlaps: list[Overlap]


class Preview(RuleFigures, AddsVisits):
    rule: str
    words: str
    milder: MilderAdds | None
    warnings: list[str]  # why it, or a part of it, never fires


class Suggestion(TypedDict):
    change: str
    words: str  # of the condition, or of a score's item and its new cut-off
    rule: str  # after the change
    caught: int
    false_alarms: int
    saves: float


class BestChange(Suggestion):
    id: int


class Checked(TypedDict):
    """Figures on the test patients."""

    consultations: int  # distinct looks at them so far
    figures: RuleFigures
    milder: MilderAdds | None
    original: RuleFigures | None
    warnings: list[str]
    costs_more: bool  # than the original, or else than never alerting


@dataclass(frozen=True)
class Ranking:
    core: Core

    def rules(self, only: Container[int] | None = None) -> list[RuleRow]:
        """Cheapest first, after any that have lost a column, were flagged in use, or do worse on new data."""
        view = self.core.view()
        rows = [row_of(rule, view) for rule in view.state.rules.values() if only is None or rule.id in only]

        def place(row: RuleRow) -> tuple[object, ...]:
            pressing = row["attention"] and (row["id"] in view.state.flagged or not view.data.parsed(row["rule"]))
            return not pressing, not row["attention"], row["cost"], row["conditions"], row["id"]

        return sorted(rows, key=place)

    def approved_set(self) -> SetCounts:
        """What the approved rules are worth together, on development patients and under the alert policy."""
        return self.core.view().assessment.as_dict()

    def rule(self, rule_id: RuleId) -> RuleDetail:
        """Its row of `rules`, with what each condition contributes and which rules it overlaps."""
        view = self.core.view()
        standing = view.state.rule(rule_id)
        row, scorer = row_of(standing, view), view.data.development
        if (rule := view.data.parsed(standing.text)) is None:
            return {**row, "adds_visits": 0, "contributions": [], "overlaps": []}
        parts = [
            Contribution(
                condition=str(each.condition),
                words=phrase_of(each.condition, view.data.catalogue),
                caught=each.caught,
                false_alarms=each.false_alarms,
                saves=each.saves,
            )
            for each in contributions(rule, scorer, view.costs)
        ]
        overlaps = _overlaps(rule, standing, view)
        return {**row, **_added(rule, standing, view), "contributions": parts, "overlaps": overlaps}

    def preview(self, rule: str, instead_of: RuleId | None = None, action: str | None = None) -> Preview:
        """The figures of a rule that is not saved, such as `study.preview("wellbeing < 40")`."""
        view = self.core.view()
        parsed = view.data.rule(rule)
        replaced = None if instead_of is None else view.state.rule(instead_of)
        figures = view.data.development.figures(parsed).as_dict(view.costs)
        try:
            warnings = view.vetted(parsed, action or (replaced.action if replaced else LEARNED_ACTION))
        except Refusal as never:  # a draft is shown even so; saving it is refused
            warnings = [str(never)]
        words, added = view.data.words(str(parsed)), _added(parsed, replaced, view)
        milder = milder_adds(parsed, view.data.development)
        return {"rule": str(parsed), "words": words, **figures, **added, "milder": milder, "warnings": warnings}

    def categories(self, column: str) -> list[str]:
        """The values that development patients have."""
        values = self.core.view().data.development.cohort.days.values(column)
        return sorted(values.remove_unused_categories().categories)[:500]

    def threshold_curve(self, rule: str, path: Path) -> list[CurvePoint]:
        """The rule's figures at other values of the threshold at `path`."""
        view = self.core.view()
        return cast(list[CurvePoint], threshold_curve(view.data.rule(rule), path, view.data.development, view.costs))

    def suggestions(self, rule: str) -> list[Suggestion]:
        """Conditions to add, drop or move, by what they save. For a score: its items, and its cut-off."""
        view = self.core.view()
        return [
            {
                "change": each.change,
                "words": each.words(view.data.catalogue),
                "rule": str(each.rule),
                "caught": each.caught,
                "false_alarms": each.false_alarms,
                "saves": each.saves,
            }
            for each in view.data.adviser(bars(view.state)).suggestions(view.data.rule(rule), view.costs)
        ]

    def best_change(self, rule_id: RuleId | None = None) -> BestChange | None:
        """The best suggestion for a rule, or for the three noisiest approved rules that are not mandatory."""
        view = self.core.view()
        optional = [view.state.rules[id_] for id_ in view.covering if not view.state.rules[id_].mandatory]
        noisiest = sorted(optional, key=lambda rule: -view.data.figures(rule.text).fp)[:3]
        rules = noisiest if rule_id is None else [view.state.rule(rule_id)]
        changes = [BestChange(**change, id=rule.id) for rule in rules for change in self.suggestions(rule.text)[:1]]
        return max(changes, key=lambda change: change["saves"], default=None)

    def check(self, rule: str, against: RuleId | None = None, **by: Unpack[By]) -> Checked:
        """A rule's figures on the test patients, beside another's. Each rule shown is logged and counted as a look."""
        view = self.core.view()
        if (test := view.data.test) is None:
            raise Refusal("This study has no test patients.")
        parsed = view.data.rule(rule)
        # A slip of the pen must not use up a look. No action is asked for here, so any milder one fits.
        warnings = view.vetted(parsed, max(view.settings.actions, key=lambda name: view.settings.actions[name].tier))
        original = None if against is None else view.data.parsed(view.state.rule(against).text)
        figures = test.figures(parsed).as_dict(view.costs)
        before = None
        if original:
            before = test.figures(original).as_dict(view.costs)
            self.core.consult(view, str(original), str(original), by)
        return {
            "consultations": self.core.consult(view, str(parsed), str(parsed), by),
            "figures": figures,
            "milder": milder_adds(parsed, test),
            "original": before,
            "warnings": warnings,
            "costs_more": figures["cost"] > (before["cost"] if before else figures["baseline"]),
        }


def _added(rule: Condition, replaced: Standing | None, view: View) -> AddsVisits:
    scorer, others = view.data.development, view.covered_without(replaced)
    before, after = (score(scorer.mask(bits), scorer.cohort) for bits in (others, others | scorer.bits(rule)))
    return {
        "adds_caught": after.tp - before.tp,
        "adds_false_alarms": after.fp - before.fp,
        "adds_visits": after.visits - before.visits,
        "adds_saving": before.cost(view.costs) - after.cost(view.costs),
    }


def _overlaps(rule: Condition, standing: Standing, view: View, most: int = 5) -> list[Overlap]:
    scorer, state = view.data.development, view.state
    found: list[Overlap] = []
    own = scorer.bits(rule)
    for other in state.rules.values():
        parsed, status = view.data.parsed(other.text), state.status(other)
        if parsed and other is not standing and status not in OUT_OF_PLAY:
            share = sum(scorer.days(own & scorer.bits(parsed))) / max(1, sum(scorer.days(own)))
            if share >= 0.1:
                found.append({"id": other.id, "words": view.data.words(other.text), "status": status, "share": share})
    return sorted(found, key=lambda overlap: -overlap["share"])[:most]
