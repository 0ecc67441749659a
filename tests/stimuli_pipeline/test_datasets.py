import pytest

from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.errors import PipelineError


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
    labels = "title\nfile,label\na.jpg,n99999999\ngone.jpg,1\nb.jpg,1\nb.jpg,2\nb.jpg,1000\n"
    with pytest.raises(PipelineError) as refusal:
        open_dataset(folder_with(tmp_path, "a.jpg", "b.jpg", labels=labels))
    for cause in (
        '3: "n99999999"',
        '4: there is no photo "gone',
        '6: "b.jpg" has another',
        '7: "1000"',
    ):
        assert f"line {cause}" in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "labels", "cause"),
    [
        ([], None, "has no labelled photos"),
        (["kittens/a.jpg"], None, "no known label(?s:.*)kittens/"),
        (["a.jpg"], "a.jpg,1\n", "has no header"),
        (["a.jpg"], "file,label\na.jpg,1\n".encode("utf-16"), "not UTF-8"),
        (["a.jpg"], "file,label,Label\na.jpg,1,2\n", "columns 2 and 3"),
    ],
)
def test_a_folder_that_can_t_be_used_is_refused_with_the_cause(tmp_path, names, labels, cause):
    with pytest.raises(PipelineError, match=cause):
        open_dataset(folder_with(tmp_path, *names, labels=labels))
