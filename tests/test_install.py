"""The wheel, installed outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.host import CHECKOUT, Host

pytestmark = pytest.mark.slow


def python(*arguments):
    subprocess.run([sys.executable, "-m", *arguments], check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    python("build", "--no-isolation", "--outdir", folder, CHECKOUT)
    python("venv", "--without-pip", folder / "venv")
    python("pip", "--python", folder / "venv", "install", "--no-compile", *folder.glob("*.whl"))
    return folder / "venv"


@pytest.fixture
def installed(environment, tmp_path):
    host = Host(tmp_path, program=[environment / "bin" / "labeling-study"])
    yield host
    host.kill()


def test_the_base_install_loads_a_bundle_and_serves_it_without_torch(installed, bundle):
    assert '"pipeline" extra' in installed.refusal("demo")
    slug, _ = installed.load(bundle.folder)
    installed.serve()
    installed.run("simulate", slug, "--participants", 1, "--url", installed.url)
    assert len(installed.export(slug)["responses"]) == 16
    installed.run("create_counting_study", "--slug", "shapes")
    installed.run("simulate", "shapes", "--participants", 1, "--url", installed.url)
    assert len(installed.export("shapes")["dialogues"]) == 20
    assert '"analysis" extra' in installed.refusal("analyze", "export2", "--out", "results")
    assert httpx.get(f"{installed.url}/static/labeling/trial.js").status_code == 200


def test_with_the_pipeline_s_libraries_the_demo_works_and_can_be_run_again(installed, environment):
    # Lends this environment's torch, and not its checkout, to save installing gigabytes again.
    lent = Path(sysconfig.get_path("purelib", vars={"base": environment})) / "lent.pth"
    lent.write_text(sysconfig.get_path("purelib"))
    try:
        said = installed.run("demo", "--no-serve", "--port", installed.port)
        installed.serve("demo")
    finally:
        lent.unlink()
    previews = httpx.get(next(word for word in said.split() if "/preview/" in word)).text
    assert all(f">{name}</a>" in previews for name in ("baseline", "top1", "top10", "raps"))
    installed.run("simulate", "demo", "--participants", 4, "--url", installed.url)
    assert len(installed.export("demo")["responses"]) == 4 * 6
    installed.run("simulate", "demo-counting", "--participants", 1, "--url", installed.url)
    assert len(installed.export("demo-counting")["dialogues"]) == 6
    installed.run("simulate", "demo-buttons", "--participants", 1, "--url", installed.url)
    assert {row["look"] for row in installed.export("demo-buttons")["responses"]} == {"whole"}
    installed.run("simulate", "demo-saliency", "--participants", 1, "--url", installed.url)
    assert {row["accepted"] for row in installed.export("demo-saliency")["responses"]} <= {"0", "1"}
