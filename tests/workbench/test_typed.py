import pytest
from hypothesis import given
from hypothesis import strategies as some

from diaries import Refusal
from workbench import typed


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("42,5", 42.5),
        (" 42.5 ", 42.5),
        ("0,125", 0.125),
        ("1.125", 1.125),
        (",5", 0.5),
        ("\N{MINUS SIGN}3", -3),
        ("1 042,5", 1042.5),
        ("1,042.5", 1042.5),
        ("1.042,5", 1042.5),
        ("1,000,000", 1e6),
    ],
)
def test_numbers(text, value):
    assert typed.number(text) == value


@pytest.mark.parametrize("text", ["", "1,000", "nan", "inf", "1e999", "4 2", "1,2,3", "ten"])
def test_what_is_no_number_or_could_be_two_is_refused(text):
    with pytest.raises(Refusal):
        typed.number(text)


@pytest.mark.parametrize(
    "text",
    [
        "normal 34, raised 37.5",
        "normal 34; raised 37,5;",
        "normal 34,raised 37,5",
        "normal: 34, raised = 37.5",
        "normal from 34\nraised ≥37.5",
        "normal 34 raised 37,5",
        "normal 34-37.4, raised 37.5+",
        "normal 34 to 37.4, raised 37.5 to 43",
    ],
)
def test_bands(text):
    assert typed.bands(text) == {"normal": 34, "raised": 37.5}


def test_a_band_may_have_a_number_in_its_name():
    assert typed.bands("grade 1 10, grade 2 40") == {"grade 1": 10, "grade 2": 40}


@pytest.mark.parametrize("text", ["mild", "34, 37", "mild 1, Mild 4", "normal < 37", "low below 3", "a 1 b 2-3"])
def test_unclear_bands_are_refused(text):
    with pytest.raises(Refusal):
        typed.bands(text)


@pytest.mark.parametrize("text", ["34,5 to 43", "34.5-43", "34,5 \N{EN DASH} 43", "[34.5, 43]", "34,5; 43"])
def test_ranges(text):
    assert typed.span(text) == [34.5, 43]


def test_lists():
    assert typed.items("tired, dizzy ,") == ["tired", "dizzy"]
    assert typed.items(typed.items_text(["Yes, a lot"])) == ["Yes, a lot"]
    assert typed.codes("999, UNK, -1") == [999, "UNK", -1]
    assert typed.codes("99,9; UNK") == [99.9, "UNK"]
    with pytest.raises(Refusal, match="two ways"):
        typed.codes("99,9")


@given(*[some.floats(allow_nan=False, allow_infinity=False)] * 2)
def test_what_is_shown_reads_back(low, high):
    assert typed.span(typed.span_text([low, high])) == [low, high]
    assert typed.bands(typed.bands_text({"low": low, "very high": high})) == {"low": low, "very high": high}
    assert typed.codes(typed.items_text([low, "UNK"])) == [low, "UNK"]
