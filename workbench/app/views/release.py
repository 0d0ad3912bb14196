"""What would be signed, and the releases so far."""

from functools import partial

import streamlit as st

from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.form import Form
from workbench.app.session import go, study, tell
from workbench.app.settings_form import show_effects, tell_done
from workbench.plan_wording import duties_table
from workbench.study.release_changes import change_sentences
from workbench.study.releasing import Released
from workbench.study.signing import ToSign
from workbench.study.undoing import Restorable
from workbench.wording import action_words, counted, sentence_case

DOWNLOADS = {
    "Protocol (HTML)": ("html", "duckdb", ".html"),
    "Rule set (JSON)": ("json", "duckdb", ".json"),
    "DuckDB": ("sql", "duckdb", "-duckdb.sql"),
    "PostgreSQL": ("sql", "postgres", "-postgres.sql"),
    "Spark SQL": ("sql", "spark", "-spark.sql"),
}
RESTORABLE: dict[Restorable, str] = {
    "policy": "Its alert policy",
    "actions": "Its recipients and messages",
    "knowledge": "Its knowledge",
    "causes": "Its causes",
}
ALERTS = {"gained": "alerts gained", "lost": "alerts lost", "other_action": "alerts with another action"}


def ask_to_sign(found: ToSign) -> None:
    facts = [f"It holds {counted(len(found.rules), 'rule')}. {found.headline}", *found.changes, *found.cautions]
    facts.append("A release cannot be changed or withdrawn, only followed by another.")
    ask(f"Sign off release {(found.newest or 0) + 1}?", facts, "Sign off", sign, found.seen)


def sign(seen: int) -> None:
    made = study().release(seen, reason=view.get("reason", "")).release
    view.clear("reason", "release", "other")
    view.set("part", "Releases")
    tell("done", f"Release {made.release} is made. Download it here.")


def show_standing(found: ToSign) -> None:
    for obstacle in found.obstacles:
        ui.notice("problem", obstacle)
    for caution in found.cautions:
        ui.notice("caution", caution)
    if found.changes:
        ui.notice("caution", f"The approved set differs from release {found.newest}, the newest:")
        ui.bullets(found.changes)
    elif found.newest:
        ui.notice("done", f"Release {found.newest} holds exactly this.")


def show_workload(found: ToSign) -> None:
    ui.heading("Alerts a day")
    ui.table(*duties_table(found.burden))


def show_set(found: ToSign) -> None:
    if not found.rules and not found.changes:
        ui.notice("info", "No rule is approved yet, so there is nothing to release.")
        button("Review the rules", go, "review")
        return
    ui.text(f"{found.headline} That is on the development {'patients' if found.dated else 'rows'}.")
    show_standing(found)
    ui.heading("Rules")
    rows = []
    for r in study().rules(found.rules):
        rows.append([r["id"], r["words"], action_words(r["action"]), r["visits"], r["fp"], ", ".join(r["accepted_by"])])
        if milder := r["milder"]:
            more = ui.signed(milder["visits"]), ui.signed(milder["false_alarms"])
            rows.append(["", f"And from a total of {milder['cutoff']}.", action_words(milder["action"]), *more, ""])
    caught = "Visits it catches" if found.dated else "Positive rows it catches"
    ui.table(["Rule", "", "Action", caught, "False alarms", "Approved by"], rows)
    left, right = st.columns(2, gap="medium")
    with left:
        ui.heading("Alert policy")
        ui.bullets(found.policy)
    with right:
        if found.dated:
            show_workload(found)
    ui.heading("Actions")
    rows = [[action_words(name), sentence_case(each.recipient), each.message] for name, each in found.actions.items()]
    ui.table(["Action", "Goes to", "Message"], rows)
    if not found.obstacles and (found.changes or not found.newest):
        with st.container(horizontal=True, vertical_alignment="center"):
            button("Sign off and release", ask_to_sign, found, about=found.seen, role="release", type="primary")
            view.text("reason", "Reason", placeholder="Reason, for the log", label_visibility="collapsed", width=320)


def ask_to_restore(release: int) -> None:
    also = [part for part in RESTORABLE if view.get(part)]
    effects = study().undoing.rehearse_bringing_back(release, also)
    if not effects.entries:
        tell("info", f"That is already as it was in release {release}.")
        return

    def show() -> None:
        show_effects(effects)
        ui.text("Nothing is released until you sign it off.", "quiet")

    ask(f"Restore release {release}?", show, "Restore", restore, release, also, effects.seen)


def restore(release: int, also: list[Restorable], seen: int) -> None:
    effects = study().undoing.bring_back(release, also, seen, reason=f"As in release {release}")
    view.clear("part", *RESTORABLE)
    tell_done(f"Release {release} is restored. Sign it off to put it in service.", effects)


def show_comparison(old: int, new: int, dated: bool) -> None:
    found = study().compare_releases(old, new)
    ui.heading(f"From release {old} to release {new}")
    ui.bullets(change_sentences(found) or ["Rules, policy and actions are the same."])
    positive = "before a visit" if dated else "on positive rows"
    alerts = {"gained": found["gained"], "lost": found["lost"], "other_action": found["other_action"]}
    ui.tiles(
        *(
            (f"{len(each):,}", f"{ALERTS[key]}, {sum(alert['positive_day'] for alert in each):,} {positive}")
            for key, each in alerts.items()
        )
    )


def show_releases(releases: list[Released], dated: bool) -> None:
    names = {
        r["release"]: f"Release {r['release']}, {r['at'][:10]}, {counted(len(r['rules']), 'rule')}, by {r['who']}"
        for r in reversed(releases)
    }
    with st.container(horizontal=True):
        chosen = view.choice("release", "Release", names, words=names.__getitem__, width=420)
        others = [each for each in names if each != chosen]
        other = others and view.choice(
            "other", "Compare with", others, None, "Release {}".format, placeholder="", width=180
        )
    with st.container(horizontal=True):
        for label, (format_, dialect, ending) in DOWNLOADS.items():
            if format_ != "sql" or dated:
                content, name = partial(study().export, None, format_, dialect, chosen), f"release-{chosen}{ending}"
                st.download_button(label, content, name, key=name, icon=":material/download:", on_click="ignore")
    if other:
        show_comparison(min(other, chosen), max(other, chosen), dated)
    ui.heading(f"Go back to release {chosen}")
    ui.text("Its rules become the approved set again. Tick what else should come back.", "quiet")
    with st.container(horizontal=True):
        for part, label in RESTORABLE.items():
            if dated or part != "causes":
                view.flag(part, label)
    button("Restore this release", ask_to_restore, chosen, role="release", icon=":material/undo:")


view = Form("release view")
to_sign, made_so_far = study().releasing.to_sign(), study().releases()
ui.title("Release", "A release is what the early-warning service runs." if to_sign.dated else "")
if made_so_far and view.switch("part", ["The approved set", "Releases"]) == "Releases":
    if to_sign.changes:
        ui.notice("caution", f"The approved set differs from release {to_sign.newest}, the newest.")
    show_releases(made_so_far, to_sign.dated)
else:
    show_set(to_sign)
