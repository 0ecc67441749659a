"""A researcher's own model, as its training loop saved it and whatever it ends in."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.models.loading import load_classifier

MODEL = """import torch
PREPROCESSING = dict(input_size=({channels}, 2, 2), mean=(0,), std=(1,), crop_pct=1)
class Net(torch.nn.Linear):
    def forward(self, pictures):
        z = super().forward(pictures.mean((2, 3)))
        return {output}
def model():
    return Net({channels}, {outputs})
"""
WEIGHTS = {"weight": torch.eye(3) * 4, "bias": torch.tensor([0.0, -1, -2])}
RED = torch.tensor([255, 0, 0], dtype=torch.uint8).expand(1, 2, 2, 3)


def load(folder, checkpoint=WEIGHTS, output="z", channels=3, outputs=3):
    (folder / "net.py").write_text(MODEL.format(output=output, channels=channels, outputs=outputs))
    torch.save(checkpoint, folder / "net.ckpt")
    classes = Classes("abc"[: max(2, outputs)])
    return load_classifier(str(folder / "net.py"), folder / "net.ckpt", classes=classes)


class AttributeDict(dict):
    pass


def prefixed(prefix):
    return {prefix + key: values for key, values in WEIGHTS.items()}


@pytest.mark.parametrize(
    "checkpoint",
    [
        {"state_dict": prefixed("model.") | {"loss.weight": torch.ones(3)}, "epoch": 3},
        {"model_state_dict": WEIGHTS, "optimizer": {"state": {0: {"step": torch.ones(1)}}}},
        {"net": prefixed("module."), "best": np.float64(0.9), "curve": np.ones(3)},
        {
            "state_dict": WEIGHTS,
            "hyper_parameters": AttributeDict(history=defaultdict(list, a=[1])),
        },
        {"model": prefixed("_orig_mod."), "args": argparse.Namespace(data=Path("x"))},
    ],
)
def test_weights_are_found_in_a_checkpoint(tmp_path, checkpoint):
    assert load(tmp_path, checkpoint).logits(RED).tolist() == [[4, -1, -2]]


def test_a_safetensors_file_may_have_a_prefix(tmp_path):
    plain = load(tmp_path)
    save_file(prefixed("model."), file := tmp_path / "net.safetensors")
    other = load_classifier(str(tmp_path / "net.py"), file, classes=Classes("abc"))
    assert other.identity == plain.identity


def test_no_code_in_a_checkpoint_is_run(tmp_path):
    class Writer:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    load(tmp_path, {"model": WEIGHTS, "extra": Writer()})
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize(
    ("checkpoint", "cause"),
    [
        ({"w": torch.eye(3)}, r"(?s)weight is absent here.*bias is absent.*w is \[3, 3\] here"),
        (WEIGHTS | {"bias": torch.ones(5)}, r"bias is \[5\] here, and \[3\] in the model"),
        (WEIGHTS | {"deeper.bias": torch.ones(3)}, "deeper.bias .* absent in the model"),
        (torch.nn.Linear(3, 3), r"state_dict\(\)"),
    ],
)
def test_weights_that_do_not_fit_are_named(tmp_path, checkpoint, cause):
    with pytest.raises(PipelineError, match=cause):
        load(tmp_path, checkpoint)


@pytest.mark.parametrize("output", ["z.softmax(1)", "z.log_softmax(1)", "dict(logits=z)"])
def test_a_model_gives_its_logits_whatever_it_ends_in(tmp_path, output):
    logits = load(tmp_path, output=output).logits(RED)[0]
    assert logits - logits[0] == pytest.approx([0, -5, -6], abs=1e-5)


@pytest.mark.parametrize("output", ["z", "z.squeeze(1)"])
def test_a_model_of_grey_pictures_with_one_output_tells_two_classes(tmp_path, output):
    weights = {"weight": torch.ones(1, 1), "bias": torch.ones(1)}
    logits = load(tmp_path, weights, output, channels=1, outputs=1).logits(RED)
    assert logits[0] == pytest.approx([0, 1.299])


def test_a_timm_model_with_one_output_tells_two_classes(tmp_path):
    torch.save(timm.create_model("test_resnet", num_classes=1).state_dict(), tmp_path / "a.pth")
    classifier = load_classifier("test_resnet", tmp_path / "a.pth", classes=Classes("ab"))
    assert classifier.logits(RED.repeat(1, 16, 16, 1)).shape == (1, 2)


def test_a_timm_model_s_two_sizes_are_told_and_either_may_be_chosen():
    for at_test_size, side, offer in ((False, 224, "test"), (True, 288, "training")):
        notes = Notes()
        classifier = load_classifier("resnet18.a1_in1k", at_test_size=at_test_size, notes=notes)
        assert classifier.crop.shape == (side, side, 3)
        assert f"--input-size {offer}" in notes.lines[0]
