"""Rewrite a ResNet so that it gives the same logits with fewer passes over memory."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse

# The steps of a plain ResNet. Others, such as attention, may not take oneDNN's tensors.
_PLAIN_LAYERS = (
    nn.Conv2d,
    nn.ReLU,
    nn.Identity,
    nn.MaxPool2d,
    nn.AdaptiveAvgPool2d,
    nn.Flatten,
    nn.Linear,
)
_PLAIN_FUNCTIONS = (operator.add, torch.flatten)
WIDE_CHANNELS = 1024


def folded(resnet: nn.Module, dtype: torch.dtype, device: torch.device) -> nn.Module:
    """Return a copy in this type, with its norms folded into its convolutions.

    In 16 bits on CUDA and in 32 on x86, one kernel convolves, adds the shortcut and applies the
    ReLU. But on x86 a wide ResNet is faster still in oneDNN's own layout of memory.
    """
    module = fuse(resnet).to(dtype).to(memory_format=torch.channels_last)
    # cuDNN's kernels ignore the flag for deterministic algorithms, which full precision needs.
    if device.type == "cuda" and dtype != torch.float32:
        _fuse_activations(module, _FusedOnCuda)
    on_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if on_x86 and dtype == torch.float32:
        if _is_plain_and_wide(module):
            module.to(memory_format=torch.contiguous_format)
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
            module.register_forward_hook(lambda _, inputs, logits: logits.to_dense())
        else:
            _fuse_activations(module, _FusedOnX86)
    return module


def _is_plain_and_wide(module: Any) -> bool:
    calls = [node for node in module.graph.nodes if node.op.startswith("call")]
    layers = [module.get_submodule(node.target) for node in calls if node.op == "call_module"]
    return (
        all(type(layer) in _PLAIN_LAYERS for layer in layers)
        and all(node.op == "call_module" or node.target in _PLAIN_FUNCTIONS for node in calls)
        and any(getattr(layer, "out_channels", 0) >= WIDE_CHANNELS for layer in layers)
    )


def _fuse_activations(module: Any, fused: Callable[[nn.Conv2d], nn.Module]) -> None:
    """Replace each convolution that feeds only a ReLU, or a sum and a ReLU, with a `fused` one."""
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
            module.add_submodule(name := f"fused_{relu.name}", fused(layers[convolution.target]))
            with graph.inserting_before(relu):
                relu.replace_all_uses_with(graph.call_module(name, (*convolution.args, *shortcut)))
            for step in steps:
                graph.erase_node(step)
    module.recompile()


class _FusedOnCuda(nn.Module):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, inputs: Tensor, shortcut: Tensor | None = None) -> Tensor:
        layer: Any = self.convolution
        options = layer.bias, layer.stride, layer.padding, layer.dilation, layer.groups
        if shortcut is None:
            return torch.cudnn_convolution_relu(inputs, layer.weight, *options)
        return torch.cudnn_convolution_add_relu(inputs, layer.weight, shortcut, 1, *options)


class _FusedOnX86(nn.Module):
    """The kernel of oneDNN that torch.compile would call, with its weights packed only once."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        shape = layer.padding, layer.stride, layer.dilation, layer.groups
        # The size of the input only guides the packing. Any other gives the same result.
        typical = (8, layer.in_channels, 14, 14)
        packed = torch.ops.mkldnn._reorder_convolution_weight(layer.weight, *shape, typical)
        self._options = packed, layer.bias, *shape

    def forward(self, inputs: Tensor, shortcut: Tensor | None = None) -> Tensor:
        convolve, relu = torch.ops.mkldnn._convolution_pointwise, ("relu", (), None)
        if shortcut is None:
            return convolve(inputs, *self._options, *relu)
        return convolve.binary(inputs, shortcut, *self._options, "add", 1.0, *relu)
