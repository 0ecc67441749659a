"""Choose the device that a model runs on."""

import torch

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
    if device.type == "cpu" and torch.backends.mps.is_available():
        return "the CPU (--device mps, which is untested, would use this Mac's GPU)"
    return {"cpu": "the CPU", "mps": "Apple's GPU (which is untested)"}.get(
        device.type, str(device)
    )
