import shutil
import subprocess
import sys
import zipfile

import pytest

from stimuli_pipeline.bundle import BundleError, unpack_bundle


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
        ("manifest.json", lambda b: b.replace(b'version": 1', b'version": 2'), "Upgrade"),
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


def test_a_zip_that_is_cut_off_or_swells_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", b" " * 65 * 2**20)
    with pytest.raises(BundleError, match="over the limit of 64 MB"):
        unpack_bundle(tmp_path / "bundle.zip", tmp_path / "out")
    (tmp_path / "bundle.zip").write_bytes((tmp_path / "bundle.zip").read_bytes()[:1000])
    with pytest.raises(BundleError, match="is damaged"):
        unpack_bundle(tmp_path / "bundle.zip", tmp_path / "out")


def test_the_bundle_module_loads_nothing_heavy():
    code = "import sys, stimuli_pipeline.bundle; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "nltk", "PIL", "django"} & set(loaded)
