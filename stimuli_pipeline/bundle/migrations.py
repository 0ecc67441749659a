"""Bring a stored JSON document up to today's format version, in memory and never on disk.

Each of the manifest's migrations spells out the format that it reads, so it never changes.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from stimuli_pipeline.bundle.manifest import BundleError

Document = dict[str, Any]


def migrated(
    content: bytes, migrations: Sequence[Callable[[Document], Document]], name: str
) -> Document | None:
    """Parse a document, and apply each migration from its version on. No version means 1.

    Return None if the content is no such document. One from a newer release is refused by `name`.
    """
    version = latest = len(migrations) + 1
    with suppress(ValueError, AttributeError, LookupError, TypeError, RecursionError):
        document = json.loads(content)
        if (version := document.get("format_version", 1)) in range(1, latest + 1):
            for migrate in migrations[version - 1 :]:
                document = migrate(document)
            return document | {"format_version": latest}
    if isinstance(version, int) and version > latest:
        raise BundleError(
            f"{name} comes from a newer release: it has format version {version}, and this "
            f"labeling-study reads up to version {latest}. Upgrade labeling-study."
        )
    return None


def _strata_become_pools_and_factors(old: Document) -> Document:
    settings, selected = old["settings"], set(old["stimuli"])

    def pool_of(entry: Document) -> str:
        shift = "clean" if entry["corruption"] == "none" else entry["corruption"]
        return f"{shift}, {entry['difficulty']}, {entry['size']}"

    def candidate(entry: Document) -> Document:
        factors = {
            "corruption": entry["corruption"],
            "shift": "in" if entry["corruption"] == "none" else "out",
            "difficulty": entry["difficulty"],
            "size": entry["size"],
        }
        return entry | {
            "item": entry["photo"],
            "item_checksum": entry["photo_checksum"],
            "text": None,
            "note": "",
            "factors": factors,
            "pool": pool_of(entry),
            "sets": [held["size"] for held in entry["sets"]],
        }

    def pool(entry: Document) -> Document:
        return {
            "name": pool_of(entry),
            "quota": quotas[pool_of(entry)],
            "practice_rank": 2 * (entry["corruption"] != "none") + (entry["difficulty"] == "hard"),
            "items": entry["pictures"],
            "coverage": entry["coverage"],
        }

    quotas = Counter(pool_of(entry) for entry in old["candidates"] if entry["id"] in selected)
    sampler: Document = {"sampling": "strata", "count": None, "factors": []}
    alphas = {"calibration_share": 0.5, "alpha_grid": 0, "match_top_k": None}
    coverage = {"coverage_for": "all", "other_coverage_for": []}
    return old | {
        "settings": settings | sampler | alphas | coverage,
        "factors": {
            "corruption": ["none", *settings["corruptions"]],
            "shift": ["in", "out"],
            "difficulty": ["easy", "hard"],
            "size": ["small", "large"],
        },
        "set_kinds": [(s["method"], s["alpha"], "all") for s in old["candidates"][0]["sets"]],
        "top_k_accuracy": [],
        "practice": [old["practice"]],
        "pools": list(map(pool, old["pools"])),
        "candidates": list(map(candidate, old["candidates"])),
    }


def _items_become_blocks_with_an_adviser(old: Document) -> Document:
    def candidate(row: int, entry: Document) -> Document:
        picture, note = entry["picture"], entry["note"]
        block = {"kind": "text", "text": entry["text"]}
        if picture:
            sides = {name: entry[name] for name in ("width", "height")}
            block = {"kind": "picture", "files": [picture], **sides}
        advice = {name: entry[name] for name in ("true_rank", "loss", "sets")}
        return entry | {
            "source": entry["item"].rpartition("/")[2] if picture else entry["item"],
            "row": row,
            "blocks": [block],
            "advice": {"main": advice | {"prediction_file": f"predictions/{entry['id']}.json"}},
            "explanations": {"note": {"kind": "text", "text": note}} if note else {},
        }

    adviser = {name: old[name] for name in ("identity", "set_kinds", "top_k_accuracy")}
    candidates = [candidate(row, entry) for row, entry in enumerate(old["candidates"])]
    columns: Document = {"record": [], "fields": [], "options": None, "split": None}
    settings = old["settings"] | columns | {"explain": [], "explanations": {}}
    return old | {"settings": settings, "advisers": {"main": adviser}, "candidates": candidates}


# The first takes version 1 to version 2.
MIGRATIONS = _strata_become_pools_and_factors, _items_become_blocks_with_an_adviser
FORMAT_VERSION = len(MIGRATIONS) + 1
