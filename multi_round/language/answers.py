"""Read what OpenAI, Gemini, DeepSeek, vLLM and Ollama answer to a request for a chat completion."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import httpx
from pydantic import AliasPath, BaseModel, Field, ValidationError

from multi_round.language.calls import Reply
from multi_round.language.prompts import one_line

MAX_QUOTED = 300
# Some chat templates open the block themselves, so the reply may have only its end.
_THINKING = re.compile(r"(?s)\A(?!\s*\{)(.*?</(think|thought)>|\s*<(think|thought)>.*)")
# OpenAI's codes, and Gemini's name for a daily quota. Gemini's message is the same for a minute's.
_NO_QUOTA = re.compile(r"insufficient_quota|credit_balance|(spend|usage)_limit_exceeded|PerDay")
_in_choice, _in_usage = partial(AliasPath, "choices", 0), partial(AliasPath, "usage")
_Tokens = Annotated[int, Field(ge=0, lt=2**31)]


class _Completion(BaseModel):
    choices: list[dict[str, Any]] = Field(min_length=1)
    # Gemini sends no message if its filter stopped the reply.
    content: str | None = Field(None, validation_alias=_in_choice("message", "content"))
    refusal: str | None = Field(None, validation_alias=_in_choice("message", "refusal"))
    reason: str | None = Field(None, validation_alias=_in_choice("finish_reason"))
    read: _Tokens = Field(0, validation_alias=_in_usage("prompt_tokens"))
    written: _Tokens = Field(0, validation_alias=_in_usage("completion_tokens"))
    total: _Tokens = Field(0, validation_alias=_in_usage("total_tokens"))


def read_reply(response: httpx.Response) -> Reply:
    """Return the reply in a successful response, without the model's thinking."""
    try:
        said = _Completion.model_validate_json(response.content)
    except ValidationError:
        return Reply(problem="The server's answer is not a chat completion.")
    text, reason = _THINKING.sub("", said.content or ""), said.reason or ""
    # Gemini charges for thinking as output, but counts it only in the total.
    tokens = said.read, max(said.written, said.total - said.read)
    if reason == "length":
        remedy = "Raise the token limit, or lower the reasoning effort."
        return Reply(text, f"The reply was cut off. {remedy}", *tokens)
    if reason == "insufficient_system_resource":
        problem = "The server is busy, and broke the reply off."
        return Reply(text, problem, *tokens, is_cached=False, is_late=True)
    problem = "" if text.strip() else "The reply was empty."
    if said.refusal or reason.startswith("content_filter"):
        problem = f"The model refused. {quoted(said.refusal or reason)}"
    return Reply(text, problem, *tokens, is_cached=not problem)


def what_it_said(response: httpx.Response) -> str:
    """Return an error's message, which each server nests in its own way, or else the whole body."""
    said = response.text
    if message := re.search(r'"message":\s*("(?:[^"\\]|\\.)*")', said):
        with suppress(ValueError):
            said = json.loads(message[1])
    return quoted(said)


def quoted(words: str) -> str:
    return f"It said: “{one_line(words)[:MAX_QUOTED]}”"


def has_no_quota(response: httpx.Response) -> bool:
    status = response.status_code
    return status == 402 or (status == 429 and bool(_NO_QUOTA.search(response.text)))


def retry_delay(response: httpx.Response) -> float:
    """Return how many seconds the server asks for: in the header, or in Gemini's body."""
    header = re.fullmatch(r"(\d+(\.\d+)?)", response.headers.get("Retry-After", ""))
    asked = header or re.search(r'"retryDelay":\s*"(\d+(\.\d+)?)s"', response.text)
    return float(asked[1]) if asked else 0
