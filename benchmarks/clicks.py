"""How long the server takes over a click on the review pages: python -m benchmarks.clicks [STUDY.db]

Without a study it uses the demo. A study is copied first, and needs a rule that waits for review. Each click is made
once, after the warm-up that the app does when it starts. The browser's drawing is not counted.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from streamlit.testing.v1 import AppTest

import workbench.app
from workbench.app.access import STUDY_VARIABLE
from workbench.app.session import warm_up
from workbench.demo.build import demo_study


def click_times(study: Path) -> dict[str, float]:
    """Seconds of CPU, by what was clicked. It records decisions in the study."""
    os.environ[STUDY_VARIABLE] = str(study.absolute())
    warm_up()
    app = AppTest.from_file(Path(workbench.app.__file__).with_name("main.py"), default_timeout=600)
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
        return next(each for each in app.button if each.label == label).click()

    for page in ("errors", "rounds", "editor", "review"):
        click(page, app.switch_page(f"views/{page}.py"))
        every_part(page)
    click("a decision", button("Accept"))
    click("its undo", button("Undo"))
    click("opening the editor", button("Edit"))
    app.switch_page("views/editor.py").run()
    click("an edit's preview", button(r"\+"))
    every_part("editor with a rule")
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.db"
        if sys.argv[1:]:
            shutil.copy(sys.argv[1], path)
        else:
            demo_study(path)
        times = click_times(path)
    slowest = sorted(times, key=times.__getitem__, reverse=True)[:6]
    for name in dict.fromkeys(["a decision", "an edit's preview", *slowest]):
        print(f"{times[name]:5.2f} s  {name}")
    print(f"{statistics.median(times.values()):5.2f} s  the median of {len(times)} clicks")


if __name__ == "__main__":
    main()
