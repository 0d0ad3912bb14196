"""What each distinct answer comes to: readings of measures, or doubts about them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from diaries.errors import Refusal
from diaries.measures import Measure, column_key
from diaries.reading.fhir.naming import Values, is_personal, measures_for
from diaries.reading.fhir.questions import OBSERVATIONS, Asked, Finder, Question, asked, codes_of
from diaries.reading.fhir.statements import Statements
from diaries.reading.fhir.suspects import Suspects
from diaries.reading.fhir.values import Outcome, Value, observed, outcome
from diaries.reading.job import Job
from diaries.reading.sheet import MOST_COLUMNS, some

type Meanings = list[tuple[tuple[Measure, Outcome], ...]]  # by the answer's number


def meanings(statements: Statements, uses: Sequence[int], job: Job, has_diary: bool) -> Meanings:
    """`uses` says how often each answer is given in resources that stand."""
    ask: Callable[[Question], Asked] = cache(lambda question: asked(question, statements.library))
    answers: dict[int, tuple[Asked, Value]] = {}
    values: dict[Asked, Values] = defaultdict(Counter)
    for (raw_question, raw_value), number in statements.answers.items():
        if uses[number]:
            question = ask(raw_question)
            answers[number] = question, (value := question.definition.explained(raw_value))
            values[question][value] += uses[number]
    doubted: dict[Asked, list[tuple[Measure, Outcome]]] = {}
    suspects = None
    if job.known is None:
        found = _imported(values, job)
    else:
        finder = Finder(job.known)
        found = {question: finder.measures(question) for question in values}
        for question in (question for question in values if not found[question]):
            doubted[question] = [(measure, Outcome(doubt=doubt)) for measure, doubt in finder.suspects(question)]
        job.unknown.extend(sorted(question.name for question in doubted))
        suspects = Suspects(job.known, found, has_diary)
    if forms := {q.lacks for q in (doubted if job.scoring else values) if q.lacks and not (q.table or q.own_name)}:
        job.note(f"FHIR: items' codes are not known without these Questionnaires: {some(sorted(forms))}.")
    of_answer: Meanings = [()] * len(uses)
    for number, (question, value) in answers.items():
        read = observed if question.table == OBSERVATIONS else outcome
        meant = [(measure, read(value, measure)) for measure in found.get(question, ())]
        if suspects and not meant:
            meant = [(measure, Outcome(doubt=doubt)) for measure, doubt in suspects.of(question, value)]
        of_answer[number] = tuple(meant or doubted.get(question, ()))
    return of_answer


def _imported(values: dict[Asked, Values], job: Job) -> dict[Asked, list[Measure]]:
    nameless = [question for question in values if not (question.codes or question.label)]
    personal = [question for question in values if not question.table and is_personal(question, values[question])]
    if nameless:
        count = sum(values[question].total() for question in nameless)
        job.note(f"FHIR: {count:,} values are left out, since nothing given says what they measure or which drug.")
    if personal:
        names = some(sorted({question.name for question in personal}), 20)
        job.note(f"FHIR: items that ask for names or contact details are left out: {names}.")
    left_out = {*nameless, *personal}
    found = measures_for({question: given for question, given in values.items() if question not in left_out}, job)
    if (keep := job.reading.fhir.keep) is not None:
        wanted = set(map(column_key, keep))
        every = _distinct(found.values())
        kept = {m.name for m in every if not wanted.isdisjoint(map(column_key, (m.name, *codes_of(m))))}
        found = {question: [m for m in measures if m.name in kept] for question, measures in found.items()}
        job.note(f"FHIR: {len(every) - len(kept):,} measures are left out, since keep does not list them.")
    if len(_distinct(found.values())) > MOST_COLUMNS:
        raise Refusal(f"The FHIR has more than {MOST_COLUMNS:,} codes. List those to keep under [reading.fhir].")
    return found


def _distinct(lists: Iterable[list[Measure]]) -> list[Measure]:
    return list({measure.name: measure for measures in lists for measure in measures}.values())
