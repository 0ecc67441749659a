"""Which model plays a side."""

import os
from dataclasses import dataclass

import httpx

from multi_round.errors import CollaborationError
from multi_round.language.calls import Calls
from multi_round.language.server import ChatServer


@dataclass(frozen=True)
class ModelChoice:
    """With a `url` it is on a server, and without one it is local.

    A key is sent only if `key_variable` names it, so that none goes to a server it is not for.
    """

    model: str
    url: str = ""
    key_variable: str = ""
    timeout: float = 60

    def server(self, calls: Calls, **patience: int) -> ChatServer:
        check_address(self.url)
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_variable and not (key and key.isascii() and key.isprintable()):
            raise CollaborationError(
                f"The environment variable that should hold the key for {self.model} is not set to "
                "one. Give the variable's name, not the key."
            )
        return ChatServer(self.url, self.model, calls, key, self.timeout, **patience)


def check_address(url: str) -> None:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise CollaborationError(
            "A model's address must be such as https://api.openai.com/v1, with no key in it."
        )
