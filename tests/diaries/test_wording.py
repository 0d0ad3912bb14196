import pandas as pd
import pytest

from diaries.wording import Found, Wording


@pytest.fixture(scope="module")
def notes():
    written = ["No fever today. Slept well!", "High fever", "High fever", "Tired. Fever; fevr again", None, ""]
    written += ["feverish", "high temperature today", "no temperature", "never better", "hayfever"]
    return Wording(pd.Categorical(written))


def test_phrases_show_the_word_before_but_not_across_a_sentence(notes):
    assert notes.phrases("Fever") == [Found("high fever", 2), Found("fever", 1), Found("no fever", 1)]
    assert Found("feverish", 1) in notes.phrases("fever*")
    assert Found("hayfever", 1) in notes.phrases("*fever")
    assert notes.phrases("today slept") == notes.phrases("absent") == notes.phrases("...") == []


@pytest.mark.parametrize(
    ("note", "phrase"),
    [
        ("I don\u2019t have a fever", "don't have a fever"),
        ("Haven't had a high fever", "haven't had a high fever"),
        ("I have a fever", "fever"),
        ("I had fever", "fever"),
        ("The fever has gone now", "fever has gone"),
        ("Fever: none", "fever none"),
        ("Fever, not eating", "fever"),
        ("No pain. Fever", "fever"),
        ("No sleep last night and then a high fever", "high fever"),
    ],
)
def test_a_phrase_reaches_its_negation_and_starts_with_no_filler(note, phrase):
    assert Wording(pd.Categorical([note])).phrases("fever") == [Found(phrase, 1)]


def test_sentences_are_given_as_written(notes):
    assert notes.sentences("fever") == [Found("High fever", 2), Found("Fever;", 1), Found("No fever today.", 1)]
    assert notes.sentences("absent") == []


def test_related_words_are_other_spellings_and_endings_and_not_words_in_like_company(notes):
    assert [found.text for found in notes.related("fever")] == ["fevr", "feverish"]
    assert "feverish" not in [found.text for found in notes.related("fever*")]


def test_a_column_without_text_has_nothing_to_show():
    empty = Wording(pd.Categorical([None, None], categories=pd.Index([], dtype="str")))
    assert empty.phrases("fever") == empty.sentences("fever") == empty.related("fever") == []
