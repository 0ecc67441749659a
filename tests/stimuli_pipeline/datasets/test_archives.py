import shutil
import subprocess

import pytest

from spreadsheets import SheetError
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.unpack_parquet import write_photos
from stimuli_pipeline.errors import PipelineError
from tests.stimuli_pipeline.lab import offered

CLASSES = Classes(["oval", "train"])


def pack(tmp_path, name, kind, files):
    for file in files:
        (path := tmp_path / "loose" / name / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    shutil.make_archive(tmp_path / "my photos" / name, kind, tmp_path / "loose" / name)


def follow_the_remedy(tmp_path):
    with pytest.raises(PipelineError) as refusal:
        open_dataset(tmp_path / "my photos", CLASSES)
    advice, command = str(refusal.value).split("\n\n")
    subprocess.run(command, shell=True, check=True)
    photos = open_dataset(offered(advice, "--images")[1], CLASSES)
    return advice, [(photo.path.read_text(), photo.label) for photo in photos]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_the_labels_beside_an_archive_are_taken_along(tmp_path, kind):
    pack(tmp_path, "part", kind, ["a.png", "b.png"])
    (tmp_path / "my photos" / "labels.csv").write_text("file,label\na.png,1\nb.png,0\n")
    assert follow_the_remedy(tmp_path)[1] == [("part", 1), ("part", 0)]


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_archives_overwrite_neither_each_other_nor_an_earlier_dataset(tmp_path, kind):
    (tmp_path / "unpacked" / "oval").mkdir(parents=True)
    (tmp_path / "unpacked" / "oval" / "earlier.png").touch()
    for name in CLASSES.names:
        pack(tmp_path, name, kind, ["1.png"])
    assert follow_the_remedy(tmp_path)[1] == [("oval", 0), ("train", 1)]


def test_an_archive_may_hold_one_folder_with_the_photos_and_their_labels(tmp_path):
    (folder := tmp_path / "loose" / "part" / "scans").mkdir(parents=True)
    (folder / "labels.csv").write_text("file,label\na.png,1\n")
    pack(tmp_path, "part", "zip", ["scans/a.png"])
    assert follow_the_remedy(tmp_path)[1] == [("part", 1)]


def test_other_splits_stay_packed_and_are_named(tmp_path):
    for split in ("train", "val", "test"):
        pack(tmp_path, f"{split}-0000", "tar", ["oval/1.png"])
    advice, photos = follow_the_remedy(tmp_path)
    assert photos == [("val-0000", 0)]
    assert "train-0000.tar" in advice


@pytest.mark.parametrize("column", ["label", "labels"])
@pytest.mark.parametrize("path", ["patient{}/view.png", "view.png", "../../{}.png", ""])
def test_every_parquet_row_keeps_its_photo_label_and_group(tmp_path, column, path):
    rows = [
        {"image": {"bytes": bytes([n]), "path": path.format(n)}, column: n % 2, "patient_id": n}
        for n in range(6)
    ]
    write_photos(rows, out := tmp_path / "out")
    found = [(p.path.read_bytes()[0], p.label, p.group) for p in open_dataset(out, CLASSES)]
    assert sorted(found) == [(n, n % 2, str(n)) for n in range(6)]
    assert list(tmp_path.iterdir()) == [out]


def test_a_parquet_file_s_other_label_column_is_offered(tmp_path):
    write_photos([{"img": b"photo", "dx": "oval"}], tmp_path)
    with pytest.raises(SheetError, match="--columns label=dx"):
        open_dataset(tmp_path, CLASSES)
