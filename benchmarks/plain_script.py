"""The pipeline as a lab would glue it together from timm, imagecorruptions-imaug and TorchCP.

    python -m benchmarks.plain_script PHOTOS OUT

It does less than build_stimuli: no checks, no duplicates, no report. It keeps every corrupted photo
in memory, so that it never makes one twice.
"""

import csv
import sys
from pathlib import Path

import imagecorruptions
import numpy as np
import timm
import torch
from PIL import Image

from benchmarks import torchcp_peer

CORRUPTIONS = ("none", "defocus_blur", "snow", "frost", "zoom_blur", "glass_blur")


def main(folder: Path, out: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    photos = [np.array(Image.open(folder / row["file"]).convert("RGB")) for row in rows]
    labels, half = torch.tensor([int(row["label"]) for row in rows]), len(rows) // 2

    @torch.no_grad()
    def score(pictures: list[np.ndarray]) -> torch.Tensor:
        batches = (pictures[start : start + 32] for start in range(0, len(pictures), 32))
        inputs = (torch.stack([transform(Image.fromarray(p)) for p in batch]) for batch in batches)
        return torch.cat([model(batch) for batch in inputs])

    known, one_group = (score(photos[:half]), labels[:half]), torch.zeros(half)
    out.mkdir()
    for name in CORRUPTIONS:
        pictures = [
            p if name == "none" else imagecorruptions.corrupt(p, 5, name) for p in photos[half:]
        ]
        logits = score(pictures)
        sizes = torchcp_peer.fit_and_predict("Raps", *known, logits, "all", one_group).sum(1)
        loss = torch.nn.functional.cross_entropy(logits, labels[half:], reduction="none")
        if name == "none":
            easy_up_to = loss[sizes > 1].median()
        for difficulty in (loss <= easy_up_to, loss > easy_up_to):
            small = sizes <= sizes[difficulty & (sizes > 1)].median()
            for stratum in (difficulty & small, difficulty & ~small):
                for row in stratum.nonzero()[:50, 0].tolist():
                    Image.fromarray(pictures[row]).save(out / f"{name}-{row}.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
