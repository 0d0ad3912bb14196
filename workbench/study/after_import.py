"""What new data does to the decisions that were made on the old: to approvals, and to experts' labels of cases."""

from sessions.entries.cases import Case, CauseConfirmed, Correction
from sessions.log import Author
from sessions.state import State
from sessions.store import Writer
from workbench.study.core import Core
from workbench.study.deciding import record
from workbench.study.meanings import brought_back, change_with_files_since
from workbench.study.staging import moved
from workbench.study.view import View


def reopen_changed(core: Core, writer: Writer, view: View, author: Author) -> None:
    """End the approvals of each rule that the files have given another meaning since it was last decided on."""
    for rule in (rule for rule in view.state.rules.values() if rule.accepts):
        if why := change_with_files_since(core, view, rule.text, view.state.history[rule.id][-1].position):
            record(writer, view, author, "reopen", rule, rule.reopen(why))


def revive_approvals(core: Core, writer: Writer, view: View, author: Author) -> None:
    """Going back gives a rule its votes again, if it means what it did and nobody has looked at it meanwhile."""
    for rule in (rule for rule in view.state.rules.values() if rule.reopened and view.data.parsed(rule.text)):
        entry, earlier = view.state.standings(rule.id)[-2]
        restored = brought_back(core, view, rule, earlier, entry.position)
        if restored.accepts and restored.content == rule.content:
            record(writer, view, author, "undo", rule, restored)


def relabel(writer: Writer, author: Author, before: State, new_ids: dict[str, str | None], take_back: bool) -> None:
    """Experts' labels follow their patients: taken back under the old ids, then given under the new."""
    author = Author(author.who, "The import gives this patient another id")
    for kind, labels in ((Correction, before.corrections), (CauseConfirmed, before.causes)):
        affected = {case: label for case, label in labels.items() if case[0] in new_ids}
        for (patient, date), label in (affected if take_back else moved(affected, new_ids)).items():
            writer.append(author, kind(case=Case(patient=patient, date=date, label=None if take_back else label)))
