"""The five corruptions beside imagecorruptions-imaug, at 500 × 375 and severity 5, on one core.

python -m benchmarks.corruption_speed PHOTOS
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import imagecorruptions
import numpy as np
import torch

from benchmarks.materials import IMAGENET_SHAPE, compare
from stimuli_pipeline.corruptions import PAPER_CORRUPTIONS, corrupt
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.decoding import read_photo

PHOTOS = 20


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    listed = open_dataset(Path(sys.argv[1]))[:PHOTOS]
    photos = [np.array(read_photo(photo.path).resize(IMAGENET_SHAPE)) for photo in listed]

    def run(function: Callable[..., object], names: Sequence[str]) -> None:
        for seed, photo in enumerate(photos):
            for name in names:
                function(photo, name, seed)

    ours = partial(run, lambda photo, name, seed: corrupt(photo, name, 5, seed))
    peer = partial(run, lambda photo, name, _: imagecorruptions.corrupt(photo, 5, name))
    print(f"Seconds for {PHOTOS} photos")
    for names in (*([name] for name in PAPER_CORRUPTIONS), PAPER_CORRUPTIONS):
        compare(", ".join(names), partial(ours, names), partial(peer, names), rounds=3)


if __name__ == "__main__":
    main()
