"""Check the CUDA path against the CPU, and time the paper's whole job on it.

    python -m benchmarks.cuda PHOTOS [--photos 50000] [--device cuda]

PHOTOS is any labelled folder. The job runs on crops of it, with random weights, so it needs no
download, and about 3 GB of temporary disk. It is timed with each value of --corrupt-on.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.materials import write_crops
from benchmarks.model_speed import random_weights
from benchmarks.run_speed import measured
from stimuli_pipeline.corruptions import PAPER_CORRUPTIONS, corrupt
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.scoring.models.devices import find_device
from stimuli_pipeline.scoring.models.loading import load_classifier

# Random weights know no labels, so the accuracy check is off and all strata's quotas but one are 0.
SETTINGS = """[stimuli]
least_accuracy = 0
corrupted = 0
clean = { easy_small = 1, easy_large = 0, hard_small = 0, hard_large = 0 }
"""


def check(photos: Path, weights: Path, device: torch.device) -> None:
    images = [read_photo(path) for path in sorted(photos.glob("*.jpg"))[:4]]
    for name in PAPER_CORRUPTIONS:
        worst = 0.0
        for severity in range(1, 6):
            pixels = torch.from_numpy(np.array(images[0]))
            here, there = (
                corrupt(p, name, severity).cpu().int() for p in (pixels, pixels.to(device))
            )
            worst = max(worst, ((here - there).abs() > 1).float().mean().item())
        print(f"{name}: {worst:.4%} of values are over one grey level from the CPU's")
        assert worst < 0.001

    cpu, other = (load_classifier(weights=weights, device=d) for d in (torch.device("cpu"), device))
    crops = torch.from_numpy(np.stack([cpu.crop(image) for image in images]))
    expected = cpu.logits(crops)
    for precision, tolerance in (("full", 1e-3), ("mixed", 1e-1)):
        error = np.abs(other.logits(crops, precision) - expected).max() / expected.std()
        print(f"{precision} precision: logits are within {error:.1e} standard deviations")
        assert error < tolerance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    device = find_device(options.device)
    with TemporaryDirectory() as name:
        folder = Path(name)
        weights, config = folder / "weights.pth", folder / "study.toml"
        random_weights(weights)
        config.write_text(SETTINGS)
        check(write_crops(options.source, folder / "few", 4), weights, device)
        photos = write_crops(options.source, folder / "photos", options.photos)
        for place in ("workers", "device"):
            seconds, gigabytes = measured(
                *("labeling_study", "build_stimuli", "--images", photos, "--out", folder / place),
                *("--weights", weights, "--config", config),
                *("--device", device, "--corrupt-on", place),
            )
            print(f"--corrupt-on {place}: {seconds:.0f} s, {gigabytes:.1f} GB of host memory")


if __name__ == "__main__":
    main()
