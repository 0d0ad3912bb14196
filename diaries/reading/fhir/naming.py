"""On import, questions become measures: named, typed by their values, and ordered or scored by their form."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from diaries.facts import described
from diaries.measures import Kind, Measure, answer_key, column_key
from diaries.reading.fhir.forms import Definition
from diaries.reading.fhir.questions import Asked, Finder, as_code, slug
from diaries.reading.fhir.shapes import Concept
from diaries.reading.fhir.units import converted
from diaries.reading.fhir.values import Dated, Given, Untrusted, Value, score_of, shown, unit_of, yes_or_no
from diaries.reading.job import Job
from diaries.reading.layout import Reading
from diaries.reading.sheet import some
from diaries.scales import usual_scale

Values = Counter[Value]  # how often each was given
OF_PATIENTS = ("sex", "birth_year", "followup_end")
_PERSONAL = re.compile(
    r"(?i)(sur|first|last|family|given|full|middle|patient|vor|nach).?name|name.?of.?(child|patient)|^name\W*$"
    r"|address|postal|post.?code|\bzip\b|phone|e.?mail|\bfax\b|signature|date.?of.?birth|birth.?date"
)


def is_personal(question: Asked, values: Values) -> bool:
    """A form may ask for what Patient is stripped of."""
    written = all(isinstance(value, str | Dated) for value in values)
    return written and bool(_PERSONAL.search(question.link_id) or _PERSONAL.search(question.label[:30]))


def measures_for(values: Mapping[Asked, Values], job: Job) -> dict[Asked, list[Measure]]:
    """Each question's measures. The study's settings say what a code is called, and which unit it is wanted in."""
    declared = [described(Measure(name, "text"), job.facts) for name in job.facts if "*" not in name]
    finder = Finder(declared)
    of_declared: dict[Measure, list[Asked]] = {}
    for question in values:
        for measure in finder.measures(question):
            of_declared.setdefault(measure, []).append(question)
    named = {*questions for questions in of_declared.values()}
    groups = _alike([question for question in values if question not in named])
    taken = Counter([*OF_PATIENTS, *(column_key(measure.name) for measure in declared if measure.code)])
    taken.update(column_key(group[0].name) for group in groups)
    taken.update(column_key(measure.name) for measure in of_declared)
    of_new = {described(Measure(_own_name(group[0], taken), "text"), job.facts): group for group in groups}
    found: dict[Asked, list[Measure]] = {}
    by_form: list[str] = []
    for told, questions in (of_declared | of_new).items():
        given: Values = Counter()
        for question in questions:
            given.update(values[question])
        measure = _described(told, questions, given, job.reading)
        for question in questions:
            found.setdefault(question, []).append(measure)
        if measure.levels and not told.levels and not usual_scale(dict.fromkeys(measure.levels, 3)):
            by_form.append(measure.name)
    if by_form:
        job.note(f"FHIR: the last answer is taken to be the worst in {some(by_form, 20)}. If not, set their levels.")
    return found


def _alike(questions: Sequence[Asked]) -> list[list[Asked]]:
    """Those with the same first code, and items that two forms both call by the same name, are one measure."""
    groups: list[list[Asked]] = []
    by_mark: dict[tuple[str, ...], list[Asked]] = {}
    for question in sorted(questions, key=lambda each: (not each.label, each.table, each.codes, each.label)):
        marks: list[tuple[str, ...]] = [(code,) for code in question.own_codes]
        if not marks or (question.own_name and not question.table):
            marks.append((question.table, column_key(question.name)))
        group = next((by_mark[mark] for mark in marks if mark in by_mark), None)
        if group is None:
            groups.append(group := [])
        group.append(question)
        by_mark |= dict.fromkeys(marks, group)
    return groups


def _own_name(question: Asked, taken: Counter[str]) -> str:
    """Where several want one name, none gets it, so that no rule can mean the wrong one."""
    if taken[column_key(question.name)] == 1:
        return question.name
    code = question.codes[0].rpartition("|")[2] if question.codes else question.table
    name = f"{question.name}_{slug(f'x {code}').removeprefix('x_')}"
    taken[column_key(name)] += 1
    return name if taken[column_key(name)] == 1 else f"{name}_{taken[column_key(name)]}"


def _described(told: Measure, questions: Sequence[Asked], values: Values, reading: Reading) -> Measure:
    table = max(question.table for question in questions)
    codes = [*question.own_codes for question in questions]
    label = next((question.label for question in questions if question.label), "")
    plain = Measure.named(told.name, "text", "events" if table else "diary", table=table, missing=told.missing)
    plain = replace(plain, code=told.code or as_code(codes), label=told.label or " ".join(label.split())[:200])
    defined = max((question.definition for question in questions), key=lambda definition: len(definition.options))
    types = {column_key(name): kind for name, kind in reading.types.items()}
    kind = types.get(column_key(told.name)) or ("category" if told.levels else _kind(values, bool(defined.options)))
    if kind == "number":
        return _number(plain, told.unit, values)
    if kind == "category" and not told.levels:
        return _choice(plain, defined, values)
    return replace(plain, kind=kind, levels=told.levels)


def _choice(measure: Measure, defined: Definition, values: Values) -> Measure:
    """Yes or no; words in order; scores; or words without an order."""
    options = defined.options or values
    if all(isinstance(each, Concept) and yes_or_no(each) is not None and score_of(each) is None for each in options):
        return replace(measure, kind="number", yes_no=True)
    scores = {words: score for words, score in defined.scale if score is not None}
    if not scores:
        scores = {shown(v): score for v in values if isinstance(v, Concept) and (score := score_of(v)) is not None}
    if scores and sorted(scores.values()) != list(range(len(defined.options))):
        # Grades count from 0. Other scores stay the numbers that the form's users know, with its words as bands.
        bands = {score: words for words, score in sorted(scores.items())}
        return replace(measure, kind="number", bands=tuple((bands[score], score) for score in sorted(bands)))
    levels = tuple(sorted(scores, key=scores.__getitem__)) or _unscored_order(defined, values)
    if len(set(map(answer_key, levels))) < max(2, len(levels)):
        return replace(measure, kind="category")
    return replace(measure, kind="category", levels=levels, worse="higher")


def _unscored_order(defined: Definition, values: Values) -> tuple[str, ...]:
    """The form's, unless the words are a usual scale: a form may list them from the worst down."""
    listed = tuple(words for words, _ in defined.scale)
    if not listed:
        return usual_scale({shown(value): count for value, count in values.items()})
    if defined.item.repeats or defined.item.type == "open-choice":
        return ()
    usual = tuple(level for level in usual_scale(dict.fromkeys(listed, 3)) if level in listed)
    return usual or listed


def _kind(values: Values, has_options: bool) -> Kind:
    """That of most values."""
    kinds: Counter[Kind] = Counter()
    for value, count in values.items():
        if isinstance(value, Concept):
            kinds["category"] += count
        elif isinstance(value, str):
            kinds["category" if has_options else "text"] += count
        elif not isinstance(value, Untrusted):
            kinds["date" if isinstance(value, Dated) else "number"] += count
    return max(sorted(kinds), key=lambda kind: (kinds[kind], kind == "number"), default="number")


def _number(measure: Measure, wanted_unit: str, values: Values) -> Measure:
    units: Counter[str] = Counter()
    for value, count in values.items():
        units[unit_of(value)] += count
    unit = wanted_unit or max(sorted(filter(None, units)), key=units.__getitem__, default="")
    is_drug = all(isinstance(value, Given | Untrusted) for value in values)
    if is_drug and not wanted_unit and not all(given and converted(1, given, unit) for given in units):
        return replace(measure, kind="number", yes_no=True)  # that it was given is all that every one of them says
    return replace(measure, kind="number", unit=unit)
