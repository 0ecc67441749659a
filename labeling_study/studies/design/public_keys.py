"""The recruiter's public keys, as a researcher pastes them."""

import json
from functools import lru_cache
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key


@lru_cache(maxsize=8)
def read_public_keys(text: str) -> list[Any]:
    """Read RSA keys from a JSON Web Key Set, one key of it, or PEM, or raise `ValueError`."""
    try:
        if text.lstrip().startswith("{"):
            given = json.loads(text)
            keys = [jwt.PyJWK(key).key for key in given.get("keys", [given])]
        else:
            keys = [load_pem_public_key(text.strip().encode())]
    except (ValueError, TypeError, AttributeError, RecursionError, jwt.PyJWTError):
        keys = []
    if not keys or not all(isinstance(key, RSAPublicKey) for key in keys):
        raise ValueError("give the whole text of Prolific's jwks.json, or an RSA public key as PEM")
    return keys


def usable_keys(text: str) -> str:
    """Return pasted keys if they can be read, or nothing for an empty text."""
    return text.strip() if text.strip() and read_public_keys(text) else ""
