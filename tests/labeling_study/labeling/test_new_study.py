"""A study made in the console from uploaded files."""

import io
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from html import unescape
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from PIL import Image

from labeling_study.hosting import background
from labeling_study.labeling.design.review import decide, rejected_items, reviewed
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.researcher_pages.new_study import building, uploads, zips
from labeling_study.labeling.researcher_pages.new_study.designs import examples
from labeling_study.made_up import inputs_for
from labeling_study.studies.design.lifecycle import change_settings, copy_study, set_state
from labeling_study.studies.models import Study
from labeling_study.studies.privacy.deletion import delete_rows
from labeling_study.studies.simulation import participants
from stimuli_pipeline.bundle import Bundle
from tests.commands import run
from tests.labeling_study.console.tab import Tab as Settings
from tests.labeling_study.visitor import preview

CLASSES = ["cat", "dog", "fox", "owl"]


def table(header, cells, count=12):
    """Return a CSV file of a model that is wrong on items 0, 5 and 10 of every 16."""
    lines = [f"{header},{','.join(CLASSES)}"]
    for n in range(count):
        scores = np.roll(
            [0.7 - n / 1000, 0.2, 0.06, 0.04 + n / 1000], n % 4 - (n % 16 in (0, 5, 10))
        )
        lines.append(
            ",".join([cells.format(n=n, label=CLASSES[n % 4], odd=n % 2), *map(str, scores)])
        )
    return "\n".join(lines).encode()


