"""New data, read and compared with the study's own but not yet stored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from diaries.errors import Refusal
from diaries.findings import Finding
from diaries.ids import match_ids
from diaries.reading.outcomes import Imported
from sessions import erased, identity
from sessions.holdout import earlier_sides, test_patients
from sessions.settings import Settings
from sessions.state import Case, State
from sessions.versions import Version
from workbench.study.configuring import check_settings
from workbench.study.import_check import Comparison, compared, only_strangers
from workbench.study.view import Data, View


@dataclass(frozen=True)
class Origin:
    """How a data version came about."""

    shape: Literal["wide", "long", "table"]
    patient_column: str | None = None
    simulated: bool = False
    added: bool = False
    restores: int | None = None


@dataclass(frozen=True, eq=False)
class Staged:
    """Look at `comparison`, then give this to `Study.importing.commit`, or drop it."""

    comparison: Comparison
    data: Data
    settings: Settings
    origin: Origin
    new_ids: dict[str, str | None]  # for the cases whose patient's id would now lead to nobody, or to another
    based_on: State

    def still_fits(self, state: State) -> bool:
        def basis(of: State) -> object:
            return of.data, of.setting_values, len(of.erasures), of.corrections, of.causes

        return basis(state) == basis(self.based_on)


def admitted(imported: Imported, state: State, earlier: Iterable[Version], test_share: float) -> Version:
    """Without the patients who were erased, and with every other on their side of the test split."""
    days = imported.cohort.days
    known, test = earlier_sides(days, earlier)
    gone = erased.erased_ids([*days.patient_ids, *imported.strangers], set(days.patient_ids[known]), state)
    gone |= erased.erased_rows(days, ~known, state)
    test = test_patients(imported.cohort, test_share, known, test)
    version = Version(imported.record, test, imported.findings, imported.strangers)
    if gone:
        version = version.without(gone)
        note = Finding(f"Patients who were erased earlier are left out: {len(gone):,}.")
        version = replace(version, found=[*version.found, note])
    if not np.any(~version.test[version.record.moments.patient]):
        raise Refusal("No development patient has an entry, so there would be nothing to learn from.")
    return version


def staged(version: Version, settings: Settings, origin: Origin, state: State, old: View | None) -> Staged:
    days = version.cohort.days
    check_settings(state.settings, settings, days.catalogue)
    now_called: dict[str, str] = {}
    if old:
        before = old.data.version.cohort.days
        places = identity.recognised(days, before)
        now_called = dict(zip(before.patient_ids[places[places >= 0]], days.patient_ids[places >= 0], strict=True))
    new_ids = _new_ids([*state.corrections, *state.causes], now_called, old, version) if old else {}
    data = Data(version, settings.horizon, settings.knowledge, moved(state.corrections, new_ids))
    comparison = compared(old, data, settings.knowledge, now_called, version.findings)
    if old and origin.added:
        comparison["concerns"] += only_strangers(old.data, data, now_called)
    if origin.restores is None and erased.may_hide_erased(days, state):
        comparison["concerns"].append(
            "A row was erased earlier, and this table has neither ids nor all the columns that it is known by. "
            "Make sure that it is not among these rows."
        )
    return Staged(comparison, data, settings, origin, new_ids, state)


def moved(labels: dict[Case, str], new_ids: dict[str, str | None]) -> dict[Case, str]:
    """Experts' labels under their patients' new ids."""
    renamed = ((new_ids.get(patient, patient), date, label) for (patient, date), label in labels.items())
    return {(patient, date): label for patient, date, label in renamed if patient}


def _new_ids(cases: list[Case], now_called: dict[str, str], old: View, new: Version) -> dict[str, str | None]:
    named = sorted({patient for patient, _ in cases})

    def found_in(version: Version) -> list[str | None]:
        ids = version.record.patient_ids
        return [ids[place] if place >= 0 else None for place in match_ids(named, ids)]

    new_ids = {}
    for patient, was, would_find in zip(named, found_in(old.data.version), found_in(new), strict=True):
        if was and now_called.get(was) != would_find:
            new_ids[patient] = now_called.get(was)
    return new_ids
