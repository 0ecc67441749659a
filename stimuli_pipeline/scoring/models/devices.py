"""Choose the device that a model runs on, and copy to it and back while it computes."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stimuli_pipeline.errors import PipelineError


def find_device(name: str | None = None, local_rank: int = 0) -> torch.device:
    """Return the named device, or CUDA if there is one. Each process takes the next GPU.

    Apple's GPU, "mps", is used only if it is named, as this code has never run on one.
    """
    if name in (None, "cuda") and torch.cuda.is_available():
        name = f"cuda:{local_rank % torch.cuda.device_count()}"
    try:
        device = torch.empty(0, device=name or "cpu").device
    # A build of torch without CUDA raises AssertionError.
    except (RuntimeError, AssertionError):
        raise PipelineError(f'There is no device "{name}" here. Leave out --device.') from None
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return "the CPU" if device.type == "cpu" else f"{device} (which is untested)"


def stacked_on(
    device: torch.device, pictures: Sequence[NDArray[np.uint8]], size: tuple[int, int]
) -> Tensor:
    """Copy pictures into (pictures, height, width, 3) on a device, each in the top left corner."""
    is_cuda = device.type == "cuda"
    stack = torch.empty(len(pictures), *size, 3, dtype=torch.uint8, pin_memory=is_cuda)
    for place, picture in zip(stack.numpy(), pictures, strict=True):
        place[: picture.shape[0], : picture.shape[1]] = picture
    if not is_cuda:
        return stack.to(device)
    computing, copying = torch.cuda.current_stream(device), _copying_stream(device)
    with torch.cuda.stream(copying):
        moved = stack.to(device, non_blocking=True)
    computing.wait_stream(copying)
    moved.record_stream(computing)
    return moved


@cache
def _copying_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def fetching(tensor: Tensor) -> Callable[[], NDArray[np.float32]]:
    """Start to copy a result from its device, and return a function that waits for it."""
    if not tensor.is_cuda:
        return tensor.cpu().numpy
    # The host sleeps while it waits, which leaves its core to a worker.
    copy, done = tensor.to("cpu", non_blocking=True), torch.cuda.Event(blocking=True)
    done.record()

    def wait() -> NDArray[np.float32]:
        done.synchronize()
        # The copy is in pinned memory, which is scarce.
        return copy.numpy().copy()

    return wait
