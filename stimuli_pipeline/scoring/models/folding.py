"""Rewrite a ResNet so that it gives the same logits with fewer passes over memory."""

import operator
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse


def folded(resnet: nn.Module, dtype: torch.dtype, device: torch.device) -> nn.Module:
    """Return a copy in this type, with its norms folded into its convolutions.

    In 16 bits on CUDA, one of cuDNN's kernels convolves, adds the shortcut and applies the ReLU.
    """
    module = fuse(resnet).to(dtype).to(memory_format=torch.channels_last)
    # These kernels ignore the flag for deterministic algorithms, which full precision needs.
    if device.type == "cuda" and dtype != torch.float32:
        _fuse_activations(module)
    return module


def _fuse_activations(module: Any) -> None:
    """Replace each convolution that feeds only a ReLU, or a sum and a ReLU, with `_Fused`."""
    layers, graph = dict(module.named_modules()), module.graph

    def is_call(node: fx.Node, kind: type[nn.Module]) -> bool:
        return node.op == "call_module" and type(layers[node.target]) is kind

    for node in [node for node in graph.nodes if is_call(node, nn.Identity)]:
        node.replace_all_uses_with(node.args[0])
        graph.erase_node(node)
    for relu in [node for node in graph.nodes if is_call(node, nn.ReLU)]:
        steps = [relu, relu.args[0]]
        if steps[-1].target is operator.add:
            steps.append(steps[-1].args[0])
        convolution, shortcut = steps[-1], steps[1].args[1:]
        if is_call(convolution, nn.Conv2d) and all(len(step.users) == 1 for step in steps[1:]):
            module.add_submodule(name := f"fused_{relu.name}", _Fused(layers[convolution.target]))
            with graph.inserting_before(relu):
                relu.replace_all_uses_with(graph.call_module(name, (*convolution.args, *shortcut)))
            for step in steps:
                graph.erase_node(step)
    module.recompile()


class _Fused(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, inputs: Tensor, shortcut: Tensor | None = None) -> Tensor:
        layer: Any = self.convolution
        options = layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups
        if shortcut is None:
            return torch.cudnn_convolution_relu(inputs, layer.weight, *options)
        return torch.cudnn_convolution_add_relu(inputs, layer.weight, shortcut, 1, *options)
