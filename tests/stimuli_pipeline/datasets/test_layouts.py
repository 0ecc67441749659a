import shutil

import numpy as np
import pytest
from scipy.io import savemat

from spreadsheets import SheetError
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes


def folder_with(tmp_path, *names, labels=None):
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    if labels is not None:
        (tmp_path / "labels.csv").write_bytes(
            labels.encode() if isinstance(labels, str) else labels
        )
    return tmp_path


def listing(folder):
    return {photo.name: photo.label for photo in open_dataset(folder)}


@pytest.mark.parametrize(
    "labels",
    [
        "file,label\na.jpg,n02099601\nb.jpg,n01440764\n",
        "\ufeffFile;Label\r\na.jpg;N02099601\r\n;\r\nb.jpg;n01440764\r\n",
        'My photos,,\n\nlabel,note,file\n207,,a.jpg\n0,"x, y",./b.jpg\n\n',
        "file\tlabel\rA.JPG\tGolden Retriever\rb.jpg\t0.0",
        'sep=;\n"filename"; "class"\n a.jpg ; 207 \nb.jpg;0\nb.jpg;0\n',
    ],
)
def test_a_labels_file_reads_the_same_however_it_was_saved(tmp_path, labels):
    folder = folder_with(tmp_path, "a.jpg", "b.jpg", "unlisted.jpg", labels=labels)
    assert listing(folder) == {"a.jpg": 207, "b.jpg": 0}


def test_folders_of_some_synsets_keep_the_model_s_indices_and_litter_is_ignored(tmp_path):
    litter = [".DS_Store", "n02099601/._a.jpg", "n02099601/Thumbs.db", "__MACOSX/x.jpg"]
    folder = folder_with(tmp_path, "n02099601/a.JPEG", "n15075141/b.png", *litter)
    assert listing(folder) == {"n02099601/a.JPEG": 207, "n15075141/b.png": 999}


def test_a_numbered_folder_is_that_class(tmp_path):
    folder = folder_with(tmp_path, "0/a.jpeg", "2/a.jpeg", "10/a.jpeg")
    assert listing(folder) == {"0/a.jpeg": 0, "2/a.jpeg": 2, "10/a.jpeg": 10}


def test_files_may_be_named_by_synset(tmp_path):
    assert listing(folder_with(tmp_path, "n01443537_goldfish.JPEG")) == {
        "n01443537_goldfish.JPEG": 1
    }


def test_every_fault_in_a_labels_file_is_named_by_its_line(tmp_path):
    labels = "title\nfile,label\na.jpg,n99999999\ngone.jpg,1\nb.jpg,1\nb.jpg,2\nc.jpg,1000\n"
    with pytest.raises(PipelineError) as refusal:
        open_dataset(folder_with(tmp_path, "a.jpg", "b.jpg", "c.jpg", labels=labels))
    for cause in (
        '3: "n99999999"',
        '4: "gone.jpg" is not in',
        '6: "b.jpg" has another',
        '7: "1000"',
    ):
        assert f"line {cause}" in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "labels", "cause"),
    [
        ([], None, "has no labelled photos"),
        (["kittens/a.jpg"], None, "no known label(?s:.*)kittens/"),
        (["a.jpg"], "a.jpg,1\n", 'no column "file".*add one above the rows'),
        (["a.jpg"], "file,label\na.jpg,1\n".encode("utf-16"), "not UTF-8"),
        (["a.jpg"], "file,label,Label\na.jpg,1,2\n", "columns 2 and 3"),
    ],
)
def test_a_folder_that_can_t_be_used_is_refused_with_the_cause(tmp_path, names, labels, cause):
    with pytest.raises((PipelineError, SheetError), match=cause):
        open_dataset(folder_with(tmp_path, *names, labels=labels))


VALIDATION = {"ILSVRC2012_val_00000001.JPEG": 65, "ILSVRC2012_val_00000003.JPEG": 278}


