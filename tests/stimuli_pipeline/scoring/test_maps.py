import io

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.loading import PAPER_PREPROCESSING
from stimuli_pipeline.scoring.models.maps import Mapper
from stimuli_pipeline.settings import StimuliSettings

# Its classes are red and green, and it looks at the middle 32 × 32 of a picture resized to 40.
MODEL = """
import torch
PREPROCESSING = {"input_size": (3, 32, 32), "mean": (0, 0, 0), "std": (1, 1, 1), "crop_pct": 0.8}

def model():
    colours = torch.nn.Conv2d(3, 2, 1)
    colours.bias.data[:] = -3
    colours.weight.data = 50 * torch.eye(3)[CHANNELS, :, None, None]
    pool = torch.nn.AdaptiveAvgPool2d(1)
    return torch.nn.Sequential(colours, torch.nn.AvgPool2d(2), pool, torch.nn.Flatten())
"""


def hottest(png, box, size):
    """The place in the picture, in pixels, on which the map's highest values lie."""
    levels = np.asarray(Image.open(io.BytesIO(png)))
    rows, columns = np.nonzero(levels > 0.8 * levels.max())
    shares = (np.array([columns.mean(), rows.mean()]) + 0.5) / levels.shape[::-1]
    return (box[:2] + shares * box[2:]) * size


def test_each_model_s_map_lies_on_what_decided_its_top_label(tmp_path, no_workers):
    spots = {}
    for number in range(8):
        channel, x, y = number % 2, 58 + 5 * number, 20 + 3 * number
        pixels = np.zeros((80, 160, 3), np.uint8)
        pixels[y - 6 : y + 6, x - 6 : x + 6, channel] = 255
        # Only the second model sees blue, and it takes that for the other colour.
        pixels[55:69, 72:88, 2] = 255
        (folder := tmp_path / "photos" / ["red", "green"][channel]).mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(pixels).save(folder / f"{number}.png")
        spots[f"{number}.png"] = x, y
    models = {name: str(tmp_path / f"{name}.py") for name in ("good", "blue")}
    for name, channels in zip(models, ([0, 1], [2, 1]), strict=True):
        (tmp_path / f"{name}.py").write_text(MODEL.replace("CHANNELS", str(channels)))
    settings = StimuliSettings(
        sampling="random", count=2, calibration_share=0, least_accuracy=0, explain=["gradcam"]
    )
    sources = [Source("model", file, name) for name, file in models.items()]
    job = Job(tmp_path / "photos", tmp_path / "run", settings, sources, classes=["red", "green"])
    bundle = build_stimuli(job)
    assert len(bundle.candidates) == 5
    assert len([*bundle.folder.glob("explanations/*")]) <= 2 * 5
    for candidate in bundle.candidates.values():
        for name, spot in {"good": spots[candidate.source], "blue": (80, 62)}.items():
            block = candidate.explanations_of(name)["gradcam"]
            assert block.box == (0.3, 0.1, 0.4, 0.8)
            png = (bundle.folder / block.files[0]).read_bytes()
            assert hottest(png, block.box, (160, 80)) == pytest.approx(spot, abs=2)


def classifier_of(module, **changes):
    return Classifier(None, module, PAPER_PREPROCESSING | changes, torch.device("cpu"))


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_a_map_lies_in_its_place_however_the_model_crops(tmp_path, mode):
    exec(MODEL.replace("CHANNELS", "[0, 1]"), source := {})
    pixels = np.zeros((300, 150, 3), np.uint8)
    pixels[110:130, 90:110, 0] = 255
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    classifier = classifier_of(source["model"](), crop_mode=mode, mean=(0,) * 3, std=(1,) * 3)
    [(png, box)] = Mapper(classifier, "LayerGradCam").maps([path], [0])
    assert hottest(png, box, (150, 300)) == pytest.approx((100, 120), abs=2)
    assert min(box) >= 0
    assert max(box[0] + box[2], box[1] + box[3]) <= 1


def test_a_resnet_s_map_is_its_class_activation_map(resnet, demo_photos):
    """Where a linear layer follows the pooling, Grad-CAM is CAM (Selvaraju et al., section 3.1)."""
    photo = next(path for path in sorted(demo_photos.rglob("*.*")) if path.suffix != ".csv")
    mapper = Mapper(resnet, "LayerGradCam")
    with Image.open(photo) as image:
        features = resnet.module.forward_features(mapper.inputs([image]))
    label = int(resnet.module.forward_head(features).argmax())
    cam = torch.einsum("c,chw->hw", resnet.module.fc.weight[label], features[0]).relu()
    expected = torch.nn.functional.interpolate(cam[None, None] / cam.max(), 224, mode="bilinear")
    [(png, _)] = mapper.maps([photo], [label])
    assert np.abs(np.asarray(Image.open(io.BytesIO(png))) - 255 * expected[0, 0].numpy()).max() < 2


@pytest.mark.parametrize("name", ["test_vit", "swin_tiny_patch4_window7_224"])
def test_a_model_without_convolutional_features_is_refused(resnet, name):
    small = {"depths": (1, 1), "num_heads": (1, 1), "embed_dim": 8} if "swin" in name else {}
    classifier = classifier_of(timm.create_model(name, img_size=224, **small))
    classifier.identity = resnet.identity
    with pytest.raises(PipelineError, match="convolutional features"):
        Mapper(classifier, "LayerGradCam")
