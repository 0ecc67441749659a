"""WideResNet-101-2 on the CPU, from JPEGs to logits, beside an eager torchvision loop.

python -m benchmarks.model_speed PHOTOS
"""

import sys
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from timm import create_model
from torchvision.models import Wide_ResNet101_2_Weights, wide_resnet101_2

from benchmarks.materials import compare, seconds, write_crops
from stimuli_pipeline.bundle import CLEAN
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.photos import check_photos
from stimuli_pipeline.processes import SINGLE_PROCESS
from stimuli_pipeline.scoring.model_scorer import ModelScorer
from stimuli_pipeline.scoring.models.loading import PAPER_MODEL, load_classifier
from stimuli_pipeline.scoring.scorer import Precision, Speed
from stimuli_pipeline.settings import StimuliSettings

PHOTOS = 64


def random_weights(path: Path, architecture: str = PAPER_MODEL) -> torch.nn.Module:
    """They take as long as trained ones. Residual branches are damped, as training leaves them."""
    torch.manual_seed(0)
    is_paper_s = architecture == PAPER_MODEL
    model = wide_resnet101_2() if is_paper_s else create_model(architecture, zero_init_last=False)
    for name, weight in model.state_dict().items():
        if name.endswith("bn3.weight"):
            weight.fill_(0.1)
    torch.save(model.state_dict(), path)
    return model.eval()


def main() -> None:
    with TemporaryDirectory() as name:
        folder, serial, logits = Path(name), count(), {}
        crops = write_crops(Path(sys.argv[1]), folder / "photos", PHOTOS)
        photos = check_photos(open_dataset(crops), "Checking")
        model = random_weights(folder / "weights.pth")
        classifier = load_classifier(weights=folder / "weights.pth", device=torch.device("cpu"))
        transform = Wide_ResNet101_2_Weights.IMAGENET1K_V1.transforms()

        def ours(precision: Precision = "full") -> None:
            run, speed = folder / f"run{next(serial)}", Speed(precision=precision)
            scorer = ModelScorer(classifier, StimuliSettings(), run, speed, SINGLE_PROCESS)
            scorer.score(photos, [CLEAN], "Scoring")
            logits[precision] = scorer.logits(photos, CLEAN)

        @torch.no_grad()
        def peer(batch_size: int) -> None:
            inputs = torch.stack([transform(Image.open(photo.path)) for photo in photos])
            logits["peer"] = torch.cat([model(batch) for batch in inputs.split(batch_size)]).numpy()

        # A run prepares the model once, for many thousands of pictures.
        for precision in ("full", "mixed"):
            taken = seconds(partial(classifier.fast_module, precision))
            print(f"Preparing the model for {precision} precision: {taken:.1f} s")
        compare(f"{PHOTOS} photos, peer in batches of 8", ours, lambda: peer(8), rounds=3)
        compare(f"{PHOTOS} photos, peer in batches of 32", ours, lambda: peer(32), rounds=1)
        compare("In mixed precision, peer at 8", lambda: ours("mixed"), lambda: peer(8), rounds=1)
        for precision in ("full", "mixed"):
            gap = np.abs(logits[precision] - logits["peer"]).max() / logits["peer"].std()
            print(f"In {precision} precision, logits are within {gap:.1e} standard deviations")


if __name__ == "__main__":
    main()
