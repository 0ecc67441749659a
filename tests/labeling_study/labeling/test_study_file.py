import pytest

from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import StudyFile, read_study_file
from labeling_study.studies.design.settings_file import parse_settings, settings_text, write_new
from labeling_study.studies.tasks import task_of


def read(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    return read_study_file(tmp_path / "study.toml")


@pytest.mark.parametrize("preset", ["default", "replication"])
def test_the_written_file_reads_back_as_the_paper_s_design(tmp_path, preset):
    written = StudyFile.model_validate({"preset": preset})
    write_new(tmp_path / "study.toml", settings_text(written))
    design = read_study_file(tmp_path / "study.toml")
    assert design.model_dump() == written.model_dump()
    assert (sum(design.stimuli.quotas().values()), design.trial_count) == (80, 16)
    assert design.study.base_pay + 16 * design.trials.bonus_per_correct == 8


def test_letter_case_hyphens_and_a_byte_order_mark_change_nothing(tmp_path):
    typed = read(tmp_path, '\ufeff[Study]\r\nBase-Pay = 2.1\r\ndesign = "Within"\r\n')
    assert typed == read(tmp_path, '[study]\nbase_pay = "2.10"\ndesign = "within"')


def test_a_markdown_file_beside_it_is_read_in(tmp_path):
    (tmp_path / "consent.md").write_text("# Agreed")
    assert read(tmp_path, '[study]\nconsent = "consent.md"').study.consent == "# Agreed"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[stimuli]\nalpah = 0.1", "stimuli.alpah is not a setting"),
        ("alpha = 0.1", "alpha is not a setting"),
        ("[stimuli]\nalpha = 5", "stimuli.alpha: enter a number below 1"),
        ("[stimuli]\nalpha = 0,1", "line 2"),
        ('[stimuli]\ncorruptions = ["sleet"]', '"sleet" is not one of'),
        ("[trials]\nbonus_per_correct = 0.255", "2 decimals"),
        ("[trials]\nclean = 0\ncorrupted = 0", "no trial at all"),
        ('[study]\nconsent = "gone.md"', "study.consent: there is no file"),
        ('[study]\ndesign = "within"\n[trials]\nclean = {easy_small = 1}', "clean.easy_large"),
        ('[[conditions]]\nname = "a"\ndisplay = "top"', "conditions.1: display must be one of"),
        ('[[conditions]]\nname = "a"\ndisplay = "set"\nk = 3', "conditions.1.k is not a setting"),
        ('[[conditions]]\nname = "a"\ndisplay = "none"\n' * 2, 'two conditions are named "a"'),
        ('preset = "replication"\n[trials]\nsearch = "ranked"', "is fixed by the replication"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(14),
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, cause):
    with pytest.raises(StudyError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[stimuli]\nalpha = 0.1", "stimuli.alpha = 0.1, but the bundle was built with 0.05"),
        ("[trials]\nclean = 11", "asks for 11 easy, small stimuli, and there are 10"),
        ('[[conditions]]\nname = "a"\ndisplay = "set"\nalpha = 0.3', "hold sets for 0.05, 0.2"),
    ],
)
def test_a_config_that_the_bundle_can_t_serve_is_refused(make_study, config, cause):
    with pytest.raises(StudyError, match=cause):
        make_study(config)


def test_a_study_lists_how_it_differs_from_the_paper(make_study):
    replication, own = (
        make_study('preset = "replication"'),
        make_study("[trials]\nconfidence = true"),
    )
    assert set(task_of(own).differences(own)) - set(task_of(own).differences(replication)) == {
        "study.comprehension is true, not false.",
        'trials.search is "ranked", not "plain".',
        "trials.confidence is true, not false.",
    }


@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", '"a"', " 'a' "])
def test_a_very_long_dotted_key_is_refused_before_it_is_parsed(line, part, monkeypatch):
    monkeypatch.delattr("tomllib.loads")
    with pytest.raises(StudyError, match="up to 32 parts"):
        parse_settings(StudyFile, "study.toml", line.format(".".join([part] * 40_000)).encode())
