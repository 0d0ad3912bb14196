"""What helps to put a rule together by mouse. Nothing is recorded, and only development patients are looked at."""

from dataclasses import dataclass

import numpy as np

from diaries.cadence import look_back
from diaries.days import Days
from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from diaries.memo import kept_with_first
from diaries.wording import Found, Wording
from rules.language import nodes as n
from rules.language.english import phrase_of
from rules.language.forms import FORMS, Blanks, typical
from rules.language.groups import ROLES, groups_in
from rules.scoring.totals import Total, risk_by_total
from workbench.study.core import Core
from workbench.study.ranking import Ranking

_ROLE_ORDER = ("wellbeing", "symptom", "other", "drug")


@dataclass(frozen=True)
class Subject:
    """What a condition can be about: a measure, or any of a group."""

    title: str
    measure: Measure  # of a group, a typical member
    group: str = ""


@dataclass(frozen=True)
class Matches:
    """What a term finds in the notes, and the words that it misses."""

    phrases: list[Found]
    sentences: list[Found]
    related: list[Found]


@dataclass(frozen=True)
class Composing:
    core: Core

    def measures(self) -> Catalogue:
        """All that a rule can name."""
        return self.core.view().data.catalogue

    def subjects(self) -> dict[str, Subject]:
        """Groups first, then wellbeing and symptoms. A measure's key is its name."""
        found = {}
        for group, members in groups_in(self.measures()).items():
            title = f"Any {group.removesuffix('s')}" if group in ROLES else f"Any of {self.measures()[group].words}"
            if len(members) > 1:
                found[f"any({group})"] = Subject(title, typical(members), group)
        for measure in sorted(self.measures(), key=lambda each: (_ROLE_ORDER.index(each.role), each.title)):
            found[measure.name] = Subject(measure.title + (" (drug)" if measure.role == "drug" else ""), measure)
        return found

    def blanks(self, measure: Measure, form: str) -> Blanks:
        """Where a new condition starts: at the edge of the normal, and looking back as far as the previous report."""
        days = self.core.view().data.development.cohort.days
        level = measure.levels[min(len(measure.levels) - 1, len(measure.levels) * 3 // 5)] if measure.levels else ""
        back = look_back(days, None if measure.formula else measure.name) if days.dated else 1
        wanted = {"amount", "by"} & set(FORMS[form].blanks)
        if measure.kind != "number" or not wanted:
            return Blanks(level=level, days=back)
        values = self.core.view().data.development.matcher.values(n.Name(measure.name))
        values = np.append(values[~np.isnan(values)], [] if np.isfinite(values).any() else 1)
        low, high = measure.normal or np.quantile(values, [0.1, 0.75])
        return Blanks(amount=_round(low if "below" in form else high, 3), by=_round(values.std(), 1) or 1, days=back)

    def answers(self, measure: Measure | None) -> list[str]:
        """The words of a category: its levels, or else those that development patients gave."""
        if measure is None:
            return []
        return list(measure.levels) or Ranking(self.core).categories(measure.name)

    def matches(self, column: str, term: str) -> Matches:
        """For a term of `has`, which may end in a star."""
        wording = _wording(self.core.view().data.development.cohort.days, column)
        return Matches(wording.phrases(term), wording.sentences(term), wording.related(term))

    def risks(self, score: n.Score) -> list[Total]:
        """The risk at each total that occurs."""
        scorer = self.core.view().data.development
        return risk_by_total(score, scorer.matcher, scorer.cohort)

    def problems(self) -> list[str]:
        """What a rule can be said to watch."""
        view = self.core.view()
        named = [*view.settings.causes.names, *(rule.problem for rule in view.state.rules.values())]
        return list(dict.fromkeys(filter(None, named)))

    def words(self, part: n.Node) -> str:
        """A part of a rule, in plain words."""
        return phrase_of(part, self.measures())

    def checked(self, rule: str) -> str:
        """The rule as the study would store it. Refuses text that cannot run on this data."""
        if not rule.strip():
            raise Refusal("The rule has no condition yet.")
        return str(self.core.view().data.rule(rule))


@kept_with_first
def _wording(days: Days, column: str) -> Wording:
    return Wording(days.values(column))


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
