"""ResNet-18's top-1 accuracy under the three random corruptions: ours, and the reference's.

python -m benchmarks.corruption_accuracy PHOTOS
"""

import sys
from itertools import product
from pathlib import Path

import imagecorruptions
import numpy as np
import timm
import torch
from PIL import Image

from stimuli_pipeline.corruptions import corrupt
from stimuli_pipeline.datasets import open_dataset
from stimuli_pipeline.datasets.decoding import read_photo

PHOTOS = 500

if __name__ == "__main__":
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photos = open_dataset(Path(sys.argv[1]))[:PHOTOS]
    np.random.seed(0)
    for name, severity in product(("snow", "frost", "glass_blur"), (2, 5)):
        hits = []
        for seed, photo in enumerate(photos):
            pixels = np.array(read_photo(photo.path))
            both = (
                corrupt(pixels, name, severity, seed),
                imagecorruptions.corrupt(pixels, severity, name),
            )
            with torch.inference_mode():
                logits = model(torch.stack([transform(Image.fromarray(each)) for each in both]))
            hits.append((logits.argmax(dim=1) == photo.label).numpy().astype(float))
        ours, theirs = np.transpose(hits)
        margin = 1.96 * np.std(ours - theirs) / np.sqrt(len(hits))
        print(f"{name} {severity}: ours {ours.mean():.1%}, peer {theirs.mean():.1%} ± {margin:.1%}")
