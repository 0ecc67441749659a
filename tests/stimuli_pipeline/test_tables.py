"""Tables as other tools save them, and the checks of what was read."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Text
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.accuracy import check_accuracy
from tests.commands import refusal, run

NAMES, COUNT = np.array(["low", "mid", "high"]), 90
TRUTH = np.resize([0, 0, 1, 2, 0, 1], COUNT)
ANSWERS = np.where(np.arange(COUNT) % 11, TRUTH, (TRUTH + 1) % 3)
SCORES = np.random.default_rng(0).dirichlet([5, 5, 5], COUNT) * 0.4 + np.eye(3)[ANSWERS] * 0.6
RANKED = np.argsort(-SCORES, axis=1)
ITEMS = pd.DataFrame({"id": range(COUNT), "text": [f"Note {n}." for n in range(COUNT)]})
ITEMS["label"] = NAMES[TRUTH]


def with_columns(headings=NAMES, **more):
    return ITEMS.assign(**dict(zip(headings, SCORES.T, strict=True)), **more)


def by_rank(row):
    return [{"label": str(NAMES[c]), "score": float(SCORES[row, c])} for c in RANKED[row]]


def nested(row):
    return {
        "label": str(NAMES[ANSWERS[row]]),
        "all": dict(zip(NAMES.tolist(), SCORES[row].tolist(), strict=True)),
    }


class Run:
    def __init__(self, folder):
        self.folder, self.classes = folder, ["--classes", folder / "classes.txt"]
        self.classes[1].write_text("\n".join(NAMES))

    def command(self, frame, *options, suffix="csv", settings=""):
        file, config = self.folder / f"a.{suffix}", self.folder / "study.toml"
        match suffix:
            case "csv":
                frame.to_csv(file, index=False)
            case "jsonl":
                frame.to_json(file, orient="records", lines=True)
            case "xlsx":
                frame.to_excel(file, index=False, startrow=2)
            case "parquet":
                frame.to_parquet(file)
        as_they_are = f'sampling = "all"\ncalibration_share = 0\n{settings}\n[trials]\npractice = 0'
        config.write_text(f"[stimuli]\n{as_they_are}")
        scores = [] if "--probabilities" in options else ["--probabilities", file]
        files = ["--texts", file, *scores, "--config", config]
        return ["build_stimuli", *files, "--out", self.folder / "run", *options]

    def read(self, *arguments, **options):
        """Return each text's label and the model's answer, in words."""
        self.said = run(*self.command(*arguments, **options))
        self.bundle = bundle = Bundle(self.folder / "run" / "bundle")
        names = [leaf.name for leaf in bundle.tree.leaves]
        found = sorted(bundle.stimuli, key=lambda stimulus: int(stimulus.source))
        return [(names[s.true_label], names[bundle.prediction(s).ranking[0]]) for s in found]

    def refusal(self, *arguments, **options):
        return refusal(*self.command(*arguments, **options))


RIGHT = list(zip(NAMES[TRUTH], NAMES[ANSWERS], strict=True))


@pytest.fixture
def build(tmp_path):
    return Run(tmp_path)


def offers(message):
    return [["--columns", *shlex.split(words)] for words in re.findall("--columns (.*)", message)]


LAYOUTS = {
    "by R": with_columns([f".pred_{name}" for name in NAMES]),
    "labels from 1": with_columns(label=TRUTH + 1),
    "a pipeline's list": ITEMS.assign(output=[*map(by_rank, range(COUNT))]),
    "zero-shot": ITEMS.assign(
        labels=NAMES[RANKED].tolist(), scores=np.sort(SCORES)[:, ::-1].tolist()
    ),
    "pairs": ITEMS.assign(
        output=[[(*each.values(),) for each in by_rank(n)] for n in range(COUNT)]
    ),
    "a nested label": ITEMS.assign(model=[*map(nested, range(COUNT))]),
}


@pytest.mark.parametrize(
    ("layout", "suffix"),
    [
        *((layout, "csv") for layout in LAYOUTS),
        *(("by R", "xlsx"), ("a pipeline's list", "parquet")),
        *(("zero-shot", "jsonl"), ("a nested label", "jsonl")),
    ],
)
def test_a_layout_is_read_with_no_option(build, layout, suffix):
    assert build.read(LAYOUTS[layout], suffix=suffix) == RIGHT
    example = r'"(\d+)" \(“Note \1.”\) has the label "(\w+)", and the model answers "(\w+)"'
    shown = re.findall(example, build.said)
    assert [RIGHT[int(row)] for row, *_ in shown] == [tuple(words) for _, *words in shown] != []


def test_a_pipeline_s_whole_output_may_be_one_object(build):
    objects = LAYOUTS["zero-shot"][["text", "labels", "scores"]].to_dict("records")
    assert build.read(ITEMS.assign(result=objects), suffix="jsonl") == RIGHT


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"output": [by_rank(row)[:1] for row in range(COUNT)]}, "top_k=None"),
        ({"confidence": SCORES.max(axis=1)}, "a score for each class"),
    ],
)
def test_the_top_score_alone_is_refused_at_once(build, columns, cause):
    assert cause in build.refusal(ITEMS.assign(**columns))


def test_a_list_as_numpy_writes_it_is_read(build):
    frame = ITEMS.assign(probs=[list(row) for row in SCORES.astype("float32")])
    assert "give --classes" in build.refusal(frame)
    assert build.read(frame, *build.classes) == RIGHT


def test_a_refusal_shows_the_rows_found_and_wanted_and_the_option_that_reads_them(build):
    frame = with_columns(["scores_1", "scores_2", "scores_3"])
    frame.insert(3, "age", np.arange(COUNT) + 0.5)
    message = build.refusal(frame, *build.classes)
    assert re.search(
        r"Found:\n  id \| text.*\n  0 .*\n  1 .*\n  2 .*\nWanted:\n  id \| cat", message
    )
    assert build.read(frame, *build.classes, *offers(message)[0]) == RIGHT


def test_pickled_names_are_named_as_the_cause(build, tmp_path):
    np.savez(file := tmp_path / "s.npz", files=ITEMS["text"].to_numpy(object), scores=SCORES)
    assert "files=list(ids)" in build.refusal(ITEMS, "--probabilities", file)
    np.savez(file, files=list(ITEMS["id"]), scores=SCORES, classes=list(NAMES))
    assert build.read(ITEMS, "--probabilities", file) == RIGHT


def test_numbers_in_another_order_than_the_columns_stop_the_run(build):
    frame = with_columns(label=TRUTH)[["id", "text", "label", "low", "high", "mid"]]
    message = build.refusal(frame)
    assert 'the score of "mid" for "high"' in message
    assert build.read(frame, *offers(message)[0]) == RIGHT
    assert '0 is "low", 1 is "mid", 2 is "high"' in build.said


def test_headings_that_only_number_the_classes_are_pointed_out(build):
    build.read(with_columns(["X1", "X2", "X3"], label=TRUTH + 1))
    assert '3 is "X3". To show words in their place, give --classes' in build.said


def test_a_model_that_is_meant_to_be_bad_can_be_let_through(build):
    frame = with_columns(np.roll(NAMES, 1))
    assert "least_accuracy = 0" in build.refusal(frame)
    assert len(build.read(frame, settings="least_accuracy = 0")) == COUNT


def is_stopped(labels, answers, count):
    items = [Text(label, str(n), "") for n, label in enumerate(labels)]
    classes = Classes([f"c{n}" for n in range(count)])
    logits = np.eye(count)[answers]
    try:
        check_accuracy(items, logits, lambda _: [], classes, [], 0.1, Notes(lambda _: None))
    except PipelineError:
        return True
    return False


def test_shuffled_scores_stop_though_one_class_is_common_and_weak_models_do_not():
    generator, shuffled, weak = np.random.default_rng(0), 0, 0
    for count, shares in ((3, [0.8, 0.1, 0.1]), (100, None)) * 20:
        labels = generator.choice(count, 200, p=shares)
        shuffled += is_stopped(labels, generator.permutation(labels), count)
        answers = np.where(
            generator.random(200) < 0.35, labels, generator.integers(count, size=200)
        )
        weak += is_stopped(labels, answers, count) * (shares is None)
    assert (shuffled >= 38, weak) == (True, 0)


def test_two_swapped_classes_among_many_stop_the_run():
    labels = np.arange(2000) % 50
    assert is_stopped(labels, np.array([1, 0, *range(2, 50)])[labels], 50)


@pytest.mark.parametrize(
    "column",
    [{"set": ["train station", "kitchen"]}, {"is_valid": [False, True]}, {"set": ["train", "bus"]}],
)
def test_a_column_that_may_be_no_split_drops_no_row_unasked(build, column):
    frame = with_columns(**{name: np.resize(values, COUNT) for name, values in column.items()})
    to_drop, to_keep = offers(build.refusal(frame))
    assert (build.read(frame, *to_keep), build.read(frame, *to_drop)) == (RIGHT, RIGHT[1::2])


def test_a_second_model_under_other_ids_stops_the_run(build):
    second = with_columns(np.roll(NAMES, 1), id=np.arange(COUNT) + 100)
    assert "same text, with clearly other scores" in build.refusal(
        pd.concat([with_columns(), second])
    )


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (b'id, text\n1, Fine\n2, " Good,  very"', ["Fine", " Good,  very"]),
        (b'id,text\r\n1, Fine\r\n2,"Good,\r\n very"', [" Fine", "Good,\r\n very"]),
    ],
)
def test_a_text_keeps_its_own_spaces_and_not_the_separator_s(tmp_path, content, texts):
    assert Table(tmp_path / "a.csv", {}, "id", content).texts(1, strip=False) == texts


def test_markup_is_counted_and_decoded_on_request(build):
    frame = with_columns()
    frame.loc[:2, "text"] = ["A<br /><i>B</i> &amp; &#128514;", "x<y, y>z, R&D", "<user> &lt;b&gt;"]
    build.read(frame)
    assert re.search("Found 2 texts with HTML.*--decode-html", build.said)
    build.read(frame, "--decode-html")
    assert {"A\nB & 😂", "x<y, y>z, R&D", "<user> <b>"} <= {s.text for s in build.bundle.stimuli}


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx", "parquet"])
def test_a_text_keeps_the_spaces_around_it_in_every_format(build, suffix):
    build.read(with_columns(text=" " + ITEMS["text"]), suffix=suffix)
    assert {stimulus.text for stimulus in build.bundle.stimuli} == {*(" " + ITEMS["text"])}


def test_an_array_with_a_row_for_each_class_is_refused(build, tmp_path):
    np.savez(file := tmp_path / "s.npz", files=list(ITEMS["id"]), scores=SCORES.T, classes=NAMES)
    assert "one row of scores for each item" in build.refusal(ITEMS, "--probabilities", file)


def test_a_class_of_no_item_keeps_its_votes(build):
    votes = np.random.default_rng(0).multinomial(50, np.c_[SCORES * 0.8, np.full(COUNT, 0.2)])
    frame = ITEMS.assign(**dict(zip([*NAMES, "other"], votes.T, strict=True)))
    build.read(frame.assign(voters=50, year=2000 + ITEMS["id"] * 9))
    assert [leaf.name for leaf in build.bundle.tree.leaves] == [*NAMES, "other"]
    build.read(frame.drop(columns="other").assign(year=2020 + ITEMS["id"] % 2))
    assert [leaf.name for leaf in build.bundle.tree.leaves] == [*NAMES]


def test_a_heading_keeps_the_sign_of_its_class(build):
    frame = with_columns(["p_-1", "p_0", "p-1"], label=TRUTH - 1)
    assert build.read(frame) == [
        (f"{t - 1}", f"{a - 1}") for t, a in zip(TRUTH, ANSWERS, strict=True)
    ]


def test_an_empty_classes_file_is_refused(build):
    build.classes[1].write_text("")
    assert "classes, not 0" in build.refusal(with_columns(), *build.classes)