def write_devkit(folder):
    """In the devkit's own numbering, 1 is the kit fox (278) and 490 the sea snake (65)."""
    (folder / "data").mkdir(parents=True)
    entries = [(1, "n02119789"), (490, "n01751748"), (1001, "n00001740")]
    synsets = np.array(entries, dtype=[("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(folder / "data" / "meta.mat", {"synsets": synsets[:, None]})
    (folder / "data" / "ILSVRC2012_validation_ground_truth.txt").write_text("490\n490\n1\n")


def test_the_devkit_s_class_numbers_are_mapped_through_synset_ids(tmp_path):
    photos, devkit = folder_with(tmp_path / "val", *VALIDATION), tmp_path / "ILSVRC2012_devkit_t12"
    with pytest.raises(PipelineError, match="but not their labels"):
        open_dataset(photos)
    write_devkit(devkit)
    assert listing(photos) == VALIDATION

    archive = shutil.make_archive(photos / devkit.name, "gztar", tmp_path, devkit.name)
    (devkit / "data" / "meta.mat").write_bytes(b"")
    assert listing(photos) == VALIDATION
    (tmp_path / archive).unlink()
    with pytest.raises(PipelineError, match="not a whole ImageNet devkit"):
        open_dataset(photos)


def test_kaggle_s_layout_gives_the_validation_photos_from_any_level(tmp_path):
    splits = tmp_path / "ILSVRC" / "Data" / "CLS-LOC"
    folder_with(splits, "train/n01440764/n01440764_18.JPEG", *(f"val/{n}" for n in VALIDATION))
    (tmp_path / "LOC_val_solution.csv").write_text(
        "ImageId,PredictionString\n"
        "ILSVRC2012_val_00000003,n02119789 85 1 499 272 n02119789 1 2 3 4 \n"
        "ILSVRC2012_val_00000002,n09193705 45 45 499 162 \n"
        "ILSVRC2012_val_00000001,n01751748 111 108 441 193 \n"
    )
    for folder in (tmp_path, tmp_path / "ILSVRC", splits, splits / "val"):
        assert {photo.path.name: photo.label for photo in open_dataset(folder)} == VALIDATION


def test_a_name_may_leave_out_its_folder_and_suffix_unless_two_files_fit(tmp_path):
    folder = folder_with(tmp_path, "x/a.jpg", "x/b.jpg", "y/b.jpg", labels="file,label\na,1\n")
    assert listing(folder) == {"x/a.jpg": 1}
    with pytest.raises(SheetError, match=r"could be x/b\.jpg or y/b\.jpg"):
        open_dataset(folder_with(tmp_path, labels="file,label\nb.jpg,1\n"))


def test_own_classes_are_found_by_name_and_numbers_as_names_are_not_indices(tmp_path):
    folder = folder_with(tmp_path / "a", "Basal_cell/a.jpg", "nevus/b.jpg", "0/c.jpg")
    photos = open_dataset(folder, Classes(["nevus", "basal cell"]))
    assert {p.path.name: p.label for p in photos} == {"a.jpg": 1, "b.jpg": 0, "c.jpg": 0}
    folder = folder_with(tmp_path / "b", "a.jpg", labels="file;Label;GROUP\na.jpg;1;Site A\n")
    (photo,) = open_dataset(folder, Classes(["1", "2", "3"]))
    assert (photo.label, photo.group) == (0, "site a")


def test_another_tree_of_imagenet_keeps_synsets_and_definitions(shared_data):
    classes = Classes(tree=shared_data / "zhang-2024" / "wordnet-pruned.json")
    assert classes.checksum == Classes().checksum
    assert classes.tree.leaf(207).definition == Classes().tree.leaf(207).definition
    assert classes.tree.distance(207, 0) > Classes().tree.distance(207, 0)


def test_a_tree_must_name_own_classes_in_their_order(tmp_path):
    (tree := tmp_path / "tree.json").write_text(
        '{"name": "all", "children": [{"name": "c", "id": 2}, {"name": "ab", "children": '
        '[{"name": "A", "id": 0}, {"name": "b", "id": 1}]}]}'
    )
    assert Classes("abc", tree).tree.distance(0, 2) == 3
    with pytest.raises(PipelineError, match='id 0 is "A", but that class is "b"'):
        Classes("bac", tree)
    with pytest.raises(PipelineError, match='2 classes are named "a"'):
        Classes("aAc")


def labels_and_notes(folder, names=("cat", "train")):
    notes = Notes()
    photos = open_dataset(folder, Classes(names), notes=notes)
    return {photo.name: photo.label for photo in photos}, " ".join(notes.lines)


@pytest.mark.parametrize(
    ("training", "held_out"),
    [
        ("train/cat", "test/cat"),
        ("train/cat", "valid/cat"),
        ("train/cat", "val/cat"),
        ("Training/cat", "Testing/cat"),
        ("data/train_images/cat", "data/dev/cat"),
        ("seg_train/cat", "seg_test/cat"),
        ("trainSet2017/cat", "valSet2017/cat"),
        ("cat/train", "cat/test"),
    ],
)
def test_training_photos_beside_others_are_left_out_with_a_note(tmp_path, training, held_out):
    folder = folder_with(tmp_path, f"{training}/a.png", f"{held_out}/b.png")
    for labels in (None, "file,label\na.png,cat\nb.png,cat\n"):
        found, notes = labels_and_notes(folder_with(folder, labels=labels))
        assert found == {f"{held_out}/b.png": 0}
        assert "training photos" in notes


def test_training_photos_are_left_out_beside_any_folder_and_noted_when_alone(tmp_path):
    folder = folder_with(tmp_path, "train/cat/a.png")
    assert "Every photo is in a training folder" in labels_and_notes(folder, ["cat", "dog"])[1]
    found, _ = labels_and_notes(folder_with(folder, "other clinic/dog/b.png"), ["cat", "dog"])
    assert found == {"other clinic/dog/b.png": 1}


def test_a_class_named_train_is_kept(tmp_path):
    folder = folder_with(tmp_path, "train/train/a.png", "test/train/b.png", "test/cat/c.png")
    assert labels_and_notes(folder)[0] == {"test/train/b.png": 1, "test/cat/c.png": 0}
    names = ["bullet train", "test tube"]
    folder = folder_with(tmp_path / "more", *(f"{name}/a.png" for name in names))
    assert len(labels_and_notes(folder, names)[0]) == 2


def test_each_split_may_have_its_own_metadata_and_captions_label_nothing(tmp_path):
    folder = folder_with(tmp_path / "a", "train/a.png", "test/a.png")
    for split, label in (("train", 0), ("test", 1)):
        (folder / split / "metadata.csv").write_text(f"file_name,label\na.png,{label}\n")
    assert labels_and_notes(folder)[0] == {"test/a.png": 1}
    folder = folder_with(tmp_path / "b", "cat/a.png")
    (folder / "metadata.csv").write_text("file_name,caption\ncat/a.png,asleep\n")
    assert labels_and_notes(folder)[0] == {"cat/a.png": 0}


def test_masks_and_other_formats_are_counted_and_a_patient_s_folder_is_no_class(tmp_path):
    photos = ["cat/1/a.jfif", "cat/images/b.avif", "cat/c (1).ppm"]
    masks = ["cat/masks/b.png", "cat/c (1)_mask.png", "cat/c (1)_mask_1.png"]
    found, notes = labels_and_notes(folder_with(tmp_path, *photos, *masks, "cat/d.eps", "e.dcm"))
    assert found == dict.fromkeys(photos, 0)
    assert "3 pictures as masks" in notes
    assert "2 files (1 .eps, 1 .dcm)" in notes


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("data/validation-00000-of-00014.parquet", "Parquet(?s:.*)unpack_parquet"),
        ("ILSVRC2012_img_val.tar", "tar -xf"),
        ("scans.zip", "zipfile -e"),
        ("cat/a.dcm", "DICOM"),
        ("n00007846_2_person.jpg", '"n00007846" is not one of the model\'s classes'),
    ],
)
def test_a_dataset_that_can_t_be_read_as_it_is_says_what_it_is(tmp_path, name, cause):
    with pytest.raises(PipelineError, match=cause):
        open_dataset(folder_with(tmp_path, name))
