"""A copy of a ResNet that computes the same logits with less work. Other models stay as is."""

import timm
import torch
import torchvision
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

RESNETS = (timm.models.ResNet, torchvision.models.ResNet)
# With fewer channels the transforms cost more than they save, and with more the weights get large.
WINOGRAD_CHANNELS = range(128, 513)

# F(4 × 4, 3 × 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
_INPUT = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_FILTER_IN_24THS = ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24))
_OUTPUT = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))


def for_inference(module: nn.Module, device: torch.device) -> nn.Module:
    """Batch norms are folded into their convolutions, and on a CPU some of those are replaced."""
    if type(module) not in RESNETS:
        return module
    fused = fuse(module).to(memory_format=torch.channels_last)
    for name, layer in list(fused.named_modules()):
        if device.type == "cpu" and _suits_winograd(layer):
            fused.set_submodule(name, WinogradConvolution(layer))
    return fused


def _suits_winograd(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.padding, layer.padding_mode) == ((3, 3), (1, 1), "zeros")
        and (layer.stride, layer.dilation, layer.groups) == ((1, 1), (1, 1), 1)
        and layer.in_channels in WINOGRAD_CHANNELS
        and layer.bias is not None
    )


def _both_axes(rows: tuple[tuple[int, ...], ...]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


class WinogradConvolution(nn.Module):
    """A 3 × 3 convolution in a quarter of the multiplications, which torch lacks on the CPU."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        taps = convolution.weight.detach().permute(2, 3, 1, 0)
        filters = _both_axes(_FILTER_IN_24THS) @ taps.reshape(9, -1) / 24**2
        self._filters = filters.view(36, *taps.shape[2:])
        self._bias = torch.as_tensor(convolution.bias).detach()
        self._input, self._output = _both_axes(_INPUT), _both_axes(_OUTPUT)

    # In half precision these transforms would lose most of their digits.
    @torch.autocast("cpu", enabled=False)
    def forward(self, maps: Tensor) -> Tensor:
        count, channels, height, width = maps.shape
        down, across = -(-height // 4), -(-width // 4)
        margins = (0, 0, 1, 4 * across + 1 - width, 1, 4 * down + 1 - height)
        padded = nn.functional.pad(maps.float().permute(0, 2, 3, 1), margins)
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3).reshape(36, -1)
        products = torch.bmm((self._input @ tiles).view(36, -1, channels), self._filters)
        blocks = (self._output @ products.view(36, -1)).view(4, 4, count, down, across, -1)
        whole = blocks.permute(2, 3, 0, 4, 1, 5).reshape(count, 4 * down, 4 * across, -1)
        return (whole[:, :height, :width] + self._bias).permute(0, 3, 1, 2)
