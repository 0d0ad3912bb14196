"""How long a click takes: on the server for every part of every page, and in Chromium for the common ones.

Both record decisions in the study, which needs a rule that waits for review and an approved point score.
"""

import logging
import os
import shutil
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, sync_playwright
from streamlit.testing.v1 import AppTest

from tests.browsing import DESKTOP, choose, found, serving, settled, type_over
from tests.paging import APP, labelled
from workbench import Study
from workbench.app.access import STUDY_VARIABLE
from workbench.app.navigation import offered
from workbench.app.session import shared_study, warm_up
from workbench.collector import collect_in_short_pauses

ROUNDS = 3
# From the next press to the frame that shows the page's last change. The shield against double clicks is not seen.
STOPWATCH = """() => {
  const running = () => document.querySelector(".stApp").dataset.testScriptState !== "notRunning";
  const seen = (change) => ![...change.addedNodes, ...change.removedNodes].some((node) => node.className === "shield");
  let pressed, drawn, ran;
  addEventListener("pointerdown", (event) => (pressed = event.timeStamp), { capture: true, once: true });
  const watch = new MutationObserver((changes) => {
    ran ||= running();
    if (changes.some(seen)) requestAnimationFrame(() => setTimeout(() => (drawn = performance.now())));
  });
  const attributeFilter = ["data-test-script-state"];
  watch.observe(document.body, { subtree: true, childList: true, characterData: true, attributeFilter });
  window.taken = () => {
    if (!ran || running() || !(performance.now() - drawn > 300)) return false;
    watch.disconnect();
    return (drawn - pressed) / 1000;
  };
}"""


def server_times(path: Path) -> tuple[float, dict[str, float]]:
    """Seconds of CPU for the warm-up with which the app starts, and then by what was clicked, each thing once."""
    os.environ[STUDY_VARIABLE] = str(path)
    collect_in_short_pauses()
    start = time.process_time()
    warm_up()
    warming = time.process_time() - start
    shared_study().plan()  # or the Plan page would learn beside the clicks that are timed
    logging.disable(logging.WARNING)  # that no browser is there
    app = AppTest.from_file(APP / "main.py", default_timeout=600)
    app.session_state["name"] = "benchmark"
    app.run()
    times = {}

    def click(name: str, widget: Any) -> None:
        start = time.process_time()
        widget.run()
        times[name] = time.process_time() - start
        assert not app.exception, app.exception

    def every_part(path: str, done: tuple[list[str], ...] = ()) -> None:
        if options := next((each.options for each in app.segmented_control if each.options not in done), None):
            for option in options:
                switch = next(each for each in app.segmented_control if each.options == options)
                click(f"{path}, {option}", switch.set_value(option))
                every_part(f"{path}, {option}", (*done, options))
            next(each for each in app.segmented_control if each.options == options).set_value(options[0]).run()

    def button(label: str) -> Any:
        return labelled(app.button, label).click()

    def edit(what: str) -> None:
        click(f"opening {what} in the editor", button("Edit"))
        app.switch_page("views/editor.py").run()
        click(f"{what}'s preview", button(r"\+"))
        every_part(f"editor with {what}")
        app.switch_page("views/review.py").run()

    for page in reversed(offered(has_data=True, dated=True)):
        click(page.name, app.switch_page(f"views/{page.name}.py"))
        every_part(page.name)
    click("a decision", button("Accept"))
    click("its undo", button("Undo"))
    edit("an edit")
    click("the approved rules", labelled(app.selectbox, "Show").set_value("Approved"))
    click("a score's card", button(f"Open rule {_score_in(Study(path))}"))
    edit("a score")
    shared_study().plan()
    app.switch_page("views/plan.py").run()
    labelled(app.text_input, "All alerts, per 100 patient-days").set_value("15").run()
    click("a change of budget", button("Save the budget"))
    return warming, times


def browser_times(study: Study) -> dict[str, float]:
    """Seconds from the press to the settled page: the median of a few rounds of the same clicks."""
    times = defaultdict(list)
    with serving(study) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(**DESKTOP)
        page.set_default_timeout(120_000)
        page.goto(address)
        page.get_by_label("Your name").fill("benchmark")
        page.keyboard.press("Enter")
        plus = page.get_by_role("button", name="+", exact=True).first

        def click(name: str, target: str | Locator) -> None:
            page.locator(".shield").first.wait_for(state="detached")
            target = found(page, target) if isinstance(target, str) else target
            target.hover()
            page.evaluate(STOPWATCH)
            target.click()
            times[name].append(page.wait_for_function("taken()", polling=100).json_value())

        found(page, "Plan>").click()
        found(page, "Show the rules for").wait_for()  # which waits for the end of the warm-up
        found(page, "Review>").click()
        settled(page)
        for _ in range(ROUNDS):
            click("accepting a rule", "Accept")
            click("undoing that", "Undo")
            click("a caught visit's timeline", "Caught visits")
            click("a rule's conditions", "Conditions")
            click("opening the editor", "Edit")
            click("an edit's preview", plus)
            click("the page of misses", "Misses, false alarms>")
            click("the Plan page", "Plan>")
            click("the Live page", "Live>")
            click("the Review page", "Review>")
        choose(page, "Show", "Approved")
        page.get_by_role("button", name=f"Open rule {_score_in(study)}", exact=True).click()
        settled(page)
        found(page, "Edit").click()
        plus.wait_for()
        settled(page)
        for _ in range(ROUNDS):
            click("a score's preview", plus)
        found(page, "Plan>").click()
        found(page, "Show the rules for").wait_for()
        for budget in range(15, 15 + ROUNDS):
            type_over(page, "All alerts, per 100 patient-days", f"{budget}\n")
            settled(page)
            click("a change of budget", "Save the budget")
        browser.close()
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def _score_in(study: Study) -> int:
    return next(rule["id"] for rule in study.rules() if rule["origin"] == "expert" and rule["rule"].startswith("score"))
