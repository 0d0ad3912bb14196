"""How long the server takes over a click on each set-up page: python -m benchmarks.setup_pages [STUDY.db]

Without a study it uses the demo. A study is copied first. The browser's drawing is not counted.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from streamlit.testing.v1 import AppTest

import workbench.app
from workbench import Study
from workbench.app.access import STUDY_VARIABLE
from workbench.demo.build import demo_study

PAGES = ("data", "knowledge", "causes", "settings", "history", "release")


def report(name: str, do: Callable[[], object]) -> None:
    times = []
    for _ in range(6):
        start = time.process_time()
        do()
        times.append(time.process_time() - start)
    print(f"{name:45} first {times[0]:5.2f} s, then {statistics.median(times[1:]):5.2f} s of CPU")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.db"
        study = Study(shutil.copy(sys.argv[1], path)) if sys.argv[1:] else demo_study(path)
        study.release(reviewer="benchmark")
        os.environ[STUDY_VARIABLE] = str(path)
        app = AppTest.from_file(Path(workbench.app.__file__).with_name("main.py"), default_timeout=600).run()
        for page in PAGES:
            report(page, app.switch_page(f"views/{page}.py").run)
            for part in app.segmented_control[0].options[1:] if app.segmented_control else ():
                app.segmented_control[0].set_value(part)
                report(f"{page}: {part}", app.run)
        change = {"knowledge": {"formulas": {"benchmark": "calendar_year"}}}
        report("rehearsing a change of knowledge", partial(study.configuring.rehearse, change, reviewer="benchmark"))


if __name__ == "__main__":
    main()
