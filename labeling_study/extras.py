"""The parts that are installed on request."""

from importlib.util import find_spec

EXTRAS = {
    "pipeline": ("torch", "torchvision", "timm", "imagecorruptions", "foolbox"),
    "analysis": ("numpyro", "pandas", "matplotlib"),
    "llm": ("torch", "transformers"),
}


def has_extra(name: str) -> bool:
    return all(map(find_spec, EXTRAS[name]))
