from urllib.error import URLError

import numpy as np
import pytest
import torch
import torchvision
from torchvision import transforms

from stimuli_pipeline.classifiers import load_classifier
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.photos import read_photo


def test_wide_resnet_runs_from_a_local_file_with_the_paper_s_preprocessing(tmp_path, demo_photos):
    torch.manual_seed(0)
    model = torchvision.models.wide_resnet101_2(zero_init_residual=True).eval()
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    classifier = load_classifier(weights=tmp_path / "weights.pth", device="cpu")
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
    assert np.allclose(classifier.logits(classifier.preprocess(photo)[None]), expected, atol=1e-4)


def test_a_failed_download_says_how_to_supply_the_weights(monkeypatch, tmp_path):
    def offline(*args, **kwargs):
        raise URLError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    with pytest.raises(PipelineError, match=r"wide_resnet101_2-\w+\.pth.*--weights FILE"):
        load_classifier()


def test_a_local_copy_of_published_weights_is_the_same_model(tmp_path):
    published = load_classifier("resnet18.a1_in1k")
    torch.save(published.module.state_dict(), tmp_path / "copy.pth")
    assert load_classifier("resnet18.a1_in1k", tmp_path / "copy.pth").identity == published.identity


def test_mistakes_are_named(tmp_path):
    (tmp_path / "notes.pth").write_text("not weights")
    with pytest.raises(PipelineError, match="does not hold the weights of resnet18"):
        load_classifier("resnet18", tmp_path / "notes.pth")
    with pytest.raises(PipelineError, match='timm knows no model "resnet81"'):
        load_classifier("resnet81")
    with pytest.raises(PipelineError, match='no device "cuda:99"'):
        load_classifier("resnet18", device="cuda:99")
