import pytest

from stimuli_pipeline.datasets.classes import named_classes
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes

NAMES = ["sad", "3 wheeler", "angry, very"]


def read(tmp_path, text, labels=()):
    (tmp_path / "classes.txt").write_text(text)
    return read_class_names(tmp_path / "classes.txt", Notes(), labels)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("header", "line"),
    [
        *(("", "{i}" + mark + "{name}") for mark in (" ", ": ", ",", "\t", ". ", " - ", "=")),
        *(("", "{name}" + mark + "{i}") for mark in (",", "\t", ";", ": ", " ")),
        ("", '"{i:02}","{name}"'),
        ("", " {i}: '{name}',"),
        ("names:", "  {i}: {name}"),
        ("My classes\n\nid;name", "{i};{name}"),
        ('"id","name"', '"{i}","{name}"'),
        ("id name", "{i} {name}"),
        ("id,emotion", '{i},"{name}"'),
        ("class_name,class_id", '"{name}",{i}'),
        ("count;Label;Name;colour", "50;{i};{name};red"),
        (",name", '{i},"{name}"'),
    ],
)
def test_indices_set_the_order_and_leave_the_names(tmp_path, header, line, first):
    lines = [line.format(i=NAMES.index(name) + first, name=name) for name in sorted(NAMES)]
    assert read(tmp_path, "\n".join([header, *lines])) == NAMES


@pytest.mark.parametrize(
    "names",
    [
        ["1 euro", "2 euro"],
        ["1 star", "2 stars"],
        ["grade 0", "grade 1", "grade 2"],
        ["class 0", "class 1"],
        ["10 speed bike", "4 wheeler"],
        ["0 normal", "other"],
        ["1", "0"],
        ["0-9 years", "1-2 months"],
        ["16:9", "4:3"],
        ["1,4-dioxane", "2,4-D", "1,3-butadiene"],
    ],
)
def test_names_with_a_number_of_their_own_are_kept(tmp_path, names):
    assert read(tmp_path, "\n".join(names)) == names


def test_the_photos_labels_or_quotes_keep_a_number_in_its_name(tmp_path):
    names = ["1 way street", "2 door car"]
    assert read(tmp_path, "\n".join(names), ["2_door_car"]) == names
    assert read(tmp_path, '"1 way street"\n"2 door car"') == names
    assert read(tmp_path, '"Boeing, 747"\n"Airbus, 380"') == ["Boeing, 747", "Airbus, 380"]


@pytest.mark.parametrize("text", ["0,a\n1,b\n3,c", "a\t0\nb\t0", "0: a\n1: b\nc", "0,a\n1,a"])
def test_indices_with_a_gap_or_a_repeat_are_refused(tmp_path, text):
    with pytest.raises(PipelineError, match="not different names numbered 0 to"):
        read(tmp_path, text)


@pytest.mark.parametrize(("labels", "label"), [("012", 1), ("123", 0), ("12", 1)])
def test_labels_count_from_1_only_if_they_run_up_to_the_number_of_classes(labels, label):
    assert named_classes("abc", None, labels).choices("1") == [label]
