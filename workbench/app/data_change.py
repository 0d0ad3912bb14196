"""New data, or an earlier version of it: before and after are shown, and it is stored only if the reviewer agrees."""

from collections.abc import Callable
from functools import partial

from diaries.reading.sheet import some
from workbench.app import ui
from workbench.app.buttons import ask
from workbench.app.form import Form
from workbench.app.session import study, tell
from workbench.setting_words import differences
from workbench.study.import_check import Counts
from workbench.study.staging import Staged

VIEW = "data view"
PROPOSALS = "Proposals"
_MOST_NAMES = 20


def ask_to_store(staged: Staged, reason: str, stored: Callable[[], object], going_back: bool = False) -> str:
    """A study's first data is stored at once, if there is nothing to say about it. Gives the words for a notice."""
    found, store = staged.comparison, partial(_store, staged, reason, stored)
    verb = "Go back" if going_back else "Import"
    if found["concerns"]:
        ask("This looks like a mistake", partial(_show_comparison, staged), f"{verb} all the same", store)
    elif found["before"] or found["findings"]:
        ask(f"{verb}?", partial(_show_comparison, staged), f"{verb} now", store)
    else:
        return store()
    return "The files are read. Nothing is stored until whoever imports them agrees."


def ask_to_go_back(version: int) -> None:
    ask_to_store(study().importing.stage_version(version), "", lambda: None, going_back=True)


def _store(staged: Staged, reason: str, stored: Callable[[], object]) -> str:
    overview = study().importing.commit(staged, confirm=True, reason=reason)
    stored()
    view, words = Form(VIEW), f"The data is imported, as version {overview['version']}."
    view.clear()
    if staged.comparison["before"]:
        tell("done", words, undo=partial(ask_to_go_back, overview["version"] - 1))
        return words
    if study().configuring.proposals():
        view.set("part", PROPOSALS)
    tell("done", words)
    return words


def _show_comparison(staged: Staged) -> None:
    found = staged.comparison
    for concern in found["concerns"]:
        ui.notice("problem", concern)
    origin = staged.origin
    if found["concerns"] and found["before"] and not (origin.added or origin.restores or origin.shape == "table"):
        ui.text("To keep the study's data, cancel, and choose “Add to the data” under “These files”.")
    for rule in (rule for rule in found["rules"] if rule["fresh_look"]):
        ui.notice("caution", f"Rule {rule['id']} loses its approvals and needs a fresh look. {rule['fresh_look']}")
    after = _figures(found["after"])
    before = _figures(found["before"]) if found["before"] else {}
    ui.table(["", "Now", "After"], [[name, before.get(name, ""), after.get(name, "")] for name in before | after])
    if rules := [[rule["id"], rule["words"], rule["visits_before"], rule["visits_after"]] for rule in found["rules"]]:
        ui.table(["Rule", "", "Catches now", "After"], rules)
    columns = {"Columns that go": found["columns_lost"], "New columns": found["columns_new"]}
    remarks = [f"{what}: {some(names, _MOST_NAMES)}." for what, names in columns.items() if names]
    remarks += map(str, differences(study().settings().values, staged.settings.values))
    ui.bullets([*remarks, *found["findings"]])


def _figures(counts: Counts) -> dict[str, str]:
    if not counts["first_day"]:
        return {"Rows": f"{counts['days']:,}", "Positive rows": f"{counts['positive_days']:,}"}
    return {
        "Patients": f"{counts['patients']:,}",
        "Diary days": f"{counts['days']:,}",
        "Visits": f"{counts['visits']:,}",
        "First day": counts["first_day"],
        "Last day": counts["last_day"] or "",
    }
