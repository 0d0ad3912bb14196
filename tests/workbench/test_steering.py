"""What users type to steer a round: reasons for a rejection, and the form of its rules."""

import pytest
from typer.testing import CliRunner

from diaries import Refusal
from rules.learning.feedback import STEERING, TOO_COMPLICATED, TOO_LATE, TOO_MANY_FALSE_ALARMS, objection_in
from workbench.cli.main import app

REASONS = {
    TOO_MANY_FALSE_ALARMS: [
        *("too many false alerts", "Too many  false-positives!", "false alarms", "Needs fewer false alarms"),
        *("Not too late, but far too many false alarms", "No. False alarms are not acceptable", "fires too often"),
    ],
    TOO_COMPLICATED: ["too complex", "Too long", "Too complicated. Also false alarms"],
    TOO_LATE: ["Few false alarms but too late", "takes too long to fire", "not early enough"],
    None: [
        *("not too late", "few false alarms", "It isn't too complex", "doesn't give too many false alarms", ""),
        *("The false alarms are fine", "no false positives, just a coincidence", "took too longitudinal a view"),
    ],
}


@pytest.mark.parametrize(("reason", "objection"), [(each, key) for key, typed in REASONS.items() for each in typed])
def test_a_reason_steers_in_the_words_that_reviewers_use(reason, objection):
    assert objection_in(reason) == objection


def test_reject_names_the_reasons_and_says_what_the_next_round_will_do(demo):
    def rejected(*arguments):
        return " ".join(CliRunner().invoke(app, ["reject", *arguments], catch_exceptions=False).stdout.split())

    assert all(objection_in(reason) == reason and reason in rejected("--help") for reason in STEERING)
    assert STEERING[TOO_COMPLICATED] in rejected(str(demo.path), "4", "--reason", "too complex")
    assert "next round" not in rejected(str(demo.path), "5", "--reason", "not too complex")


def test_a_form_is_taken_in_any_letter_case_and_another_word_is_refused_plainly(demo):
    demo.configure({"learning": {"form": "Score"}})
    assert demo.settings().learning.form == "score"
    with pytest.raises(Refusal, match=r"learning\.form: Input should be 'auto', 'conjunctions', 'score' or 'both'\.$"):
        demo.configure({"learning": {"form": "points"}})
