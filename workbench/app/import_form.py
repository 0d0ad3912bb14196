"""The Data page's import: upload, say how to read the files, see before and after, and only then store."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diaries.errors import NeedsSetting, Refusal
from diaries.measures import column_key
from diaries.reading.files import Upload, sheet_names
from diaries.reading.guessing import first_look, side_tables_near
from diaries.reading.layout import FileLayout, Reading
from diaries.reading.sheet import Sheet
from rules.progress import Progress
from workbench.app import jobs, ui
from workbench.app.buttons import button
from workbench.app.data_change import ask_to_store
from workbench.app.form import Form
from workbench.app.held_files import uploaded
from workbench.app.mapping_form import WIDTH, entered_reading, show_layout, show_options
from workbench.app.session import study
from workbench.setting_words import LAYOUT, changed_in_words
from workbench.study.staging import Staged
from workbench.uploads import ROLES, Table, TableRole, by_role, on_screen
from workbench.wording import counted

Mapped = list[tuple[Table, FileLayout]]  # each with the layout that its fields began from
Staging = Callable[..., Staged]  # reads the files; it takes `progress`
_ONE_FILE_EACH: tuple[TableRole, ...] = ("diary", "visits", "patients")
_FORMATS = "CSV, TSV, Excel, Parquet, SPSS, Stata or SAS."
_remembered = partial(st.cache_resource, max_entries=20, scope="session", show_spinner="Reading the file")


@_remembered()
def _sheet(file_id: str, role: str, worksheet: str | None, encoding: str | None, _upload: Upload) -> Sheet:
    return first_look(_upload, role, worksheet, encoding)


@_remembered()
def _worksheets(file_id: str, _upload: Upload) -> list[str]:
    return sheet_names(_upload)


@_remembered()
def _likely_side_tables(key: str, _diary: Table) -> list[str]:
    return [found.name for found in side_tables_near(_diary.upload, _diary.sheet, [])]


class ImportForm:
    """Its fields and uploads are those of one data version, so a finished import leaves none behind."""

    def __init__(self, version: int, dated: bool) -> None:
        self._version, self._dated = version, dated
        self._form = Form(f"import after version {version}")
        self._afresh = not version or self._form.get("afresh", False)
        self._start = Reading() if version and self._afresh else study().settings().reading
        self._unreadable = False

    def show_diaries(self) -> None:
        ui.text(
            f"Give a diary and the visits, or FHIR resources. The others are optional. Tables may be {_FORMATS}",
            "quiet",
        )
        with st.container(horizontal=True):
            files = {role: uploaded(self._form, ROLES[role]) for role in _ONE_FILE_EACH}
            files["events"] = uploaded(self._form, "Side tables, such as blood counts", several=True)
            fhir = list(map(_upload, uploaded(self._form, "FHIR (JSON or NDJSON)", several=True)))
        mapped: Mapped = []
        taken = [role for role in _ONE_FILE_EACH if files[role]]
        for role, given in files.items():
            for file in given:
                mapped += self._show_file(role, file)
                if role == "diary" and mapped:
                    mapped += self._show_other_sheets(mapped[0][0], file, taken)
        if mapped or fhir or self._unreadable:
            self._show_end(partial(self._staging_diaries, mapped, fhir), mapped, dated=True, fhir=bool(fhir))

    def show_table(self) -> None:
        ui.text(f"One row for each case, with its outcome and no dates. It may be {_FORMATS}", "quiet")
        if not (files := uploaded(self._form, ROLES["table"])):
            return
        mapped = self._show_file("table", files[0])
        for table, _ in mapped:
            names = list(table.sheet.columns)
            with st.container(horizontal=True):
                self._form.choice("outcome", "Outcome: 1 or 0, yes or no", names, names[-1], width=245)
                self._form.choice(
                    "id", "Patient", [None, *names], None, lambda n: n or "Each row is its own", width=245
                )
        self._show_end(partial(self._staging_table, mapped), mapped, dated=False, fhir=False)

    def _show_file(self, role: TableRole, file: UploadedFile) -> Mapped:
        with st.container(border=True):
            try:
                worksheet, names = None, _worksheets(file.file_id, _upload(file))
                if len(names) > 1:
                    saved = getattr(self._start, "diary" if role == "table" else role)
                    wanted = (getattr(saved, "sheet", None) or "", role)
                    first = next((n for each in wanted for n in names if column_key(n) == column_key(each)), None)
                    worksheet = self._form.choice(f"{file.file_id} sheet", LAYOUT["sheet"], names, first, width=WIDTH)
                return [self._show_table(role, PurePath(file.name).stem, file, worksheet)]
            except Refusal as refusal:
                return self._cannot_read(refusal)

    def _show_other_sheets(self, diary: Table, file: UploadedFile, taken: list[TableRole]) -> Mapped:
        mapped: Mapped = []
        roles = {None: "Not used"} | {
            role: ROLES[role] for role in ("visits", "patients", "events") if role not in taken
        }
        for name in (name for name in _worksheets(file.file_id, diary.upload) if diary.worksheet not in (None, name)):
            saved = (role for role in ("visits", "patients") if getattr(self._start, role).sheet == name)
            guess: str | None = next(saved, column_key(name))
            if guess not in roles:
                guess = "events" if name in _likely_side_tables(diary.key, diary) else None
            with st.container(border=True):
                ui.heading(f"The sheet {name}")
                if role := self._form.choice(
                    f"{file.file_id} {name}", "Read as", roles, guess, roles.__getitem__, width=WIDTH
                ):
                    try:
                        mapped.append(self._show_table(role, name, file, name))
                    except Refusal as refusal:
                        self._cannot_read(refusal)
        return mapped

    def _show_table(
        self, role: TableRole, name: str, file: UploadedFile, worksheet: str | None
    ) -> tuple[Table, FileLayout]:
        upload, encoding = _upload(file), self._form.get("encoding", self._start.encoding or "").strip() or None
        changed_in_words(study().settings(), {"reading": {"encoding": encoding}})  # refuses an unknown one
        sheet = _sheet(file.file_id, role, worksheet, encoding, upload)
        table = Table(role, name, upload, worksheet, sheet, f"{file.file_id} {worksheet} {role} {self._afresh}")
        ui.heading(f"{ROLES[role]}, from {file.name}: {counted(len(sheet), 'row')}")
        ui.table(list(sheet.columns)[:40], [[cell[:16] for cell in row[:40]] for row in table.first_rows()])
        layout = table.starting_layout(None if self._afresh else self._start)
        show_layout(self._form, table, layout)
        return table, layout

    def _cannot_read(self, refusal: Refusal) -> Mapped:
        ui.notice("problem", str(on_screen(refusal) if isinstance(refusal, NeedsSetting) else refusal))
        self._unreadable = True
        return []

    def _show_end(self, staging: Callable[[], Staging], mapped: Mapped, dated: bool, fhir: bool) -> None:
        show_options(self._form, self._start, dated, fhir)
        if self._version:
            self._form.flag("afresh", "Forget the saved mapping, and guess anew")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if self._version and self._dated and dated:
                modes = {False: "Replace all data", True: "Add to the data"}
                self._form.choice("add", "These files", modes, False, modes.__getitem__, width=WIDTH)
            self._form.text("reason", "Reason", width=245)
            about = [table.key for table, _ in mapped]
            button(
                "Import", self._import, staging, about=about, role="release", type="primary", disabled=self._unreadable
            )

    def _import(self, staging: Callable[[], Staging]) -> None:
        stage, reason = staging(), self._form.get("reason", "")

        def work(progress: Progress) -> str:
            try:
                return ask_to_store(stage(progress=progress), reason, self._form.clear)
            except NeedsSetting as refusal:
                raise on_screen(refusal) from None

        jobs.start("The import", work)

    def _settings(self, mapped: Mapped) -> dict[str, Any]:
        settings = {"reading": entered_reading(self._form, self._start, mapped)}
        changed_in_words(study().settings(), settings)
        return settings

    def _staging_diaries(self, mapped: Mapped, fhir: list[Upload]) -> Staging:
        sources, add = by_role(table for table, _ in mapped), self._form.get("add", False)
        for role in () if fhir or add else ("diary", "visits"):
            if not sources[role]:
                raise Refusal(f"Upload a file under “{ROLES[role]}” too.")
        return partial(
            study().importing.stage_diary,
            **sources,
            settings=self._settings(mapped),
            fhir=fhir,
            add=add,
            replace_reading=True,
        )

    def _staging_table(self, mapped: Mapped) -> Staging:
        table, form = mapped[0][0], self._form
        return partial(
            study().importing.stage_table,
            table.upload,
            form["outcome"],
            form["id"],
            self._settings(mapped),
            replace_reading=True,
        )


def _upload(file: UploadedFile) -> Upload:
    return Upload(file.name, file.getvalue())
