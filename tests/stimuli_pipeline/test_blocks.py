import pytest
from PIL import Image

from stimuli_pipeline.bundle import BLOCKS, OverlayBlock, unpack_bundle
from tests.bundles import make_advisers_bundle

TEXT = "🦊 not a bad beer"


@pytest.mark.parametrize(
    ("kind", "cell", "fields"),
    [
        ("pictures", "a.png | b c.png|", {"files": ["a.png", "b c.png"], "captions": []}),
        ("pictures", '{"cat": "a", "cat": "b"}', {"files": ["a", "b"], "captions": ["cat"] * 2}),
        ("bars", '{"b": 2, "a": -0.5}', {"bars": [("b", 2), ("a", -0.5)]}),
        ("highlights", "[]", {"parts": [(TEXT, 0)]}),
        ("highlights", "[[2, 5]]", {"parts": [("🦊 ", 0), ("not", 1), (" a bad beer", 0)]}),
        (
            "highlights",
            "[[8, 11, -4], [6, 16, 1]]",
            {"parts": [("🦊 not ", 0), ("a ", 0.25), ("bad", -1), (" beer", 0.25)]},
        ),
    ],
)
def test_a_block_is_read_from_a_cell(kind, cell, fields):
    assert fields.items() <= dict(BLOCKS[kind].from_cell(cell, TEXT)).items()


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("text", "a" * 5001),
        ("pictures", "|"),
        ("pictures", '{"a": 1}'),
        ("pictures", "a|" * 13),
        ("bars", '{"a": NaN}'),
        ("bars", '{"a": "much"}'),
        ("bars", "[1, 2]"),
        ("highlights", "[[0, 17]]"),
        ("highlights", "[[5, 2]]"),
        ("highlights", "[[-1, 2]]"),
        ("highlights", "[[0, 2, NaN]]"),
        ("highlights", "[0, 2]"),
    ],
    ids=lambda value: value[:20],
)
def test_a_cell_of_another_form_is_refused(kind, cell):
    with pytest.raises(ValueError):  # noqa: PT011
        BLOCKS[kind].from_cell(cell, TEXT)


def test_an_overlay_never_hides_the_whole_picture():
    block = OverlayBlock(files=["a.png"])
    assert block.to_store(Image.new("RGB", (2, 2), "red")).getpixel((0, 0)) == (255, 0, 0, 128)
    assert block.to_store(Image.new("RGBA", (2, 2), (9, 9, 9, 40))).getpixel((0, 0))[3] == 40


@pytest.mark.parametrize("item", [("picture", "fields"), ("text",), ("fields",)])
def test_every_kind_of_block_comes_back_from_a_bundle(tmp_path, item):
    made = make_advisers_bundle(tmp_path / "made", item, classes=6, options=3, count=4)
    copy = unpack_bundle(made.folder, tmp_path / "copy")
    assert copy.manifest == made.manifest
    assert [type(block) for block in copy.stimuli[0].blocks] == [BLOCKS[kind] for kind in item]
    for name, block in copy.stimuli[0].explanations_of("weak").items():
        assert type(block) is BLOCKS[copy.manifest.settings.explanations[name]]
