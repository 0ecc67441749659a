import pytest

from spreadsheets import name_text, no_formula, typed_text


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-x", "@x", "3-5", "1/2", "TRUE", "March 5", "'quoted", " =1"]
)
def test_typed_text_that_a_spreadsheet_would_change_gets_an_apostrophe(text):
    assert typed_text(text) == no_formula(typed_text(text)) == f"'{text}"


@pytest.mark.parametrize("text", ["", "I guessed; well", "Maybe the top 3", "True, I guessed", "é"])
def test_ordinary_text_is_left_alone(text):
    assert typed_text(text) == text


@pytest.mark.parametrize(
    ("text", "guarded"),
    [("a;=1+1;b", "a;'=1+1;b"), ('a;"=1"', 'a;\'"=1"'), ("a\t+1\n -2", "a\t'+1\n' -2")],
)
def test_no_other_separator_starts_a_formula(text, guarded):
    assert no_formula(text) == guarded


@pytest.mark.parametrize(
    "name", ["3-4", "1/2", "007", "1.10", "1e5", "10%", "SEPT2", "2-Mar", "9am"]
)
def test_a_name_that_would_become_a_date_or_another_number_gets_an_apostrophe(name):
    assert name_text(name) == f"'{name}"


@pytest.mark.parametrize(
    "name", ["3", "120", "3D printer", "0c7a.jpg", "12.png", "marmot", "grade 3"]
)
def test_other_names_are_left_alone(name):
    assert name_text(name) == name
