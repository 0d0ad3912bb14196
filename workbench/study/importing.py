"""Files become a data version, in two steps: staging reads and compares them, and committing stores them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, TypedDict, Unpack

from diaries.errors import Refusal
from diaries.facts import Facts, described
from diaries.findings import Finding
from diaries.measures import column_key
from diaries.reading.files import Source
from diaries.reading.outcomes import Imported, read_cohort, read_outcome_table
from diaries.reading.sources import SideTables
from rules.progress import Progress, no_progress
from sessions.entries.data import Import
from sessions.erased import is_erased
from sessions.holdout import TEST_SHARE, check_share
from sessions.review import Stale
from sessions.settings import Changes, Settings
from sessions.state import State
from workbench.study.after_import import relabel, reopen_changed, revive_approvals
from workbench.study.configuring import reopen_redefined, write_settings
from workbench.study.core import By, Core
from workbench.study.import_check import Comparison, Counts, Unconfirmed, counts_of, made_worse
from workbench.study.staging import Origin, Staged, admitted, staged
from workbench.study.view import Quality, View


class Column(TypedDict):
    name: str
    type: str
    excluded: str  # why it is not learned from


class Overview(Counts):
    """A data version."""

    version: int
    simulated: bool
    dated: bool  # False for a plain table
    test_patients: int
    columns: list[Column]
    findings: list[str]  # what the readers could not use


class Stored(Overview):
    comparison: Comparison  # with the version before


class DataVersion(TypedDict):
    """With its counts as they were when it was imported."""

    version: int
    at: str
    who: str
    reason: str
    patients: int
    days: int
    visits: int
    first_day: str | None
    last_day: str | None
    shape: str
    simulated: bool
    added: bool  # to the version before, instead of replacing it
    restores: int | None  # the version that it went back to
    current: bool


@dataclass(frozen=True)
class Importing:
    """Each source is a path, a DataFrame or an `Upload`. What looks like a mistake raises `Unconfirmed`."""

    core: Core

    def import_diary(
        self,
        diary: Source | None = None,
        visits: Source | None = None,
        patients: Source | None = None,
        settings: Changes | None = None,
        test_share: float = TEST_SHARE,
        simulated: bool = False,
        progress: Progress = no_progress,
        *,
        events: SideTables = (),
        fhir: Sequence[Any] = (),
        add: bool = False,
        confirm: bool = False,
        **by: Unpack[By],
    ) -> Stored:
        """Make the study, or give it new data: all of it, or with `add` only the newest days.

        `events` are side tables, such as laboratory results. With `fhir`, no diary is needed.
        For example: `study.import_diary("diary.csv", "visits.csv", events=["labs.csv"])`
        """

        def stage() -> Staged:
            return self.stage_diary(
                diary, visits, patients, settings, test_share, simulated, progress, events=events, fhir=fhir, add=add
            )

        return self.stage_and_commit(stage, confirm, **by)

    def import_table(
        self,
        table: Source,
        outcome: str,
        patient: str | None = None,
        settings: Changes | None = None,
        test_share: float = TEST_SHARE,
        progress: Progress = no_progress,
        *,
        confirm: bool = False,
        **by: Unpack[By],
    ) -> Stored:
        """The same for one table with an outcome of 1 or 0 on each row."""
        return self.stage_and_commit(
            lambda: self.stage_table(table, outcome, patient, settings, test_share, progress), confirm, **by
        )

    def restore_version(self, version: int, **by: Unpack[By]) -> Stored:
        """Go back to an earlier data version, and how its files were read. Other settings, and decisions, stay."""
        return self.stage_and_commit(lambda: self.stage_version(version), True, **by)

    def stage_diary(
        self,
        diary: Source | None = None,
        visits: Source | None = None,
        patients: Source | None = None,
        settings: Changes | None = None,
        test_share: float = TEST_SHARE,
        simulated: bool = False,
        progress: Progress = no_progress,
        *,
        events: SideTables = (),
        fhir: Sequence[Any] = (),
        add: bool = False,
        replace_reading: bool = False,
    ) -> Staged:
        """As `import_diary`, but nothing is stored. With `replace_reading`, no earlier mapping is kept."""
        state, chosen = self._start(settings, replace_reading, test_share, progress)
        if add and not (events or fhir) and all(source is None for source in (diary, visits, patients)):
            raise Refusal("Give at least one file to add.")
        if add and (not state.data or state.data[-1].shape == "table"):
            raise Refusal("There is no diary in the study to add to. Import all the files instead.")
        earlier = self.core.view(state).data.version.record if add else None
        facts, erased = self._facts(state, chosen), partial(is_erased, state=state)
        imported = read_cohort(
            diary, visits, patients, chosen.reading, chosen.horizon, events, fhir, facts, earlier, erased
        )
        if imported.date_order:  # a release needs it for a night's file, whose few dates may not tell
            chosen = chosen.changed({"reading": {"usual_date_order": imported.date_order}})
        origin = Origin("long" if imported.long else "wide", simulated=simulated, added=add)
        if add and diary is not None and visits is None and not fhir:
            imported.findings.append(Finding("No visits were added, so the new days count as leading to none."))
        if add:
            shape = state.data[-1].shape if diary is None else origin.shape
            origin = replace(origin, shape=shape, simulated=simulated or state.data[-1].simulated)
        return self._stage(imported, chosen, origin, state, test_share, progress)

    def stage_table(
        self,
        table: Source,
        outcome: str,
        patient: str | None = None,
        settings: Changes | None = None,
        test_share: float = TEST_SHARE,
        progress: Progress = no_progress,
        *,
        replace_reading: bool = False,
    ) -> Staged:
        """As `import_table`, but nothing is stored."""
        state, chosen = self._start(settings, replace_reading, test_share, progress)
        imported = read_outcome_table(table, outcome, patient, chosen.reading, chosen.knowledge.columns)
        return self._stage(imported, chosen, Origin("table", patient), state, test_share, progress)

    def stage_version(self, version: int) -> Staged:
        """As `restore_version`, but nothing is stored."""
        self.core.require("release")
        view = self.core.view()
        versions = view.state.data
        if not 1 <= version <= len(versions):
            raise Refusal(f"There is no data version {version}; the newest is {len(versions)}.")
        if (then := versions[version - 1]).digest == versions[-1].digest:
            raise Refusal(f"The study already has the data of version {version}.")
        origin = Origin(then.shape, then.patient_column, then.simulated, restores=version)
        position = view.state.entries(Import)[version - 1].position
        reading = view.state.at(position).settings.values["reading"]
        settings = view.settings.changed({"reading": reading}, replace=True)
        return staged(self.core.store.version(then.digest), settings, origin, view.state, view)

    def commit(self, staged: Staged, confirm: bool = False, **by: Unpack[By]) -> Stored:
        """Store staged data. It is refused if the study's data or settings have changed since it was staged."""
        author, data = self.core.author(by, "release"), staged.data
        if staged.comparison["concerns"] and not confirm:
            raise Unconfirmed(staged.comparison)
        restores, counts = staged.origin.restores, staged.comparison["after"]
        parts = {} if restores else data.version.parts()
        with self.core.loaded.created().writing() as writer:
            before = writer.state
            if not staged.still_fits(before):
                raise Stale("The study's data or settings have changed since these files were checked. Check again.")
            worse = made_worse(self.core.view(before), data) if before.data else {}
            write_settings(writer, staged.settings, data.files, author)
            relabel(writer, author, before, staged.new_ids, take_back=True)
            digest = before.data[restores - 1].digest if restores else writer.add_data(parts)
            about: dict[str, Any] = asdict(staged.origin) | {name: counts.get(name) for name in Counts.__annotations__}
            writer.append(author, Import(version=len(before.data) + 1, digest=digest, worse=worse, **about))
            relabel(writer, author, before, staged.new_ids, take_back=False)
            if before.data:
                reopen_redefined(writer, View(writer.state, data), before.settings.knowledge, author)
                reopen_changed(self.core, writer, View(writer.state, data), author)
            if restores:
                revive_approvals(self.core, writer, View(writer.state, data), author)
        return {**_overview(View(writer.state, data)), "comparison": staged.comparison}

    def stage_and_commit(self, stage: Callable[[], Staged], confirm: bool = False, **by: Unpack[By]) -> Stored:
        """If another writer comes between the two, the files are staged again, against what that one left."""
        self.core.author(by, "release")
        while True:
            with suppress(Stale):
                return self.commit(stage(), confirm, **by)

    def overview(self) -> Overview:
        """The newest data, under today's settings and corrections."""
        return _overview(self.core.view())

    def quality(self) -> Quality:
        """Completeness, implausible values and adherence, over all patients."""
        return self.core.view().data.quality

    def versions(self) -> list[DataVersion]:
        """Oldest first."""
        imports = self._state().entries(Import)
        return [
            DataVersion(
                version=entry.body.version,
                at=entry.at,
                who=entry.who,
                reason=entry.reason,
                patients=entry.body.patients,
                days=entry.body.days,
                visits=entry.body.visits,
                first_day=entry.body.first_day,
                last_day=entry.body.last_day,
                shape=entry.body.shape,
                simulated=entry.body.simulated,
                added=entry.body.added,
                restores=entry.body.restores,
                current=entry is imports[-1],
            )
            for entry in imports
        ]

    def _state(self) -> State:
        """Also of a study that is yet to be made."""
        exists = self.core.path.exists() and self.core.path.stat().st_size > 0
        return self.core.loaded.created().state() if exists else State()

    def _start(
        self, changes: Changes | None, replace_reading: bool, test_share: float, progress: Progress
    ) -> tuple[State, Settings]:
        self.core.require("release")
        check_share(test_share)
        state = self._state()
        settings = state.settings.changed({"reading": {}}, replace=True) if replace_reading else state.settings
        progress(0.05, "Reading the files")
        return state, settings.changed(changes or {})

    def _facts(self, state: State, settings: Settings) -> dict[str, Facts]:
        """A coded measure keeps its name and unit, even in a month that mostly has it in another unit."""
        facts = dict(settings.knowledge.columns)
        for measure in self.core.view(state).data.files if state.data else ():
            if measure.code:
                known = described(measure, facts)
                key = next((key for key in facts if column_key(key) == column_key(measure.name)), measure.name)
                kept = {"code": known.code, "unit": known.unit, "levels": list(known.levels) or None}
                facts[key] = facts.get(key, Facts()).model_copy(update=kept)
        return facts

    def _stage(
        self, imported: Imported, settings: Settings, origin: Origin, state: State, share: float, progress: Progress
    ) -> Staged:
        progress(0.6, "Checking the data")
        earlier = (self.core.store.version(data.digest) for data in reversed(state.data))
        version = admitted(imported, state, earlier, share)
        return staged(version, settings, origin, state, self.core.view(state) if state.data else None)


def _overview(view: View) -> Overview:
    data = view.data
    return {
        "version": view.state.data[-1].version,
        "simulated": view.state.data[-1].simulated,
        "dated": data.dated,
        **counts_of(data),
        "test_patients": int(data.version.test[data.everyone.patients].sum()),
        "columns": [Column(name=each.name, type=each.kind, excluded=each.excluded) for each in data.catalogue],
        "findings": data.version.findings,
    }
