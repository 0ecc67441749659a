"""A model behind an OpenAI-compatible server's /chat/completions."""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import httpx

from multi_round.errors import CollaborationError, ReplyFailed, ReplyLate, ServerBusy
from multi_round.language import answers
from multi_round.language.calls import Calls, Reply

Parsed = TypeVar("Parsed")
MAX_BYTES, CONNECT_SECONDS, WAITS = 2**20, 5, 6
BUSY = (429, 502, 503)
_IN_JSON = {"response_format": {"type": "json_object"}}
_RENAMED = {"max_tokens": "max_completion_tokens"}
# Reading the certificates takes longer than the rest of a call's work.
_ssl_context = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class ModelChoice:
    """A model on the server at `url`, or a local model if there is no `url`.

    A key is sent only if `key_variable` names it, so that no key reaches the wrong server.
    Without `max_tokens` or `reasoning_effort`, the server's own defaults hold.
    """

    model: str
    url: str = ""
    key_variable: str = ""
    timeout: float = 60
    max_tokens: int = 0
    reasoning_effort: str = ""


def check_address(url: str) -> None:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and not address.userinfo:
            return
    raise CollaborationError(
        "A model's address must look like https://api.openai.com/v1, with no key in it."
    )


@dataclass
class ChatServer:
    """A client that asks for a usable reply up to `tries` times, and then raises `ReplyFailed`.

    It waits up to `patience` seconds for a server that is busy or unreachable, from `first_wait`
    seconds up. If the server stays so, has no quota left, refuses the key or the model, or gives no
    reply to two requests in a row, it raises `CollaborationError`. No dialogue records that.
    """

    choice: ModelChoice
    calls: Calls
    tries: int = 3
    first_wait: float = 1
    patience: float = 120

    def __post_init__(self) -> None:
        choice = self.choice
        check_address(choice.url)
        self._key = key = os.environ.get(choice.key_variable, "").strip()
        if choice.key_variable and not (key and key.isascii() and key.isprintable()):
            raise CollaborationError(
                f"The environment variable for {choice.model}'s key is empty or invalid. Give the "
                "variable's name, not the key itself."
            )
        options = {"max_tokens": choice.max_tokens, "reasoning_effort": choice.reasoning_effort}
        self._options = {name: value for name, value in options.items() if value}
        stated = "".join(f", {name} {value}" for name, value in self._options.items())
        self.name = f"{choice.model} at {httpx.URL(choice.url).netloc.decode()}{stated}"

    def ask(self, messages: list[dict[str, Any]], parse: Callable[[str], Parsed]) -> Parsed:
        """Return the parsed reply. `parse` raises `ValueError` to tell the model what is wrong."""
        give_up_at, cached = time.monotonic() + self.patience, 0
        for attempt in range(self.tries):
            call = partial(self._call, messages, attempt, give_up_at)
            reply = self.calls.reply(self.name, [messages, cached], call)
            # A later run must find a good reply without repeating the uncached ones before it.
            cached += reply.is_cached
            if problem := reply.problem:
                continue
            try:
                return parse(reply.text)
            except ValueError as error:
                problem = f"{error} {answers.quoted(reply.text)}"
                correction = f"That can't be used: {error} Reply with JSON only."
            messages = [
                *messages,
                {"role": "assistant", "content": reply.text},
                {"role": "user", "content": correction},
            ]
        if self.calls.forget_outage(self.name, count := 2 * self.tries):
            outage = ServerBusy if reply.is_late else CollaborationError
            raise outage(f"{self.name} has failed {count} times in a row. {problem}")
        raise (ReplyLate if reply.is_late else ReplyFailed)(f"{self.choice.model}: {problem}")

    def _call(self, messages: list[dict[str, Any]], attempt: int, give_up_at: float) -> Reply:
        time.sleep(attempt * self.first_wait)
        for waited in range(WAITS + 1):
            pause = self.first_wait * 2**waited
            try:
                response = self._post(messages)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
                trouble = CollaborationError(f"{self.name} can't be reached ({error}).")
            except httpx.TimeoutException:
                return Reply("", f"No reply came within {self.choice.timeout:g} s.", is_late=True)
            except httpx.RequestError:
                return Reply(problem="The reply was broken off.")
            else:
                if response.status_code not in BUSY or answers.has_no_quota(response):
                    return self._read(response)
                said = answers.what_it_said(response)
                trouble = ServerBusy(f"{self.name} is busy ({response.status_code}). {said}")
                pause = max(pause, answers.retry_delay(response))
            if waited == WAITS or time.monotonic() + pause > give_up_at:
                break
            # Calls that were turned away together must not all come back together.
            time.sleep(pause + random.uniform(0, self.first_wait))
        raise trouble

    def _post(self, messages: list[dict[str, Any]]) -> httpx.Response:
        """Send a request, and return the whole response, with the key taken out of an error."""
        request = {"model": self.choice.model, "messages": messages, **self._options, **_IN_JSON}
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        address = f"{self.choice.url.rstrip('/')}/chat/completions"
        deadline = time.monotonic() + self.choice.timeout
        timeout = httpx.Timeout(self.choice.timeout, connect=CONNECT_SECONDS)
        with httpx.stream(
            "POST", address, json=request, headers=headers, timeout=timeout, verify=_ssl_context()
        ) as r:
            body = b""
            for chunk in r.iter_bytes():
                # Some servers send blank lines while they work, which no read time-out would end.
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(body := body + chunk) > MAX_BYTES:
                    raise httpx.ReadError("")
        # Ollama and DeepSeek know only max_tokens, OpenAI's reasoning models refuse it, and Gemini
        # refuses both names together.
        if r.is_error and "max_tokens" in request and b"Use 'max_completion_tokens'" in body:
            self._options = {_RENAMED.get(name, name): v for name, v in self._options.items()}
            return self._post(messages)
        if self._key and not r.is_success:
            body = body.replace(self._key.encode(), b"...")
        delay = {"Retry-After": r.headers.get("Retry-After", "").encode()}
        return httpx.Response(r.status_code, headers=delay, content=body)

    def _read(self, response: httpx.Response) -> Reply:
        if (status := response.status_code) == 200:
            return answers.read_reply(response)
        said = answers.what_it_said(response)
        if answers.has_no_quota(response):
            raise CollaborationError(
                f"{self.name} has no quota left ({status}). Add credit, or wait until the quota is "
                f"renewed. {said}"
            )
        is_this_request = status in (400, 408, 413, 422)
        if status >= 500 or (is_this_request and self.calls.has_answered(self.name)):
            return Reply(problem=f"The server answered {status}. {said}")
        remedy = (
            "the model's name, the key, the token limit and the reasoning effort"
            if is_this_request
            else "the address, which often ends in /v1, the model's name and the key"
        )
        raise CollaborationError(f"{self.name} answered {status}. Check {remedy}. {said}")
