"""The pipeline as a lab would glue it together from timm, imagecorruptions-imaug and TorchCP.

    python -m benchmarks.plain_script PHOTOS OUT [--model M --weights FILE --device D --workers N]

It does less than build_stimuli: no checks, no duplicates, no report. It keeps every corrupted photo
in memory, so that it never makes one twice.
"""

import argparse
import csv
from pathlib import Path

import imagecorruptions
import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader

from benchmarks import torchcp_peer

CORRUPTIONS = ("none", "defocus_blur", "snow", "frost", "zoom_blur", "glass_blur")


def main(folder: Path, out: Path, model: str, weights: str, device: str, workers: int) -> None:
    network = timm.create_model(model, pretrained=not weights, checkpoint_path=weights)
    network.eval().to(device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    paths = [folder / row["file"] for row in rows]
    labels, half = torch.tensor([int(row["label"]) for row in rows]), len(rows) // 2

    @torch.no_grad()
    def score(paths: list[Path], name: str) -> tuple[list[np.ndarray], torch.Tensor]:
        def load(files: list[Path]) -> tuple[list[np.ndarray], torch.Tensor]:
            batch = [np.array(Image.open(file).convert("RGB")) for file in files]
            batch = [p if name == "none" else imagecorruptions.corrupt(p, 5, name) for p in batch]
            return batch, torch.stack([transform(Image.fromarray(p)) for p in batch])

        pictures, logits = [], []
        forked = {"num_workers": workers, "multiprocessing_context": "fork"} if workers else {}
        for batch, inputs in DataLoader(paths, 32, collate_fn=load, **forked):
            pictures += batch
            logits.append(network(inputs.to(device)).cpu())
        return pictures, torch.cat(logits)

    known, one_group = (score(paths[:half], "none")[1], labels[:half]), torch.zeros(half)
    out.mkdir()
    for name in CORRUPTIONS:
        pictures, logits = score(paths[half:], name)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--weights")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=0)
    main(**vars(parser.parse_args()))
