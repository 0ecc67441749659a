"""A model behind an OpenAI-compatible server's /chat/completions."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, Field, ValidationError

from multi_round.errors import CollaborationError, ReplyFailed
from multi_round.language.calls import Calls, Reply

Parsed = TypeVar("Parsed")
MAX_TOKENS, MAX_BYTES, CONNECT_SECONDS = 4000, 2**20, 5
BUSY = (429, 502, 503)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = Field(0, ge=0, lt=2**31)
    completion_tokens: int = Field(0, ge=0, lt=2**31)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


@dataclass(frozen=True)
class ChatServer:
    """A client that asks for a usable reply up to `tries` times, and then raises `ReplyFailed`.

    It waits `waits` times for a server that is busy or unreachable, from `first_wait` seconds up.
    If the server stays so, refuses the key or the model, or gives no reply to two requests in a
    row, it raises `CollaborationError`. That is not saved as the reply of any dialogue.
    """

    url: str
    model: str
    calls: Calls
    key: str = field(default="", repr=False)
    timeout: float = 60
    tries: int = 3
    waits: int = 6
    first_wait: float = 1
    longest_wait: float = 60

    @property
    def name(self) -> str:
        return f"{self.model} at {httpx.URL(self.url).netloc.decode()}"

    def ask(self, messages: list[dict[str, Any]], parse: Callable[[str], Parsed]) -> Parsed:
        """Return the parsed reply. `parse` raises `ValueError` to tell the model what is wrong."""
        for attempt in range(self.tries):
            call = partial(self._call, messages, attempt)
            reply = self.calls.reply(self.name, [messages, attempt], call)
            if problem := reply.problem:
                continue
            try:
                return parse(reply.text)
            except ValueError as error:
                problem = str(error)
            messages = [
                *messages,
                {"role": "assistant", "content": reply.text},
                {"role": "user", "content": f"That can't be used: {problem} Reply with JSON only."},
            ]
        if self.calls.forget_outage(self.name, count := 2 * self.tries):
            raise CollaborationError(f"{self.name} has failed {count} times in a row. {problem}")
        raise ReplyFailed(f"{self.model}: {problem}")

    def _call(self, messages: list[dict[str, Any]], attempt: int) -> Reply:
        time.sleep(attempt * self.first_wait)
        for waited in range(self.waits + 1):
            pause = self.first_wait * 2**waited
            try:
                response, body = self._post(messages)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
                trouble = f"can't be reached ({error})"
            except httpx.TimeoutException:
                return Reply(problem=f"No reply came within {self.timeout:g} s.")
            except httpx.RequestError:
                return Reply(problem="The reply was broken off.")
            else:
                if response.status_code not in BUSY:
                    return self._read(response.status_code, body)
                trouble = f"is busy ({response.status_code})"
                asked = response.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() and len(asked) < 9 else pause
            if waited < self.waits:
                time.sleep(min(pause, self.longest_wait))
        raise CollaborationError(f"{self.name} {trouble}.")

    def _post(self, messages: list[dict[str, Any]]) -> tuple[httpx.Response, bytes]:
        request = {
            "model": self.model,
            "messages": messages,
            "response_format": {"type": "json_object"},
            "max_completion_tokens": MAX_TOKENS,
        }
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        address = f"{self.url.rstrip('/')}/chat/completions"
        deadline = time.monotonic() + self.timeout
        timeout = httpx.Timeout(self.timeout, connect=CONNECT_SECONDS)
        with httpx.stream("POST", address, json=request, headers=headers, timeout=timeout) as r:
            body = b""
            for chunk in r.iter_bytes():
                # Some servers send blank lines while they work, which no read time-out would end.
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(body := body + chunk) > MAX_BYTES:
                    raise httpx.ReadError("")
            return r, body

    def _read(self, status: int, body: bytes) -> Reply:
        if status != 200:
            said = " ".join(body.decode(errors="replace").split())
            said = (said.replace(self.key, "…") if self.key else said)[:200]
            is_this_request = status >= 500 or status in (400, 408, 413, 422)
            if status < 500 and not (is_this_request and self.calls.has_answered(self.name)):
                raise CollaborationError(
                    f"{self.name} answered {status}. Check the address, which often ends in /v1, "
                    f"the model's name and the key. It said: {said}"
                )
            return Reply(problem=f"The server answered {status}.")
        try:
            completion = _Completion.model_validate_json(body)
        except ValidationError:
            return Reply(problem="The server's answer is not a chat completion.")
        choice, usage = completion.choices[0], completion.usage or _Usage()
        problem = "The reply was cut off." if choice.finish_reason == "length" else ""
        text = choice.message.content or ""
        return Reply(text, problem, usage.prompt_tokens, usage.completion_tokens)
