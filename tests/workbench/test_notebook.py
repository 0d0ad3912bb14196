"""Results show as tables and charts in a notebook, and stay plain data for programs."""

import json

import pandas as pd

from workbench import Study


def test_results_are_tables_with_charts_and_text_stays_text(demo):
    demo.add('note has "script"', reason="<script>alert(1)</script>")
    miss = next(miss for miss in demo.misses() if miss["signs"])
    for charted in (demo.rules(), demo.rounds(), demo.quality(), demo.causes(miss["patient"], miss["date"])):
        assert "<svg" in charted._repr_html_() and "<table" in charted._repr_html_()
    page = demo.log()._repr_html_()
    assert "&lt;script&gt;" in page and "<script" not in page


def test_a_figure_stands_with_its_interval_in_one_cell(demo):
    page = demo.evaluate(ratios=[10])._repr_html_()
    assert " to " in page and ">low<" not in page


def test_protocols_and_their_comparison_are_tables(demo):
    demo.protocols.add("Ours", ["symptom_fever >= 40"])
    for result in (demo.protocols.listed(), demo.protocols.compare("Ours")):
        assert "<table" in result._repr_html_() and "Ours" in result._repr_html_()


def test_results_are_still_lists_and_dicts(demo):
    ranked = demo.rules()
    assert json.loads(json.dumps(ranked)) == ranked == demo.ranking.rules()
    assert list(pd.DataFrame(ranked)["id"]) == [rule["id"] for rule in ranked]


def test_help_describes_every_call_of_a_study():
    calls = {name: call for name, call in vars(Study).items() if callable(call) and not name.startswith("_")}
    assert "accept" in calls and [name for name, call in calls.items() if not call.__doc__] == []
