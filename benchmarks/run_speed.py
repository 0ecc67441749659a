"""Whole runs with ResNet-18 and a cold cache, on crops of 500 × 375.

    python -m benchmarks.run_speed PHOTOS peer       # 1,000 photos, beside plain_script.py
    python -m benchmarks.run_speed PHOTOS scaling    # 500 and 5,000 photos: time and memory

Memory is the peak of the proportional set sizes of all the run's processes, added up.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.materials import seconds, write_crops


def timed(*arguments: object) -> float:
    """Return the seconds that a module takes."""
    command = [sys.executable, "-m", *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def measured(*arguments: object) -> tuple[float, float]:
    """Return a module's seconds and gigabytes. Watching its memory takes a twentieth of a core."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        while process.poll() is None:
            peak = max(peak, _kilobytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def _kilobytes(session: int) -> int:
    total = 0
    for file in Path("/proc").glob("[0-9]*/smaps_rollup"):
        with suppress(OSError):
            if os.getsid(int(file.parent.name)) == session:
                total += sum(map(int, re.findall(r"^Pss: +(\d+)", file.read_text(), re.MULTILINE)))
    return total


def build(photos: Path, settings: str = "") -> tuple[object, ...]:
    """Return a run's command. Few photos may not fill the corruptions' quotas, so those are 0."""
    config = photos.with_suffix(".toml")
    config.write_text(f"[stimuli]\nclean = 1\ncorrupted = 0\n{settings}")
    options = ("--model", "resnet18.a1_in1k", "--device", "cpu", "--config", config)
    run = photos.with_suffix(".run")
    return "labeling_study", "build_stimuli", "--images", photos, "--out", run, *options


def beside_peer(source: Path, folder: Path) -> None:
    photos = write_crops(source, folder / "photos", 1000)
    ours, peer = timed(*build(photos)), timed("benchmarks.plain_script", photos, folder / "out")
    print(f"1,000 photos: ours {ours:.0f} s, plain script {peer:.0f} s, ratio {peer / ours:.2f}")


def scaling(source: Path, folder: Path) -> None:
    (short, less), (long, more) = (
        measured(*build(write_crops(source, folder / str(count), count))) for count in (500, 5000)
    )
    print(f"500 photos: {short:.0f} s, {less:.2f} GB. 5,000: {long:.0f} s, {more:.2f} GB")
    print(
        f"Time grew {long / short:.1f}-fold. Extrapolated to 50,000: {11 * more - 10 * less:.1f} GB"
    )
    again = timed(*build(folder / "5000", "alpha = 0.1"))
    print(f"5,000 again, at another alpha: {again:.0f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        {"peer": beside_peer, "scaling": scaling}[sys.argv[2]](Path(sys.argv[1]), Path(name))
