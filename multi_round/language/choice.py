"""The user's choice of a language model for one side of a dialogue."""

import os
from dataclasses import dataclass
from typing import Any

import httpx

from multi_round.errors import CollaborationError
from multi_round.language.calls import Calls
from multi_round.language.server import ChatServer


@dataclass(frozen=True)
class ModelChoice:
    """A model on the server at `url`, or a local model if there is no `url`.

    A key is sent only if `key_variable` names it, so that no key reaches the wrong server.
    """

    model: str
    url: str = ""
    key_variable: str = ""
    timeout: float = 60
    max_tokens: int = 0
    reasoning_effort: str = ""

    def server(self, calls: Calls, **retry_options: Any) -> ChatServer:
        check_address(self.url)
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_variable and not (key and key.isascii() and key.isprintable()):
            raise CollaborationError(
                f"The environment variable for {self.model}'s key is empty or invalid. Give the "
                "variable's name, not the key itself."
            )
        options = self.timeout, self.max_tokens, self.reasoning_effort
        return ChatServer(self.url, self.model, calls, key, *options, **retry_options)


def check_address(url: str) -> None:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise CollaborationError(
            "A model's address must look like https://api.openai.com/v1, with no key in it."
        )
