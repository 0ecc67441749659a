"""Runs that are not the paper's: other samplers, factors, and other kinds of set."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binomtest

from labeling_study.labeling.design.settings import read_study_file
from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.bundle import unpack_bundle
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.report.table import with_interval
from stimuli_pipeline.settings import StimuliSettings
from tests.commands import run
from tests.stimuli_pipeline.colours import write_model, write_photos
from tests.stimuli_pipeline.lab import NAMES
from tests.stimuli_pipeline.reviews import Reviews

ALL = 'sampling = "all"; [trials]; practice = 0'


def column(reviews, name):
    return [row[name] for row in reviews.stimuli]


def test_a_random_sample_follows_the_seed_and_keeps_practice_apart(reviews):
    bundle = reviews.build('sampling = "random"; count = 30; [trials]; practice = 4')
    first, practice = column(reviews, "source"), bundle.manifest.practice
    assert (len(set(first)), len(practice), bundle.manifest.factors) == (30, 4, {})
    assert not {bundle.candidates[name].source for name in practice} & set(first)
    assert not re.search("Table [123S]|Figure S1|Strata", reviews.report)
    reviews.rows.reverse()
    reviews.build('sampling = "random"; count = 30')
    assert column(reviews, "source") == first
    reviews.build('sampling = "random"; count = 30; seed = 1')
    assert len(set(column(reviews, "source")) & set(first)) < 10
    assert "count to 199 or less" in reviews.refusal('sampling = "random"; count = 200')


@pytest.mark.parametrize("seed", range(3))
def test_by_class_shows_every_class_and_says_which_has_too_few(reviews, seed):
    reviews.build(f'sampling = "by_class"; count = 22; seed = {seed}')
    assert sorted(Counter(column(reviews, "true_name")).values()) == [4, 4, 4, 5, 5]
    reviews.rows = [row for row in reviews.rows if row["label"] != "eel" or row["id"] == "r/4"]
    reviews.build(f'sampling = "by_class"; count = 21; calibration_share = 0.8; seed = {seed}')
    assert Counter(column(reviews, "true_name")) == dict.fromkeys(NAMES, 5) | {"eel": 1}
    assert '"eel (1)"' in reviews.said


def test_without_sets_nothing_is_calibrated_and_no_item_is_spent(reviews):
    manifest = reviews.build(f"calibration_share = 0; {ALL}").manifest
    right = [max(NAMES, key=row.get) == row["label"] for row in reviews.rows]
    assert (len(manifest.stimuli), manifest.adviser().set_kinds) == (400, [])
    assert manifest.adviser().top_k_accuracy[::4] == [np.mean(right), 1]
    assert set(column(reviews, "set_labels")) == {""}
    assert not (reviews.run / "calibration.json").exists()
    reviews.build(f"calibration_share = 0; {ALL}")
    assert not (reviews.run / "earlier").exists()


@pytest.mark.parametrize(("classes", "margin"), [(2, 3), (2, 30), (3, 30)])
def test_few_classes_and_a_very_accurate_model_work_or_are_told_a_sampler(
    tmp_path, classes, margin
):
    reviews = Reviews(tmp_path, 200, NAMES[:classes], margin)
    assert 'sampling = "random"' in reviews.refusal("")
    for sampler in ("random", "by_class", "all"):
        bundle = reviews.build(f'sampling = "{sampler}"; other_methods = ["lac", "saps"]')
        assert len(bundle.stimuli) == 99
        assert np.mean([stimulus.set_covers for stimulus in bundle.stimuli]) > 0.85


def test_a_factor_s_levels_are_read_as_people_type_them(reviews):
    for number, row in enumerate(reviews.rows):
        row["Age Band"] = ["10-14", "5-9", "=x", ""][number % 4]
        row["dose"] = [0.5, 1.5][number % 2]
    reviews.rows[0]["site"] = "ARM"
    factors = reviews.build(f'factors = ["site", "age_band", "dose"]; {ALL}').manifest.factors
    assert factors == {
        "site": ["arm", "back"],
        "age_band": ["5-9", "10-14", "=x", "missing"],
        "dose": ["0.5", "1.5"],
    }
    sites = {row["id"]: row["site"].lower() for row in reviews.rows}
    assert column(reviews, "site") == [sites[name] for name in column(reviews, "source")]
    assert set(column(reviews, "age_band")) == {"'5-9", "'10-14", "'=x", "missing"}
    assert "Coverage and size by site" in reviews.report


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (f'factors = ["Condition"]; {ALL}', "Rename the column"),
        (f'factors = ["loss"]; {ALL}', "Rename the column"),
        ('factors = ["difficulty"]', "Rename the column"),
        (f'factors = ["id"]; {ALL}', "400 levels, and the limit is 50"),
        (f'factors = ["sight"]; {ALL}', 'no file has that column.*"site"'),
        (f'factors = ["=1"]; {ALL}', "must start with a letter"),
        (f'coverage_for = "site"; {ALL}', "add it there"),
        (f'coverage_for = "class"; alpha = 0.02; {ALL}', r'49 calibration texts(?s:.*)"ant" has'),
        (f"match_top_k = 5; {ALL}", "always right"),
        ("count = 10", 'choose "random"'),
        ("calibration_share = 0", 'Set stimuli.sampling = "random"'),
    ],
)
def test_settings_that_can_t_work_are_refused_with_the_cause(reviews, settings, cause):
    assert re.search(cause, reviews.refusal(settings))


def test_thresholds_for_each_class_and_group_even_out_coverage_and_can_be_reused(tmp_path):
    reviews = Reviews(tmp_path, 3000, margin=2)
    settings = 'method = "lac"; alpha = 0.2; factors = ["site"]; coverage_for = "class"; '
    settings += 'other_coverage_for = ["all", "site"]; sampling = "random"; count = 1200'
    bundle = unpack_bundle(reviews.build(settings).folder, tmp_path / "copy")

    def gap(coverage_for, part):
        kind, hits = bundle.manifest.set_kind(coverage_for=coverage_for), {}
        for s in bundle.stimuli:
            hits.setdefault(part(s), []).append(s.true_label in bundle.set_labels(s, kind))
        return np.ptp([np.mean(each) for each in hits.values()])

    assert gap("class", lambda s: s.true_label) < 0.75 * gap("all", lambda s: s.true_label)
    assert gap("site", lambda s: s.factors["site"]) < 0.5 * gap("all", lambda s: s.factors["site"])

    saved = json.loads((reviews.run / "calibration.json").read_text())["sets"][0]["parameters"]
    scores = {row["id"]: np.array([row[name] for name in NAMES]) for row in reviews.rows}
    for row in reviews.stimuli:
        weights = scores[row["source"]] ** (1 / saved["temperature"])
        within = 1 - weights / weights.sum() <= saved["class_thresholds"]
        top, *others = np.argsort(-weights).tolist()
        assert json.loads(row["set_labels"]) == [top, *(label for label in others if within[label])]
    assert any(isinstance(s.advice_of().sets[0], list) for s in bundle.stimuli)

    (earlier := tmp_path / "earlier.json").write_bytes(
        (reviews.run / "calibration.json").read_bytes()
    )
    again = reviews.build(settings.replace("1200", "40"), "--calibration", earlier)
    before = {s.item: s.advice_of().sets for s in bundle.stimuli}
    both = [s for s in again.stimuli if s.item in before]
    assert [s.advice_of().sets for s in both] == [before[s.item] for s in both] != []


def test_matched_sets_cover_as_top_k_does_on_the_stimuli_and_the_report_says_so(tmp_path):
    reviews = Reviews(tmp_path, 2400, margin=1.5)
    conditions = '[[conditions]]; name = "two"; display = "top_k"; k = 2; '
    conditions += '[[conditions]]; name = "sets"; display = "set"'
    bundle = reviews.build(f'match_top_k = 2; other_methods = ["lac"]; {ALL}; {conditions}')
    top2 = np.mean([s.advice_of().true_rank <= 2 for s in bundle.stimuli])
    covers = [
        np.mean([s.true_label in bundle.set_labels(s, kind) for s in bundle.stimuli])
        for kind in bundle.manifest.adviser().set_kinds
    ]
    assert covers == pytest.approx([top2, top2], abs=0.025)
    assert bundle.manifest.settings.alpha == bundle.manifest.adviser().set_kinds[0].alpha > 1 - top2
    assert f">two</td><td>{top2:.3f}<" in reviews.report
    assert f">sets</td><td>{covers[0]:.3f}<" in reviews.report
    assert "Top-10" not in reviews.report


def test_other_samplers_share_the_stimuli_among_corruptions_that_are_asked_for(tmp_path):
    write_model(tmp_path)
    settings = StimuliSettings(sampling="by_class", count=20, corruptions=["snow"])
    photos, model = write_photos(tmp_path / "photos", 140, 0), str(tmp_path / "model.py")
    job = Job(
        photos,
        tmp_path / "run",
        settings,
        [Source("model", model)],
        classes=tmp_path / "classes.txt",
    )
    bundle = build_stimuli(job)
    assert bundle.manifest.factors == {"corruption": ["none", "snow"], "shift": ["in", "out"]}
    assert len({(s.true_label, s.factors["corruption"]) for s in bundle.stimuli}) == 20


def test_the_file_that_init_writes_has_no_corruptions_once_its_sampler_is_changed(tmp_path):
    run("init", config := tmp_path / "study.toml")
    config.write_text(config.read_text().replace('sampling = "strata"', 'sampling = "random"'))
    settings = read_study_file(config).stimuli
    assert (settings.sampling, settings.corruptions, settings.widest_aspect) == ("random", (), None)


@pytest.mark.parametrize(("hits", "n"), [(0, 7), (1, 1), (3, 10), (47, 50), (23_711, 25_000)])
def test_the_report_s_intervals_are_scipy_s(hits, n):
    low, high = binomtest(hits, n).proportion_ci()
    assert with_interval(np.arange(n) < hits) == f"{hits / n:.3f} [{low:.3f}, {high:.3f}]"
