"""Designs other than the paper's, from a bundle to an export."""

import json
import tomllib
from statistics import fmean

import pytest

from labeling_study.errors import StudyError
from labeling_study.labeling.design.loading import load_study
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies.simulation.participants import simulate
from labeling_study.studies.tasks import task_of


@pytest.fixture
def load(transactional_db):
    def make(bundle, config=""):
        return load_study(bundle.folder, "own", StudyFile.model_validate(tomllib.loads(config)))

    return make


def test_what_a_design_leaves_out_is_the_paper_s_as_far_as_the_bundle_goes(load, text_bundle):
    design = load(text_bundle).materials.design
    assert [condition.name for condition in design.conditions] == ["baseline", "top1"]
    assert (design.trial_count, design.trials.practice) == (12, 0)
    assert design.study.title == "Text labeling study"


def test_the_overview_promises_no_bonus_of_zero_and_buttons_may_be_quick(load, few_bundle):
    study = load(few_bundle, "[trials]\nanswer = 'buttons'\nbonus_per_correct = 0")
    assert task_of(study).overview(study).endswith("4 minutes. You earn $4.00 for finishing.")
    assert study.materials.design.quality.least_median_seconds == 0.7


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[trials]\ncount = 29", "there are 28 stimuli"),
        ("[trials]\npractice = 4", "3 items are set aside"),
        ("[stimuli]\nmatch_top_k = 3", "built with none"),
    ],
)
def test_a_design_that_the_bundle_can_t_serve_is_refused(load, few_bundle, config, cause):
    with pytest.raises(StudyError, match=cause):
        load(few_bundle, config)


def test_a_count_is_refused_where_strata_set_it(load, bundle):
    with pytest.raises(StudyError, match="give 16 trials"):
        load(bundle, "[trials]\ncount = 30")


def test_the_export_has_the_factors_and_what_each_person_was_shown(
    load, few_bundle, export, tmp_path
):
    config = '[[conditions]]\nname = "a"\ndisplay = "set"\nrandom_alpha = true\norder = "class"'
    list(simulate(study := load(few_bundle, f"[trials]\ncount = 20\n{config}"), 1))
    files, manifest = export(study), few_bundle.manifest
    rows, stimuli = files["responses"], {row["stimulus"]: row for row in files["stimuli"]}
    assert (len(rows), len(stimuli), "shift" in rows[0]) == (20, 28, False)
    assert {float(row["alpha"]) for row in rows} == {
        kind.alpha for kind in manifest.adviser().set_kinds
    }
    for row in rows:
        kind = manifest.set_kind(alpha=float(row["alpha"]))
        labels = few_bundle.set_labels(few_bundle.candidates[row["stimulus"]], kind)
        assert json.loads(row["shown_labels"]) == sorted(labels)
        assert all(row[name] == stimuli[row["stimulus"]][name] for name in ("site", "top1_label"))
    description = json.loads(next(tmp_path.glob("*/study.json")).read_text())
    assert (description["factors"], len(description["classes"])) == (manifest.factors, 7)


def test_simulated_participants_make_errors_unaided_with_two_classes(load, text_bundle, export):
    list(simulate(study := load(text_bundle, '[[conditions]]\nname = "a"\ndisplay = "none"'), 3))
    assert 0.3 < fmean(int(row["correct"]) for row in export(study)["responses"]) < 0.9
