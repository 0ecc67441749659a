from urllib.error import URLError

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from torch.nn.functional import conv2d
from torchvision import transforms

from stimuli_pipeline.corruptions import SHIFTS
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.models.devices import find_device
from stimuli_pipeline.scoring.models.folding import folded
from stimuli_pipeline.scoring.models.loading import load_classifier


def crops(classifier, *photos):
    return torch.from_numpy(np.stack([classifier.crop(photo) for photo in photos]))


def test_the_faster_copy_gives_the_plain_model_s_logits(resnet, demo_photos):
    photos = [read_photo(path) for path in sorted(demo_photos.glob("*.jpg"))[:4]]
    plain = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(plain))
    expected = plain(torch.stack([transform(photo) for photo in photos])).detach().numpy()
    assert not any("BatchNorm" in str(resnet.fast_module(p)) for p in ("full", "mixed"))
    assert np.allclose(resnet.logits(crops(resnet, *photos), "mixed"), expected, atol=0.3)
    assert np.allclose(resnet.logits(crops(resnet, *photos)), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("make", "fused"),
    [
        (lambda: torchvision.models.ResNet(torchvision.models.resnet.Bottleneck, [1] * 4), 13),
        (lambda: timm.create_model("resnet10t", zero_init_last=False), 11),
        # Its shortcuts are added to an attention's output, which no convolution can take over.
        (lambda: timm.create_model("seresnet18", layers=[1] * 4, zero_init_last=False), 9),
    ],
)
def test_the_copy_for_cuda_fuses_activations_and_keeps_the_logits(make, fused, monkeypatch):
    calls = []

    def add_relu(inputs, weight, shortcut, alpha, *options):
        calls.append(weight)
        return (conv2d(inputs, weight, *options) + alpha * shortcut).relu()

    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", add_relu)
    monkeypatch.setattr(torch, "cudnn_convolution_relu", lambda x, w, *o: add_relu(x, w, 0, 0, *o))
    torch.manual_seed(0)
    plain, inputs = make().eval().requires_grad_(False), torch.randn(2, 3, 64, 64)
    fast = folded(plain, torch.float64, torch.device("cuda"))
    assert torch.allclose(fast(inputs.double()).float(), plain(inputs), atol=1e-4)
    assert len(calls) == fused


def test_a_crop_made_on_the_device_is_close_to_the_exact_one(resnet, demo_photos):
    photo = read_photo(demo_photos / "imagenet_10_541.jpg")
    ours = resnet.crop.on_device(torch.from_numpy(np.array(photo)).permute(2, 0, 1)[None])[0]
    assert np.abs(ours.numpy().astype(int) - resnet.crop(photo)).mean() < 0.5


@pytest.mark.slow
def test_an_attack_stays_within_its_grey_levels_and_fools_the_model(resnet, demo_photos):
    photo = read_photo(demo_photos / "imagenet_00_243.jpg")
    pixels, losses = torch.from_numpy(np.array(photo)).permute(2, 0, 1), []
    for name in ("fgsm", "pgd"):
        attacked = SHIFTS[name].apply(pixels[None], 3, [0], classifier=resnet, labels=[243])[0]
        assert (attacked.int() - pixels).abs().max() == 4
        picture = Image.fromarray(attacked.permute(1, 2, 0).numpy())
        clean, fooled = resnet.logits(crops(resnet, photo, picture))
        assert clean.argmax() == 243 != fooled.argmax()
        losses.append(-torch.from_numpy(fooled).log_softmax(0)[243])
    assert losses[0] < losses[1]


def test_a_timm_model_with_classes_of_its_own_loads_from_its_weights(tmp_path):
    torch.save(timm.create_model("resnet10t", num_classes=3).state_dict(), tmp_path / "own.pth")
    classifier = load_classifier("resnet10t", tmp_path / "own.pth", classes=Classes("abc"))
    assert classifier.logits(crops(classifier, Image.new("RGB", (50, 40)))).shape == (1, 3)
    with pytest.raises(PipelineError, match="with 4 classes"):
        load_classifier("resnet10t", tmp_path / "own.pth", classes=Classes("abcd"))
    with pytest.raises(PipelineError, match="has 1,000 classes, and there are 3"):
        load_classifier("resnet18.a1_in1k", classes=Classes("abc"))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x = 1", r"must define model\(\)"),
        ("\ndef model():\n    return 1 / 0", "line 3: ZeroDivisionError"),
        ("import torch\nmodel = torch.nn.Flatten", r"not \(2, 3\)"),
        ("import torch\nmodel = torch.nn.Flatten\nPREPROCESSING = {'size': 3}", "not size"),
    ],
)
def test_a_mistake_in_a_model_file_is_named(tmp_path, code, cause):
    (tmp_path / "model.py").write_text(code)
    with pytest.raises(PipelineError, match=cause):
        load_classifier(str(tmp_path / "model.py"), classes=Classes("abc"))


@pytest.mark.slow
def test_wide_resnet_runs_from_a_local_file_with_the_paper_s_preprocessing(tmp_path, demo_photos):
    torch.manual_seed(0)
    model = torchvision.models.wide_resnet101_2(zero_init_residual=True).eval()
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    classifier = load_classifier(weights=tmp_path / "weights.pth")
    (tmp_path / "weights.pth").unlink()

    photo = read_photo(demo_photos / "imagenet_10_541.jpg")
    paper = transforms.Compose(
        [
            transforms.Resize(256),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    expected = model(paper(photo)[None]).detach().numpy()
    assert np.allclose(classifier.logits(crops(classifier, photo)), expected, atol=1e-4)


def test_a_failed_download_says_how_to_supply_the_weights(monkeypatch, tmp_path):
    def offline(*args, **kwargs):
        raise URLError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    with pytest.raises(PipelineError, match=r"wide_resnet101_2-\w+\.pth.*--weights FILE"):
        load_classifier()


def test_a_local_copy_of_published_weights_is_the_same_model(resnet, tmp_path):
    torch.save(resnet.module.state_dict(), tmp_path / "copy.pth")
    assert load_classifier("resnet18.a1_in1k", tmp_path / "copy.pth").identity == resnet.identity


def test_mistakes_are_named(tmp_path):
    (tmp_path / "notes.pth").write_text("not weights")
    with pytest.raises(PipelineError, match="does not hold a state dict"):
        load_classifier("resnet18", tmp_path / "notes.pth")
    with pytest.raises(PipelineError, match='timm knows no model "resnet81"'):
        load_classifier("resnet81")
    with pytest.raises(PipelineError, match='no device "cuda:99"'):
        find_device("cuda:99")


@pytest.mark.parametrize("name", ["resnet10t", "resnet26", "resnet26d", "seresnext26d_32x4d"])
def test_a_resnet_gives_its_own_logits_in_whichever_layout_suits_the_cpu(name):
    torch.manual_seed(0)
    plain = timm.create_model(name, zero_init_last=False).eval().requires_grad_(False)
    pictures = torch.randn(2, 3, 70, 70).contiguous(memory_format=torch.channels_last)
    logits = folded(plain, torch.float32, torch.device("cpu"))(pictures)
    torch.testing.assert_close(logits, plain(pictures), rtol=1e-3, atol=1e-4)