TEXTS = table("id,text,label", "{n},Text <b>{n},{label}")


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(body := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return body.getvalue()


def picture(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return file.getvalue()


def header_of_png(width, height):
    """Return a PNG that says that it has this size, and holds the pixels of a small one."""
    header = b"IHDR" + width.to_bytes(4) + height.to_bytes(4) + (small := picture(0))[24:29]
    return small[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:]


def header_of_array(*shape, write=np.lib.format.write_array_header_1_0):
    write(file := io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": shape})
    return zipped({"scores.npy": file.getvalue()})


class Tab:
    """A browser tab on the page of a new study."""

    def __init__(self, client, url="/console/new/labeling/"):
        self.client = client
        self._show(client.get(url, follow=True))

    def _show(self, response):
        self.url, self.html = response.request["PATH_INFO"], response.text
        self.text, self.context = unescape(response.text), response.context
        return self

    def reload(self):
        return self._show(self.client.get(self.url, follow=True))

    def upload(self, name, content):
        reply = self.client.put(f"{self.url}files/", content, query_params={"name": name})
        self.reload()
        return reply.json().get("problem")

    def send(self, **fields):
        form = {"state": self.context["state"]} | fields
        return self._show(self.client.post(self.url, form, follow=True))

    def build(self, **changes):
        form = self.context["form"]
        shown = {field.name: field.value() for field in form if field.value() is not None}
        return self.send(**shown | changes).wait()

    def wait(self):
        while "It is running" in self.text:
            time.sleep(0.02)
            self.reload()
        return self

    def make(self, slug="own", **fields):
        self.send(slug=slug, **fields)
        return Study.objects.get(slug=slug)


@pytest.fixture
def tab(researcher, settings):
    yield Tab(researcher)
    for folder in (*settings.HOME.glob("uploads/*"), *settings.HOME.glob("drafts/*")):
        shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def _build_in_this_process(monkeypatch):
    """Run the build's command line without the seconds that a new process takes to start."""

    def popen(command, cwd, env, stdout, **_):
        code, said = 0, io.StringIO()
        with chdir(cwd or "."), patch.dict(os.environ, env):
            try:
                call_command(*command[command.index("labeling_study") + 1 :], stdout=said)
            except CommandError:
                code = 1
        stdout.write(said.getvalue().encode())
        stdout.flush()
        return SimpleNamespace(pid=0, wait=lambda timeout: code)

    patched = vars(subprocess) | {"Popen": popen}
    monkeypatch.setattr(background, "subprocess", SimpleNamespace(**patched))
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None, raising=False)
    monkeypatch.setattr(os, "setpriority", lambda *_: None)


def test_pictures_are_built_by_the_command_and_no_uploaded_code_is_kept(tab, settings, tmp_path):
    files = {f"pets\\{CLASSES[n % 4]}\\{n}.png": picture(n) for n in range(12)}
    files |= {"model.py": b"", "model.pkl": b"", "__MACOSX/._0.png": b""}
    tab.upload("-pets.zip", zipped(files))
    assert "Now add the model’s predictions" in tab.text
    assert "not read: 1 .py, 1 .pkl" in tab.text
    assert not [*settings.HOME.rglob("model.*")]
    # Its column "label" is the model's guess, and the folders have the truth.
    tab.upload("scores.csv", scores := table("image,label", "{n},cat"))
    study = tab.build().make()
    assert [*settings.HOME.glob("uploads/*")] == []

    for name, content in files.items():
        (path := tmp_path / name.replace("\\", "/")).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    (tmp_path / "scores.csv").write_bytes(scores)
    with chdir(tmp_path):
        run("init", "--example", "texts")
        options = "--images pets --probabilities scores.csv --config study.toml --out run"
        run("build_stimuli", *options.split())
    assert study.materials.bundle.checksum == Bundle(tmp_path / "run" / "bundle").checksum


def test_the_researcher_says_which_column_is_which_and_the_design_is_cut_to_fit(tab):
    tab.upload("mine.csv", table("words,truth,site", "Text <b>{n},{label},s{odd}"))
    assert "<strong>12 rows</strong>" in tab.html
    assert "Text &lt;b&gt;2" in tab.html
    assert "Choose a column." in tab.build().text
    tab.build(text="words", label="truth", **{"stimuli.factors": "site"})
    assert "top-1 accuracy is 75.0%, on 12 texts" in tab.text
    assert "gets 12 trials in place of the design’s 50" in tab.text
    assert "sandbox" in tab.client.get(f"{tab.url}report.html")["Content-Security-Policy"]
    materials = tab.make().materials
    (third,) = (c for c in materials.stimuli_in_use if c.source == "3")
    assert (third.text, third.true_label, third.factors) == ("Text <b>2", 2, {"site": "s0"})
    assert (materials.design.trials.count, materials.design.study.minutes) == (12, None)


def test_phases_are_cut_to_fit_and_a_column_can_be_recorded(tab):
    phases = "".join(f'[[phases]]\nname = "p{count}"\ncount = {count}\n' for count in (8, 16))
    stimuli = '[stimuli]\nsampling = "all"\ncalibration_share = 0\n[trials]\npractice = 0\n'
    tab.upload("study.toml", (stimuli + phases).encode())
    tab.upload("texts.csv", table("id,text,label,site", "{n},Text {n},{label},s{odd}"))
    design = tab.build(**{"stimuli.record": "site"}).make().materials.design
    assert (design.stimuli.record, [phase.count for phase in design.phases]) == (("site",), [4, 7])


def test_an_example_takes_the_researcher_s_factor_in_place_of_its_own(tab):
    tab.upload("texts.csv", table("id,text,label,site", "{n},Text {n},{label},s{odd}", 120))
    assert "This design needs one, such as age." in tab.build(design="fair-sets").text
    design = tab.build(**{"stimuli.factors": "site"}).make().materials.design
    assert (design.stimuli.factors, design.conditions[2].coverage_for) == (("site",), "site")


def test_a_design_with_a_dialogue_is_cut_to_two_classes(tab):
    rows = (f"Text {n},{'no' if n > 52 else 'yes'},{n / 96},{1 - n / 96}" for n in range(1, 95))
    tab.upload("two.csv", "\n".join(["text,label,no,yes", *rows]).encode())
    assert "top3 shows the top 1" in tab.build(design="dialogue").text
    design = tab.make().materials.design
    assert design.conditions[0].k == 1


def test_a_failed_build_says_what_to_change_in_the_page_s_words(tab):
    tab.upload("texts.csv", TEXTS.replace(b"<b>3,owl", b"<b>3,"))
    assert "tick “Leave out incomplete items”." in tab.build().text
    failure = " ".join(tab.build(leave_out=True, design="german").context["failure"])
    assert "add prediction sets in Settings" in tab.text
    assert not re.search(r"--|stimuli\.|\[|toml", failure)
    assert len(tab.build(design="texts").make().materials.stimuli) == 11


def test_what_a_refusal_asks_for_can_be_given_on_the_page(tab):
    rows = table("id,text,label,is_valid", "{n},Text &amp; {n},{label},{odd}")
    frame = pd.read_csv(io.BytesIO(rows)).rename(columns=dict(zip(CLASSES, "wxyz", strict=True)))
    frame.to_excel(file := io.BytesIO(), index=False)
    tab.upload("texts.xlsx", file.getvalue())
    for advice, remedy in (
        ("choose None there", {"split": "None: use every row"}),
        ("give “Classes” the model's classes", {"classes": "\n".join(CLASSES)}),
        ("under “Score columns”: w,x,y,z", {"score_columns": "w,x,y,z", "decode_html": True}),
    ):
        failure = " ".join((tab if tab.context["failure"] else tab.build()).context["failure"])
        assert (advice in failure, "--" in failure) == (True, False)
        tab.build(**remedy)
    assert "top-1 accuracy is 75.0%, on 12 texts" in tab.text
    assert "Text & 2" in {stimulus.text for stimulus in tab.make().materials.stimuli_in_use}


def test_pickled_scores_are_never_loaded(tab, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "model can't be run" in tab.upload("scores.pkl", pickle.dumps(Trap()))
    np.savez(file := io.BytesIO(), files=[Trap()], scores=[[1, 2]])
    tab.upload("texts.csv", TEXTS)
    tab.upload("scores.npz", file.getvalue())
    assert "scores.npz can't be read" in tab.build().text
    assert not (tmp_path / "ran").exists()


def test_a_second_click_or_tab_makes_no_second_study_and_no_unseen_one(tab):
    tab.upload("texts.csv", TEXTS)
    stale = Tab(tab.client, tab.build().url)
    tab.upload("texts.csv", TEXTS)
    tab.build()
    assert "that page was out of date" in stale.send(slug="stale").text

    def click(slug):
        try:
            return tab.client.post(tab.url, {"state": tab.context["state"], "slug": slug}).url
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(click, ["one", "two"]))) == 2
    assert tab.reload().url == f"/console/s/{Study.objects.get()}/"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", b"hello", "a.zip is damaged, or is not a zip"),
        ("a.zip", zipped({"notes.txt": "x"}), "holds no picture, table or bundle"),
        ("a.zip", zipped({"a/../../b.png": "x"}), "leads out of its folder"),
        ("a.zip", zipped({"..\\b.png": "x"}), "leads out of its folder"),
        ("a.zip", zipped({"/b.png": "x"}), "leads out of its folder"),
        ("a.zip", zipped({"a/" * 30 + "b.png": "x"}), "20 folders deep"),
        ("a.zip", zipped({"b.png": "x", "./b.png": "x"}), "twice"),
        ("a.zip", zipped({"b.png": "x"}, zipfile.ZIP_BZIP2), "compressed in an unusual way"),
        ("a.zip", zipped({"b.png": bytes(10**6)}), "100 times its size"),
        ("a.npz", zipped({"b.npy": bytes(10**6)}), "100 times its size"),
        ("a.zip", zipped({f"{n}.png": "" for n in range(11)}), "limit of 10 files"),
        ("a.zip", zipped({"b" * 6000: ""}), "limit of 10 files"),
        (
            "a.zip",
            zipped({"manifest.json": '{"format_version": 3}', "SHA256SUMS": f"{'0' * 64}  ../db"}),
            "line 1 of SHA256SUMS",
        ),
        ("../a.csv", TEXTS, "plainer name"),
        ("a.csv", b"id,text\n", "no rows"),
        ("a.csv", "id,text\n1,é".encode("latin-1"), "a.csv is not UTF-8"),
        ("a.toml", b"[study]\nconsent = '../secret.txt'", "the console can't read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_and_leaves_nothing(tab, settings, monkeypatch, name, content, cause):
    monkeypatch.setattr(zips, "MAX_FILE_BYTES", 10**5)
    monkeypatch.setattr(zips, "MAX_FILES", 10)
    monkeypatch.setattr(zips, "MAX_LIST_BYTES", 5000)
    problem = tab.upload(name, content)
    assert (cause in problem, str(settings.HOME) in problem) == (True, False)
    assert [*settings.HOME.glob("uploads/*"), *settings.HOME.glob(".scratch-*")] == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", zipped({"p/b.png": header_of_png(8000, 6501)}), "a.zip/p/b.png is over the"),
        ("a.zip", zipped({"b.jpg": header_of_png(50_000, 50_000)}), "limit of 52 megapixels"),
        ("a.npz", header_of_array(38_000, 5000), "a.npz has about 38,000 rows of 5,000 columns"),
        ("a.npz", header_of_array(1000, 1000, 61), "1,000 rows of 61,000 columns"),
        (
            "a.zip",
            zipped({"b.npz": header_of_array(10**7, write=np.lib.format.write_array_header_2_0)}),
            "a.zip/b.npz has about 10,000,000 rows",
        ),
        ("a.csv", b"text,label\n" + b"a,b\n" * 1_100_000, "The limits are 1,000,000 rows"),
        ("a.zip", zipped({"b.png": header_of_png(8000, 6500), "c.png": "damaged"}), None),
        ("a.npz", header_of_array(60_000, 1000), None),
        ("a.npz", header_of_array(), None),
        ("a.npz", zipped({"scores.npy": b"\x93NUMPY\1\0\2\0{("}), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_too_large_to_build_from_is_refused_by_its_header(tab, name, content, cause):
    problem = tab.upload(name, content)
    assert cause in problem if cause else problem is None
    assert [*tab.context["upload"].contents] == [name] * (not cause)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process's memory")
def test_a_build_is_stopped_at_its_limit_of_memory_and_can_be_tried_again(tab, monkeypatch):
    def start_and_take_memory(command, **options):
        program = "import time; held = b'x' * 2**27; time.sleep(60)"
        children.append(subprocess.Popen([sys.executable, "-c", program]))
        return children[-1]

    tab.upload("texts.csv", TEXTS)
    children, patched = [], vars(subprocess) | {"Popen": start_and_take_memory}
    with monkeypatch.context() as patch:
        patch.setattr(uploads, "MAX_BUILD_MEMORY", 2**27)
        patch.setattr(background, "subprocess", SimpleNamespace(**patched))
        assert "stopped at the limit of 0.125 GB of memory" in tab.build().text
    assert children[0].returncode == -9
    assert len(tab.build().make().materials.stimuli) == 12


def test_an_upload_leaves_room_for_the_studies_that_are_running(tab, monkeypatch):
    too_long = tab.client.put(f"{tab.url}files/", b"x", CONTENT_LENGTH=str(5 * 2**30))
    assert too_long.status_code == 413
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    assert "0 MB to spare" in tab.upload("texts.csv", TEXTS)


def test_a_build_is_stopped_before_it_fills_the_disk(tab, monkeypatch):
    def start_and_fill_the_disk(command, env, **options):
        assert not env["LABELING_STUDY_PROLIFIC_TOKEN"]
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
        return subprocess.Popen(["sleep", "60"])

    monkeypatch.setenv("LABELING_STUDY_PROLIFIC_TOKEN", "made-up")
    patched = vars(subprocess) | {"Popen": start_and_fill_the_disk}
    monkeypatch.setattr(background, "subprocess", SimpleNamespace(**patched))
    tab.upload("texts.csv", TEXTS)
    assert "stopped before it filled the server's disk" in tab.build().text
    assert "0 MB to spare" in tab.build().text


def test_an_upload_can_be_resumed_mended_or_discarded_and_goes_after_a_day(tab, settings):
    for name in ("texts.csv", "wrong.csv"):
        tab.upload(name, TEXTS)
    assert "wrong.csv" not in tab.send(remove="wrong.csv").text
    (other := Tab(tab.client)).upload("other.csv", TEXTS)
    assert f'href="{tab.url}">texts.csv<' in other.send(discard="").html
    (folder,) = settings.HOME.glob("uploads/*")
    os.utime(folder, (time.time() - 25 * 3600,) * 2)
    assert "texts.csv" not in Tab(tab.client).text
    assert not folder.exists()


def test_a_bundle_is_uploaded_with_a_study_toml(tab, text_bundle, tmp_path, settings):
    archive = shutil.make_archive(tmp_path / "bundle", "zip", text_bundle.folder.parent)
    tab.upload("bundle.zip", Path(archive).read_bytes())
    assert "study.titel is not a setting" in tab.upload("a.toml", b"[study]\ntitel = 'Mine'")
    tab.upload("a.toml", b"[study]\ntitle = 'Mine'")
    assert "can't be in a link" in tab.send(slug="my study").text
    assert (study := tab.make()).title == "Mine"
    assert (building.fixed_settings(study), [*settings.HOME.glob("uploads/*")]) == (["stimuli"], [])


def test_a_build_s_progress_and_notes_reach_the_page_as_data(tab):
    tab.upload("texts.csv", TEXTS)
    job = tab.build().context["upload"].build
    with job._lock():
        assert "Writing candidates: 12 of 12" in tab.reload().text
        assert "top-1 accuracy is 75.0%" in tab.text
    # A power cut leaves a log with no end.
    log = job.folder / ".records"
    log.write_text(log.read_text()[:-5])
    assert "It was stopped before its end." in tab.reload().text


def changed(study, /, **sections):
    values = Study.objects.get(pk=study.pk).settings
    for name, part in sections.items():
        values[name] = values[name] + part if isinstance(part, list) else values[name] | part
    return StudyFile.model_validate(values)


def rebuilt(tab, study, **sections):
    study, design = Study.objects.get(pk=study.pk), changed(study, **sections)
    assert building.rebuild_reason(study, design)
    page = Tab(tab.client, building.rebuild(study, design)).wait()
    return page, Study.objects.get(pk=study.pk).materials


SET = {"name": "sets", "display": "set"}


def test_a_draft_gets_sets_and_more_practice_and_keeps_its_review(tab, settings):
    tab.upload("texts.csv", table("id,text,label", "{n},Text {n},{label}", 100))
    study = tab.build().make()
    assert not building.rebuild_reason(study, changed(study, trials={"count": 10}))
    old, stimuli = study.materials.bundle, study.materials.stimuli_in_use
    for place, stimulus in enumerate(stimuli[:20]):
        decide(
            study, stimulus.id, *(("keep", "") if place % 2 else ("reject", "wrong_label")), "ada"
        )
    preview(study, "advice")
    page, materials = rebuilt(tab, study, conditions=[SET], trials={"practice": 3})
    study, held = (
        materials.study,
        {c.item_checksum: c.id for c in materials.bundle.manifest.candidates},
    )
    assert "The settings are saved" in page.text
    assert "trials in place of the design’s 50" in page.text
    assert (len(held), len(materials.practice_ids), study.participants.count()) == (50, 3, 0)
    rejected, kept = ({s.item_checksum for s in stimuli[n:20:2]} & held.keys() for n in (0, 1))
    assert rejected_items(study).keys() == rejected != set()
    assert reviewed(study) == {held[item] for item in kept} != set()
    assert not rejected & {s.item_checksum for s in materials.stimuli_in_use}
    assert not old.folder.exists()
    assert preview(study, "sets").record.trials.count() > 3

    _, materials = rebuilt(
        tab, study, conditions=[SET | {"name": "wide", "alpha": 0.2, "method": "aps"}]
    )
    assert materials.design.stimuli.other_alphas == (0.2,)
    _, materials = rebuilt(tab, study, stimuli={"sampling": "random", "count": 12})
    assert (len(materials.stimuli), materials.design.trials.count) == (12, 12)
    _, materials = rebuilt(tab, study, trials={"count": 20})
    assert (len(materials.stimuli), materials.design.trials.count) == (20, 20)


@pytest.mark.parametrize("end", [lambda s: set_state(s, "open"), lambda s: delete_rows(s, [])])
def test_a_draft_keeps_its_uploads_until_it_is_opened_or_deleted(tab, settings, end):
    tab.upload("texts.csv", TEXTS)
    study = tab.build().make()
    change_settings(study, changed(study, study={"consent": "Our own."}))
    assert [path.read_bytes() for path in settings.HOME.glob("drafts/*/files/*.csv")] == [TEXTS]
    end(study)
    assert [*settings.HOME.glob("drafts/*")] == []


def test_a_rebuild_that_fails_or_comes_too_late_changes_nothing(tab, monkeypatch):
    tab.upload("texts.csv", TEXTS)
    study = tab.build().make()
    page, materials = rebuilt(tab, study, conditions=[SET])
    assert "could not be built" in page.text
    assert not re.search(r"--\w|stimuli\.\w|toml", page.context["failure"])
    assert (materials.study.settings, len(materials.stimuli)) == (study.settings, 12)
    assert "could not be built" in (settings := Settings(tab.client, study)).text
    assert settings.save()
    assert "could not be built" not in Settings(tab.client, study).text

    def edit_and_build(*arguments, build=building.build):
        change_settings(study, changed(study, study={"title": "From another tab"}))
        build(*arguments)

    monkeypatch.setattr(building, "build", edit_and_build)
    page, materials = rebuilt(tab, study, trials={"practice": 2})
    assert "changed or opened meanwhile" in page.text
    assert (materials.study.title, materials.practice_ids) == ("From another tab", [])


def test_a_draft_s_copy_is_rebuilt_after_the_original_has_opened(tab):
    tab.upload("texts.csv", TEXTS)
    copy = copy_study(study := tab.build().make(), "copy")
    change_settings(study, changed(study, study={"consent": "Our own."}))
    set_state(study, "open")
    _, materials = rebuilt(tab, copy, trials={"practice": 2})
    assert len(materials.practice_ids) == 2

    # The original's Settings say to start again from its own file, which keeps its design.
    assert "can’t be built again here" in Settings(tab.client, study).text
    again = Tab(tab.client)
    again.upload("texts.csv", TEXTS)
    again.upload("study.toml", tab.client.get(f"/console/s/{study}/data/study.toml").getvalue())
    _, materials = rebuilt(tab, again.build().make("again"), trials={"practice": 2})
    assert (len(materials.practice_ids), materials.design.study.consent) == (2, "Our own.")


def test_a_researcher_s_own_headings_and_file_names_need_no_choice(tab):
    rows = (f"T{n},Ticket {n},{CLASSES[n % 4]},Email" for n in range(12))
    tab.upload("a.csv", "\n".join(["Ticket No,Message,Correct category,Reason", *rows]).encode())
    for name in ("GPT-4 results.csv", "2 Small (v2).csv"):
        tab.upload(name, table("Ticket No,Reason given", "T{n},It says {label}."))
    assert "a.csv, GPT-4 results.csv" in tab.client.get("/console/").text
    conditions = tab.build().make().materials.design.conditions
    assert [(c.name, c.explanations, [*c.factors.values()]) for c in conditions] == [
        ("alone", [], []),
        ("GPT-4 results", [], ["GPT-4_results", "none"]),
        ("GPT-4 results explained", ["reason given"], ["GPT-4_results", "shown"]),
        ("Small v2", [], ["Small_v2", "none"]),
        ("Small v2 explained", ["reason given"], ["Small_v2", "shown"]),
    ]
    overview = tab.client.get("/console/s/own/").text
    assert 'name="count" type="number" value="30"' in overview


def test_table_rows_take_further_advisers_and_explanations(tab):
    rows = (f'{n},{CLASSES[n % 4]},{20 + n},"{{""age"": 0.{n}}}"' for n in range(12))
    tab.upload("rows.csv", "\n".join(["id,label,age,Weights", *rows]).encode())
    tab.upload("big.csv", table("id", "{n}"))
    tab.upload("small.csv", table("id", "{n}").replace(b"cat", b"Cat"))
    advice = (f"{n},{CLASSES[n % 4] * (n > 2)}" for n in range(12))
    tab.upload("an expert.csv", "\n".join(["id,advice", *advice]).encode())
    assert "Choose a column" in tab.build().text
    choices = {"stimuli.fields": ["age"], "explanation_bars": "Weights"}
    bundle = (materials := tab.build(**choices).make().materials).bundle
    assert [(c.name, c.display, c.explanations) for c in materials.design.conditions][4:] == [
        ("small explained", "top_k", ["weights"]),
        ("an expert", "given", []),
        ("an expert explained", "given", ["weights"]),
    ]
    assert [*bundle.manifest.advisers] == ["big", "small", "an_expert"]
    assert bundle.manifest.explanation_names() == ["weights"]
    assert all(item.text == f"age: {20 + int(item.source)}" for item in bundle.stimuli)


def test_a_zip_may_hold_maps_beside_the_items_pictures(tab):
    files = {f"{folder}/{n}.png": picture(n) for folder in ("photos", "maps") for n in range(12)}
    files["items.csv"] = table("file,label,map", "{n}.png,{label},maps/{n}.png")
    tab.upload("all.zip", zipped(files))
    study = tab.build(images="all.zip/photos", explanation_overlay="map").make()
    assert {item.explanations["map"].kind for item in study.materials.bundle.stimuli} == {"overlay"}


@pytest.mark.slow
@pytest.mark.parametrize("example", ["saliency", "sliders", "training", "two-models"])
def test_an_example_s_own_inputs_become_a_study_from_that_design(tab, example):
    tab.upload("inputs.zip", zipped(inputs_for(example)))
    assert not tab.build(design=example).context.get("failure")
    design = tab.make().materials.design
    asked = examples()[example][1]
    assert (design.conditions, design.trials.answer) == (asked.conditions, asked.trials.answer)


def test_someone_with_no_data_starts_from_the_example_or_downloads_it(tab):
    download = tab.client.get("/console/new/labeling/example.zip").getvalue()
    assert zipfile.ZipFile(io.BytesIO(download)).namelist() == [
        *tab.send(example="").context["upload"].contents
    ]
    materials = tab.build().make().materials
    assert [*materials.bundle.manifest.advisers] == ["strong", "weak"]
    assert [c.explanations for c in materials.design.conditions] == [[], ["highlights"]] * 2


@pytest.mark.slow
def test_one_button_adds_simulated_participants_and_leads_to_their_report(tab):
    study = tab.send(example="").build().make()
    pages = [
        f"/console/s/{study}/{n}/?cohort=simulated" for n in ("monitor", "payments", "analysis")
    ]
    assert all("Add simulated participants" in tab.client.get(page).text for page in pages)
    address = f"/console/s/{study}/analysis/simulate/"
    assert "Add from 1 to 1,000" in tab.client.post(address, {"count": "0"}, follow=True).text
    assert tab.client.post(address, {"count": "8"}).url == pages[-1]
    while "It is running" in (text := tab.client.get(pages[-1]).text):
        time.sleep(0.2)
    assert ("Read the report" in text, "8 finished" in text, "failed" in text) == (
        True,
        True,
        False,
    )
    report = tab.client.get(f"/console/s/{study}/analysis/report.html?cohort=simulated")
    monitor = tab.client.get(f"/console/s/{study}/monitor/").context
    assert (monitor["cohort"], monitor["shows_outcomes"]) == ("simulated", True)
    assert b"weak_explained" in report.getvalue()
    assert {person.cohort for person in study.participants.all()} == {"simulated"}


def test_a_simulation_says_so_if_the_design_changes_under_it(short_study, monkeypatch):
    def change_and_go_on(*arguments, go_on=participants._take_trials):
        change_settings(short_study, changed(short_study, study={"title": "Another"}), True)
        go_on(*arguments)

    monkeypatch.setattr(participants, "_take_trials", change_and_go_on)
    with pytest.raises(CommandError, match="settings were changed meanwhile"):
        run("simulate", short_study.slug, "--participants", 1)
