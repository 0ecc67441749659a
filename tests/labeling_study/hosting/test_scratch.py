import subprocess
import sys

from django.conf import settings

from labeling_study.hosting.scratch import scratch
from labeling_study.studies.privacy.erasure import withdraw
from tests.host import CHECKOUT
from tests.labeling_study.visitor import Visitor


def test_an_erasure_sweeps_up_what_a_killed_process_left_and_no_folder_in_use(study):
    (left := settings.HOME / ".scratch-leftover" / "files").mkdir(parents=True)
    with scratch() as folder:
        withdraw(Visitor(study).consent().record)
        assert (folder.exists(), left.exists()) == (True, False)
    assert not list(settings.HOME.glob(".scratch-*"))


def test_kill_9_leaves_no_temporary_folder(tmp_path):
    program = f"""
import os, pathlib, signal
from labeling_study.hosting.scratch import scratch
with scratch(pathlib.Path({str(tmp_path)!r})) as folder:
    (folder / "responses.csv").write_text("private")
    os.killpg(0, signal.SIGKILL)
"""
    # The output ends only when whatever tidies up has ended too.
    killed = subprocess.run(
        [sys.executable, "-c", program], cwd=CHECKOUT, capture_output=True, start_new_session=True
    )
    assert (killed.returncode, list(tmp_path.iterdir())) == (-9, [])
