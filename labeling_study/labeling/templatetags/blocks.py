from typing import Any
from urllib.parse import urlencode

from django import template

from stimuli_pipeline.bundle import Block

register = template.Library()


@register.filter
def for_page(block: Block, address: str) -> dict[str, Any]:
    """Return a block as a script draws it. `address` serves each of its files by name."""
    return block.for_page([f"{address}?{urlencode({'file': file})}" for file in block.files])
