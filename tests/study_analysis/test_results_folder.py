"""One study's results are never replaced by another's."""

import hashlib
from itertools import product

import pytest

from study_analysis.errors import AnalysisError
from study_analysis.labeling import report as labeling_report
from study_analysis.reading.description import Description
from study_analysis.reporting.report import Report
from study_analysis.reporting.results_folder import ResultsFolder, Source
from study_analysis.reporting.sections import report_protocol
from tests.commands import refusal, run
from tests.study_analysis.reading import as_version_0_1_wrote_it
from tests.study_analysis.simulated import people_of, simulate, write

ANSWERS = simulate(0, each=4)[0]
PEOPLE = people_of(ANSWERS, cohort=["real"] * 4 + ["simulated"] * 4)
OLD = {"slug": "birds", "protocol_sha256": "aa"}
NEW = OLD | {"study_id": "1"}


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Make the arguments that run a command on an export. A report has only its headings."""

    def headings(export, seed, quick):
        report = Report(f"Results of {export.description.slug}", export.people.notice)
        report_protocol(report, export.description, "the paper")
        return report

    def arguments(name, folder, description, cohort="real"):
        write(tmp_path / folder, ANSWERS, PEOPLE, **description)
        return name, tmp_path / folder, "--out", tmp_path / "out", "--cohort", cohort

    monkeypatch.setattr(labeling_report, "make_report", headings)
    return arguments


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "first", "second", "cohort"),
    [
        ("analyze", NEW, NEW | {"study_id": "2"}, "real"),
        ("analyze", NEW, NEW, "simulated"),
        ("analyze", OLD, OLD | {"slug": "fish"}, "real"),
        ("analyze", OLD, NEW | {"protocol_sha256": "bb"}, "real"),
        ("analyze", NEW, {}, "real"),
        ("analyze", {}, {}, "real"),
        ("power", NEW, NEW | {"study_id": "2"}, "real"),
    ],
)
def test_another_study_or_cohort_is_refused(command, tmp_path, name, first, second, cohort):
    run(*command(name, "first", first))
    before = contents(tmp_path / "out")
    assert "another study or cohort" in refusal(*command(name, "second", second, cohort))
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("first", "folder", "second"),
    [
        (NEW, "later", NEW | {"protocol_sha256": "bb"}),
        (OLD, "later", OLD),
        (OLD, "later", NEW),
        ({}, "first", {}),
    ],
)
def test_a_later_export_of_the_same_study_replaces_its_results(command, first, folder, second):
    run(*command("analyze", "first", first))
    assert "Wrote" in run(*command("analyze", folder, second))


def test_a_draft_s_results_from_a_version_0_1_export_are_replaced_after_an_upgrade(command):
    run(*command("analyze", "first", OLD, "simulated"))
    assert "Wrote" in run(*command("analyze", "later", NEW | {"protocol_sha256": "b"}, "simulated"))


def test_an_experiment_is_recognised_as_version_0_2_recorded_it(tmp_path):
    design = b'[{"patients": 0, "seed": 1}, null]'
    recorded = Source("diagnosis", "simulated", "", hashlib.sha256(design).hexdigest())
    for study_id, seed in product(["", "1"], [1, 2]):
        settings = {"seed": seed, "patients": 20}
        now = Description(task="diagnosis", study_id=study_id, settings=settings)
        assert Source.of(now, "simulated", tmp_path, tmp_path).may_replace(recorded) == (seed == 1)


@pytest.mark.parametrize("later", [NEW, NEW | {"slug": "fish"}])
def test_a_report_from_version_0_1_is_kept_whole(command, tmp_path, later):
    run(*command("analyze", "first", OLD))
    as_version_0_1_wrote_it(out := tmp_path / "out")
    before = {name: file for name, file in contents(out).items() if name[0] != "."}
    for _ in range(2):
        run(*command("analyze", "later", later))
        assert contents(out / "earlier") == before


def test_a_power_curve_from_version_0_1_is_kept(command, tmp_path):
    run(*command("power", "first", OLD))
    as_version_0_1_wrote_it(out := tmp_path / "out")
    before = (out / "power.csv").read_bytes()
    run(*command("power", "later", NEW), "--width=0.2")
    assert (out / "earlier" / "power.csv").read_bytes() == before
    assert (out / "power.csv").read_bytes() != before


def test_a_second_run_replaces_its_own_files_and_no_others(tmp_path):
    def save(**files):
        ResultsFolder(tmp_path, "analyze", "report", Source("birds", "real")).write(files)

    (tmp_path / "notes").write_text("mine")
    save(report=b"1", figure=b"1")
    save(report=b"2")
    kept = {file.name: file.read_text() for file in tmp_path.glob("[!.]*")}
    assert kept == {"notes": "mine", "report": "2"}
    (tmp_path / "report").write_text("edited")
    with pytest.raises(AnalysisError, match="left as it is"):
        save(report=b"3")
