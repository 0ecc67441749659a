import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from stimuli_pipeline.bundle import Bundle, BundleError, BundleWriter, Manifest, unpack_bundle
from stimuli_pipeline.bundle.migrations import migrated


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle.folder, tmp_path / "bundle")


def test_a_folder_its_run_folder_and_its_zips_are_one_bundle(bundle, tmp_path):
    zips = [
        shutil.make_archive(tmp_path / "flat", "zip", bundle.folder),
        shutil.make_archive(tmp_path / "nested", "zip", bundle.folder.parent),
    ]
    for number, source in enumerate([bundle.folder, bundle.folder.parent, *zips]):
        assert unpack_bundle(tmp_path / source, tmp_path / str(number)).checksum == bundle.checksum


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "pictures/snow-hard-large-1.png",
            lambda b: b[:-1],
            "snow-hard-large-1.png does not match",
        ),
        (
            "manifest.json",
            lambda b: b.replace(b'"loss": 1.0', b'"loss": 2.0'),
            "manifest.json does not",
        ),
        ("manifest.json", lambda b: b[:500], "manifest.json can't be read"),
        ("labels/7.jpg", None, "labels/7.jpg is missing"),
        ("SHA256SUMS", lambda b: b.split(b"\n", 1)[1], "does not list labels/0.jpg"),
        ("SHA256SUMS", lambda b: b.replace(b"labels/0.jpg", b"../0.jpg"), "line 1 of SHA256SUMS"),
    ],
)
def test_damage_is_named(copy, tmp_path, name, change, cause):
    if change:
        (copy / name).write_bytes(change((copy / name).read_bytes()))
    else:
        (copy / name).unlink()
    with pytest.raises(BundleError, match=cause):
        unpack_bundle(copy, tmp_path / "out")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_bundle_from_a_newer_release_says_so(copy, tmp_path):
    edit_manifest(copy, format_version=4, settings="in a new form")
    for read in (Bundle, lambda folder: unpack_bundle(folder, tmp_path / "out")):
        with pytest.raises(BundleError, match=r"newer release.*version 4.*Upgrade"):
            read(copy)


def test_a_bundle_opens_whatever_methods_and_limits_the_settings_have_today(copy, bundle):
    stored = bundle.manifest.settings.model_dump() | {"severity": 9}
    edit_manifest(copy, settings=stored)
    text = (copy / "manifest.json").read_text()
    (copy / "manifest.json").write_text(text.replace('"raps"', '"retired"'))
    settings = Bundle(copy).manifest.settings
    assert (settings.method, settings.severity) == ("retired", 9)


def test_migrations_apply_in_order_from_a_document_s_version():
    steps = [lambda d, step=step: d | {"steps": d["steps"] + step} for step in "ab"]
    for version, expected in (("", "ab"), (', "format_version": 2', "b")):
        document = migrated(f'{{"steps": ""{version}}}'.encode(), steps, "The file")
        assert document == {"steps": expected, "format_version": 3}


def test_a_zip_that_is_cut_off_or_swells_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", b" " * 65 * 2**20)
    with pytest.raises(BundleError, match="over the limit of 64 MB"):
        unpack_bundle(tmp_path / "bundle.zip", tmp_path / "out")
    (tmp_path / "bundle.zip").write_bytes((tmp_path / "bundle.zip").read_bytes()[:1000])
    with pytest.raises(BundleError, match="is damaged"):
        unpack_bundle(tmp_path / "bundle.zip", tmp_path / "out")


def test_the_bundle_and_the_settings_load_nothing_heavy():
    code = "import sys, stimuli_pipeline.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "nltk", "PIL", "django"} & set(loaded)


def test_a_bundle_holds_given_advice_options_and_blocks_of_a_kind_that_is_not_installed(
    few_bundle, tmp_path
):
    writer, document = BundleWriter(tmp_path / "made"), few_bundle.manifest.model_dump(mode="json")
    for file in few_bundle.folder.glob("*/*"):
        writer.add(file.relative_to(few_bundle.folder).as_posix(), file.read_bytes())
    main, sound = document["advisers"]["main"], {"kind": "sound", "files": [], "pitch": 440}
    document["advisers"]["nurse"] = main | {"has_scores": False, "set_kinds": []}
    for candidate in document["candidates"]:
        candidate["advice"]["nurse"] = {"true_rank": None}
    first = document["candidates"][0]
    first["advice"]["nurse"] = {"labels": [3, 0], "true_rank": 2, "explanations": {"hum": sound}}
    first["options"] = few_bundle.ranking(few_bundle.manifest.candidates[0])[:5]
    writer.finish(Manifest.model_validate(document), few_bundle.tree)

    bundle = unpack_bundle(tmp_path / "made", tmp_path / "copy")
    answered, abstained, *_ = bundle.manifest.candidates
    assert [bundle.ranking(c, "nurse") for c in (answered, abstained)] == [[3, 0], []]
    assert bundle.ranking(answered) == first["options"]
    assert answered.explanations_of("nurse")["hum"].model_dump() == sound
    assert not answered.explanations_of("main")
