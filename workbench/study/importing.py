"""Files become a data version."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from diaries import quality
from diaries.errors import Refusal
from diaries.findings import Finding
from diaries.reading.files import Source
from diaries.reading.outcomes import Imported, read_cohort, read_outcome_table
from diaries.reading.sources import SideTables
from rules.progress import Progress, no_progress
from rules.scoring.figures import Figures
from sessions import review
from sessions.entries.data import Import, Worse
from sessions.erasure import erased_among
from sessions.holdout import TEST_SHARE, check_share, test_patients
from sessions.settings import Changes, Settings, merged, read_changes
from sessions.state import State
from sessions.store import Store
from sessions.versions import Version
from workbench.study.configuring import check_settings, write_settings
from workbench.study.core import By, Core
from workbench.study.view import Data, View

_WORSE = 0.02  # of the cost of never alerting


@dataclass(frozen=True)
class Importing:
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
        events: SideTables = (),
        fhir: Sequence[Any] = (),
        **by: Unpack[By],
    ) -> dict[str, Any]:
        """Make the study, or add a data version to it. Each source is a path or a DataFrame."""

        def read(chosen: Settings) -> Imported:
            return read_cohort(
                diary, visits, patients, chosen.reading, chosen.horizon, events, fhir, chosen.knowledge.columns
            )

        return self._import(read, settings, test_share, simulated, progress, by)

    def import_table(
        self,
        table: Source,
        outcome: str,
        patient: str | None = None,
        settings: Changes | None = None,
        test_share: float = TEST_SHARE,
        progress: Progress = no_progress,
        **by: Unpack[By],
    ) -> dict[str, Any]:
        """The same for one table with an outcome of 1 or 0 on each row."""

        def read(chosen: Settings) -> Imported:
            return read_outcome_table(table, outcome, patient, chosen.reading, chosen.knowledge.columns)

        return self._import(read, settings, test_share, False, progress, by, patient)

    def overview(self) -> dict[str, Any]:
        """What the newest import found."""
        view = self.core.view()
        data, cohort = view.data, view.data.everyone
        return {
            "version": view.state.data[-1].version,
            "simulated": view.state.data[-1].simulated,
            "dated": data.dated,
            **quality.summary(cohort),
            "test_patients": int(data.version.test[cohort.patients].sum()),
            "columns": [{"name": c.name, "type": c.kind, "excluded": c.excluded} for c in data.catalogue],
            "findings": data.version.findings,
        }

    def quality(self) -> dict[str, Any]:
        """Completeness, implausible values and adherence, over all patients."""
        return self.core.view().data.quality

    def _import(
        self,
        read: Callable[[Settings], Imported],
        changes: Changes | None,
        test_share: float,
        simulated: bool,
        progress: Progress,
        by: By,
        patient_column: str | None = None,
    ) -> dict[str, Any]:
        author = self.core.author(by, "release")
        check_share(test_share)
        exists = self.core.path.exists() and self.core.path.stat().st_size > 0
        before = Store(self.core.path, create=True).state() if exists else State()
        settings = before.settings.changed(changes or {})
        progress(0.05, "Reading the files")
        imported = read(settings)
        files = imported.cohort.days.catalogue
        if imported.date_order:  # a release needs it for a night's file, whose few dates may not tell
            changes = merged(read_changes(changes or {}), {"reading": {"usual_date_order": imported.date_order}})
        # All that can be refused is tried before a file is made.
        check_settings(before.settings, settings, files)
        progress(0.7, "Storing the data")
        self.core.loaded.store = Store(self.core.path, create=True)
        with self.core.store.writing() as writer:
            state = writer.state
            version = _version(imported, state, self.core.store, test_share)
            old = self.core.view(state) if state.data else None
            write_settings(writer, state.settings.changed(changes or {}), files, author)
            now = writer.state.settings
            data = Data(version, now.horizon, now.knowledge, state.corrections)
            counts = quality.summary(data.everyone)
            body = Import(
                version=len(state.data) + 1,
                digest=writer.add_data(version.parts()),
                simulated=simulated,
                shape="long" if imported.long else "wide" if data.dated else "table",
                patient_column=patient_column,
                worse=_worse(old, data) if old else {},
                **{name: counts[name] for name in Import.model_fields if name in counts},
            )
            writer.append(author, body)
        return self.overview()


def _version(imported: Imported, state: State, store: Store, test_share: float) -> Version:
    earlier = (store.version(data.digest) for data in reversed(state.data))
    version = Version(imported.record, test_patients(imported.cohort, test_share, earlier), imported.findings)
    for patient in (erased := erased_among(imported.cohort.days.patient_ids, state))[::-1]:
        version = version.without(patient)
    if erased:
        left_out = Finding(f"Patients who were erased earlier are left out: {len(erased)}.")
        version = replace(version, found=[*version.found, left_out])
    if not np.any(~version.test[version.cohort.days.patient]):
        raise Refusal("No development patient has an entry, so there would be nothing to learn from.")
    return version


def _worse(old: View, new: Data) -> dict[int, Worse]:
    """The rules that are in use or waiting, and cost clearly more on the new data."""

    def share(figures: Figures) -> float:
        return figures.cost(old.costs) / (figures.baseline(old.costs) or 1)

    live = (
        r
        for r in old.state.rules.values()
        if old.state.status(r) in (review.ACCEPTED, review.PROPOSED, review.DISPUTED)
    )
    shares = {r.id: Worse(before=share(old.data.figures(r.text)), after=share(new.figures(r.text))) for r in live}
    return {rule: pair for rule, pair in shares.items() if pair.after > pair.before + _WORSE}
