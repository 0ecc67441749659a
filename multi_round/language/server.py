"""A model behind an OpenAI-compatible server's /chat/completions."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

import httpx

from multi_round.errors import CollaborationError, ReplyFailed
from multi_round.language import answers
from multi_round.language.calls import Calls, Reply

Parsed = TypeVar("Parsed")
MAX_BYTES, CONNECT_SECONDS, WAITS = 2**20, 5, 6
BUSY = (429, 502, 503)
# Reading the certificates takes longer than the rest of a call's work.
_ssl_context = cache(httpx.create_ssl_context)


@dataclass
class ChatServer:
    """A client that asks for a usable reply up to `tries` times, and then raises `ReplyFailed`.

    It waits up to `patience` seconds for a server that is busy or unreachable, from `first_wait`
    seconds up. If the server stays so, has no quota left, refuses the key or the model, or gives no
    reply to two requests in a row, it raises `CollaborationError`. That is not saved as the reply
    of any dialogue. Without `max_tokens` or `reasoning_effort`, the server's own defaults hold.
    """

    url: str
    model: str
    calls: Calls
    key: str = field(default="", repr=False)
    timeout: float = 60
    max_tokens: int = 0
    reasoning_effort: str = ""
    tries: int = 3
    first_wait: float = 1
    patience: float = 120
    _limit_name: str = field(default="max_tokens", init=False)

    @property
    def name(self) -> str:
        options = (f", {name} {value}" for name, value in self._options("max_tokens").items())
        return f"{self.model} at {httpx.URL(self.url).netloc.decode()}{''.join(options)}"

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
            raise CollaborationError(f"{self.name} has failed {count} times in a row. {problem}")
        raise ReplyFailed(f"{self.model}: {problem}")

    def _call(self, messages: list[dict[str, Any]], attempt: int, give_up_at: float) -> Reply:
        time.sleep(attempt * self.first_wait)
        for waited in range(WAITS + 1):
            pause = self.first_wait * 2**waited
            try:
                response = self._post(messages)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
                trouble = f"can't be reached ({error})."
            except httpx.TimeoutException:
                return Reply(problem=f"No reply came within {self.timeout:g} s.")
            except httpx.RequestError:
                return Reply(problem="The reply was broken off.")
            else:
                if response.status_code not in BUSY or answers.has_no_quota(response):
                    return self._read(response)
                trouble = f"is busy ({response.status_code}). {answers.what_it_said(response)}"
                pause = max(pause, answers.retry_delay(response))
            if waited == WAITS or time.monotonic() + pause > give_up_at:
                break
            # Calls that were turned away together must not all come back together.
            time.sleep(pause + random.uniform(0, self.first_wait))
        raise CollaborationError(f"{self.name} {trouble}")

    def _options(self, limit_name: str) -> dict[str, Any]:
        options = {limit_name: self.max_tokens, "reasoning_effort": self.reasoning_effort}
        return {name: value for name, value in options.items() if value}

    def _post(self, messages: list[dict[str, Any]]) -> httpx.Response:
        """Send a request, and return the whole response, with the key taken out of an error."""
        request = {
            "model": self.model,
            "messages": messages,
            "response_format": {"type": "json_object"},
            **self._options(self._limit_name),
        }
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        address = f"{self.url.rstrip('/')}/chat/completions"
        deadline = time.monotonic() + self.timeout
        timeout = httpx.Timeout(self.timeout, connect=CONNECT_SECONDS)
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
            self._limit_name = "max_completion_tokens"
            return self._post(messages)
        if self.key and not r.is_success:
            body = body.replace(self.key.encode(), b"...")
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
