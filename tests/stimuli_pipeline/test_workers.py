import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from stimuli_pipeline import workers
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.progress import listener, track
from stimuli_pipeline.workers import in_workers
from tests.host import CHECKOUT


@pytest.mark.parametrize("can_fork", [True, False])
def test_lent_arrays_arrive_in_order_also_if_they_overflow_their_slot(can_fork, monkeypatch):
    monkeypatch.setattr(workers, "CAN_FORK", can_fork)
    monkeypatch.setattr(workers, "SLOT_BYTES", 5000)

    def make(task):
        return [np.full(size, task + size) for size in (0, 300, 20 * task, 7)]

    with in_workers(make, range(30), 2, lend_arrays=True) as results:
        for task, arrays in zip(range(30), results, strict=True):
            assert [array.tolist() for array in arrays] == [array.tolist() for array in make(task)]


def test_a_mistake_met_in_a_worker_keeps_its_one_message():
    def fail(task):
        raise PipelineError("Do this.")

    with pytest.raises(PipelineError, match=r"^Do this\.$"), in_workers(fail, [1, 2], 2) as results:
        list(results)


def test_a_worker_that_is_killed_is_reported():
    def die(task):
        os.kill(os.getpid(), signal.SIGKILL)

    with (
        pytest.raises(PipelineError, match="lack of memory"),
        in_workers(die, [1, 2], 2) as results,
    ):
        list(results)


def test_workers_end_when_their_parent_is_killed():
    code = """
import os, time
from stimuli_pipeline.workers import in_workers
with in_workers(time.sleep, [0, 600, 600], 2) as results:
    print(next(results), flush=True)
    os.kill(os.getpid(), 9)
"""
    # The output ends only when every process that holds it open has ended.
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=CHECKOUT, capture_output=True, timeout=60
    )
    assert (run.returncode, run.stdout) == (-signal.SIGKILL, b"None\n")


def test_a_forked_worker_frees_none_of_its_parent_s_garbage():
    code = """
import gc, os
from stimuli_pipeline.workers import in_workers
class OnDevice:
    def __del__(self, parent=os.getpid()):
        assert os.getpid() == parent
def leave_garbage():
    cycle = OnDevice()
    cycle.itself = cycle
os.register_at_fork(before=leave_garbage, after_in_child=lambda: [[] for _ in range(9999)])
with in_workers(lambda _: (gc.collect(), gc.isenabled())[1], [1, 2], 2) as results:
    print(*results, gc.isenabled())
"""
    run = subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT, capture_output=True)
    assert (run.stdout, run.stderr) == (b"True True True\n", b"")


def test_a_listener_gets_the_progress_in_place_of_a_bar(capsys):
    told = []
    token = listener.set(lambda *progress: told.append(progress))
    assert list(track("ab", "Reading", 2)) == ["a", "b"]
    listener.reset(token)
    assert (told, capsys.readouterr().err) == ([("Reading", 1, 2), ("Reading", 2, 2)], "")
