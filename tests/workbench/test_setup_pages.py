"""The Data, Knowledge, Settings, Causes, History and Release pages."""

from sessions import Store
from tests.paging import click, labelled, opened, text
from workbench import Study

__all__ = ["opened"]


def test_a_study_without_data_offers_the_upload(opened, tmp_path):
    app = opened(Store(tmp_path / "empty.db", create=True))
    assert "no data yet" in text(app) and len(app.file_uploader) == 3


def test_an_uploaded_table_is_imported_and_a_rule_that_always_fires_is_marked(opened, tmp_path):
    app = opened(store := Store(tmp_path / "empty.db", create=True))
    app.segmented_control[0].set_value("Import a table with an outcome").run()
    rows = "".join(f"{row % 7};{'yes' if row % 3 else 'no'}\n" for row in range(90))
    app.file_uploader[0].set_value(("table.csv", f"pain;admitted\n{rows}".encode(), "text/csv")).run()
    assert "The data is imported" in click(app, "Import")
    study = Study(store.path)
    study.learn()
    assert study.overview()["positive_days"] == 60
    assert "fires almost always" in text(opened(study))
    assert study.evaluate(ratios=[10])["learner"]["figures"]["lead_days"]["value"] is None


def test_a_release_is_refused_if_the_set_changed_under_the_page(opened, demo):
    app = opened(demo, "release")
    demo.add("wellbeing < 10")
    assert "Check the set again" in click(app, "Sign off and release")
    click(app, "Sign off and release")
    assert [release["who"] for release in demo.releases()] == ["second"]
    assert len(app.get("download_button")) == 5


def test_a_new_cost_is_saved_and_unchanged_forms_change_nothing(opened, demo):
    before = demo.settings()
    for page, parts in (
        ("settings", [None]),
        ("causes", [None]),
        ("knowledge", ["Names, ranges and bands", "Groups and formulas", "What to learn from"]),
    ):
        app = opened(demo, page)
        for part in parts:
            if part:
                app.segmented_control(key="knowledge_part").set_value(part).run()
            assert "notice problem" not in click(app, "Save")
    assert demo.settings() == before
    app = opened(demo, "settings")
    labelled(app.number_input, "Cost of a missed day").set_value(25)
    click(app, "Save")
    assert demo.settings().costs.miss == 25


def test_history_shows_a_difference_and_reverts(opened, demo):
    demo.edit(1, "symptom_fever >= 70")
    app = opened(demo, "history")
    assert "<del>80</del> <ins>70</ins>" in text(app)
    click(app, "Revert to this version")
    assert demo.rule(1)["rule"] == "symptom_fever >= 80"
