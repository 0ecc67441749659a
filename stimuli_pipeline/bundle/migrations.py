"""The manifest's migrations. Each spells out the format that it reads, so it never changes."""

from collections import Counter

from stimuli_pipeline.bundle.versions import Document, Migration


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

    quotas = Counter(pool_of(entry) for entry in old["candidates"] if entry["id"] in selected)
    return old | {
        "settings": settings
        | {
            "sampling": "strata",
            "count": None,
            "factors": [],
            "calibration_share": 0.5,
            "alpha_grid": 0,
            "match_top_k": None,
            "coverage_for": "all",
            "other_coverage_for": [],
        },
        "item_kind": "picture",
        "factors": {
            "corruption": ["none", *settings["corruptions"]],
            "shift": ["in", "out"],
            "difficulty": ["easy", "hard"],
            "size": ["small", "large"],
        },
        "set_kinds": [
            {"method": held["method"], "alpha": held["alpha"], "coverage_for": "all"}
            for held in old["candidates"][0]["sets"]
        ],
        "top_k_accuracy": [],
        "practice": [old["practice"]],
        "pools": [
            {
                "name": pool_of(pool),
                "quota": quotas[pool_of(pool)],
                "practice_rank": 2 * (pool["corruption"] != "none")
                + (pool["difficulty"] == "hard"),
                "items": pool["pictures"],
                "coverage": pool["coverage"],
            }
            for pool in old["pools"]
        ],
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
MIGRATIONS: tuple[Migration, ...] = (
    _strata_become_pools_and_factors,
    _items_become_blocks_with_an_adviser,
)
FORMAT_VERSION = len(MIGRATIONS) + 1
