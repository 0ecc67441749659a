"""Random numbers that depend on the seed and the thing that they are for, and on nothing else."""

import hashlib
import json


def seed_for(seed: int, *thing: str | int) -> int:
    """Return a 48-bit seed for one thing, such as `("corrupt", "snow", photo_checksum)`."""
    return int.from_bytes(hashlib.sha256(json.dumps([seed, *thing]).encode()).digest()[:6])


def uniform(seed: int, *thing: str | int) -> float:
    return seed_for(seed, *thing) / 2**48
