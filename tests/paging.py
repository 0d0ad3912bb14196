"""Pages through Streamlit's AppTest, which needs no browser. Import `opened` to have the fixture."""

import sys
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

import workbench.app
from workbench.app.access import STUDY_VARIABLE

APP = Path(workbench.app.__file__).parent


@pytest.fixture
def opened(monkeypatch):
    # AppTest leaves its script there, and other tests' child processes would run it.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def open_page(study, page=None, name="second"):
        monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
        app = AppTest.from_file(APP / "main.py", default_timeout=120)
        app.session_state["name"] = name
        app.run()
        return app.switch_page(f"views/{page}.py").run() if page else app

    return open_page


def text(app):
    assert not app.exception, app.exception[0].stack_trace
    bodies = (element.proto.body for element in app.get("html"))
    return " ".join(body for body in bodies if not body.startswith(("<style", "<script")))


def labelled(elements, label):
    return next(element for element in elements if element.label == label)


def click(app, label):
    """Waits for any long work that the click starts, as a reviewer would."""
    labelled(app.button, label).click().run()
    if jobs := list(app.session_state["desk"].awaited):
        assert all(job.finished.wait(600) for job in jobs)
        app.run()
    return text(app)


def switch(app, option):
    next(each for each in app.segmented_control if option in each.options).set_value(option).run()
    return text(app)


def every_part(app, done=()):
    """Chooses each option of each switch, and of the switches that appear below it."""
    shown = text(app)
    if options := next((each.options for each in app.segmented_control if each.options not in done), None):
        for option in options:
            next(each for each in app.segmented_control if each.options == options).set_value(option).run()
            shown += every_part(app, (*done, options))
    return shown


def enter(app, **values):
    for label, value in values.items():
        fields = [*app.multiselect, *app.selectbox, *app.text_input]
        field = [each for each in fields if each.label == label.replace("_", " ")][-1]
        if field.type == "selectbox":
            option = next(option for option in field.options if option.startswith(value))
            field.select_index(field.options.index(option)).run()
        else:
            field.set_value(value).run()
    return text(app)
