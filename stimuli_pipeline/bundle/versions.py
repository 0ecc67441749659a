"""Bring a stored JSON document up to today's format version, in memory and never on disk."""

import json
from collections.abc import Callable, Sequence
from typing import Any

Document = dict[str, Any]
Migration = Callable[[Document], Document]


class NewerFormatError(Exception):
    """A later release wrote the document. The message goes after the document's name."""


def migrated(content: bytes, migrations: Sequence[Migration]) -> Document:
    """Parse a document, and apply each migration from its version on. No version means 1.

    Raises `ValueError` if the content is not such a document.
    """
    try:
        document = json.loads(content)
        version, latest = document.get("format_version", 1), len(migrations) + 1
    except (AttributeError, RecursionError) as error:
        raise ValueError("it is not a JSON object") from error
    if type(version) is not int or version < 1:
        raise ValueError("its format version is not a whole number")
    if version > latest:
        raise NewerFormatError(
            f"comes from a newer release: it has format version {version}, and this "
            f"labeling-study reads up to version {latest}. Upgrade labeling-study."
        )
    try:
        for migrate in migrations[version - 1 :]:
            document = migrate(document)
    except (LookupError, TypeError) as error:
        raise ValueError(f"it is not in format version {version}") from error
    return document | {"format_version": latest}
