"""Record every call to a model, to cache replies, cap the calls and count the tokens."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from multi_round.errors import CollaborationError

_TABLE = """CREATE TABLE IF NOT EXISTS calls (
    key TEXT, model TEXT, text TEXT, problem TEXT, tokens_in INTEGER, tokens_out INTEGER
); CREATE UNIQUE INDEX IF NOT EXISTS by_key ON calls (key)"""


class Reply(NamedTuple):
    """A model's reply. If it is unusable, `problem` says why.

    A refusal or an empty reply is not cached, so that a later run asks again.
    """

    text: str = ""
    problem: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    is_cached: bool = True
    is_late: bool = False


class CapReached(CollaborationError):
    """No more calls are allowed."""


class Calls:
    """A file of calls, which threads and processes may share. `limit` is for all runs together.

    A row is written before its call is made, so that a call that is cut short counts too.
    """

    def __init__(self, path: Path, limit: int) -> None:
        self._path, self._limit = path, limit
        self._locks: dict[str, Lock] = defaultdict(Lock)
        try:
            with closing(sqlite3.connect(path, timeout=30)) as database:
                database.executescript(_TABLE)
        except sqlite3.DatabaseError as error:
            raise CollaborationError(f"{path} can't hold the calls: {error}.") from None

    def reply(self, model: str, request: Any, call: Callable[[], Reply]) -> Reply:
        """Return the saved reply to a request, or else make the call, and count and save it."""
        key = hashlib.sha256(json.dumps([model, request]).encode()).hexdigest()
        # Two streams often ask the same thing at once. The second waits, and finds the reply.
        with self._locks[key]:
            find = "SELECT text, problem, tokens_in, tokens_out FROM calls WHERE key = ?"
            for row in self._run(find, key):
                return Reply(*row)
            add = "INSERT INTO calls (model) SELECT ? WHERE (SELECT COUNT(*) FROM calls) < ?"
            if not (added := self._run(f"{add} RETURNING rowid", model, self._limit)):
                raise CapReached(f"The cap of {self._limit:,} calls is reached.")
            try:
                reply = call()
            except CollaborationError:
                self._run("DELETE FROM calls WHERE rowid = ?", *added[0])
                raise
            self._run(
                "UPDATE OR IGNORE calls SET key = ?, text = ?, problem = ?, tokens_in = ?, "
                "tokens_out = ? WHERE rowid = ?",
                *(key if reply.is_cached else None, *reply[:4], *added[0]),
            )
            return reply

    def has_answered(self, model: str) -> bool:
        find = "SELECT 1 FROM calls WHERE model = ? AND problem = '' LIMIT 1"
        return bool(self._run(find, model))

    def forget_outage(self, model: str, length: int) -> bool:
        """Return whether the last `length` calls all got no reply, and if so uncache them."""
        last = "SELECT rowid, text, problem FROM calls WHERE model = ? AND key IS NOT NULL"
        rows = self._run(f"{last} ORDER BY rowid DESC LIMIT ?", model, length)
        if len(rows) < length or any(text or not problem for _, text, problem in rows):
            return False
        self._run("UPDATE calls SET key = NULL WHERE model = ? AND rowid >= ?", model, rows[-1][0])
        return True

    def usage(self) -> dict[str, dict[str, int]]:
        sums = "SELECT model, COUNT(*), TOTAL(tokens_in), TOTAL(tokens_out) FROM calls GROUP BY 1"
        names = ("calls", "tokens in", "tokens out")
        return {m: dict(zip(names, map(int, row), strict=True)) for m, *row in self._run(sums)}

    def _run(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()
