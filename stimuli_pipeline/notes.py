"""What a run tells the researcher about their inputs: how it read them, and what it left out."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from stimuli_pipeline.errors import PipelineError, bullets, counted, first_few
from user_errors import Message, phrase

# What --leave-out takes, and which items each choice leaves out.
_WHICH = {
    "unknown-labels": "whose label is not one of the classes",
    "missing-photos": "listed, but not found",
    "missing-scores": "with no saved scores",
}
UNKNOWN_LABELS, MISSING_PHOTOS, MISSING_SCORES = LEAVE_OUT_CHOICES = tuple(_WHICH)
_LOG = logging.getLogger(__package__)


class Notes:
    """Says each note at once, and keeps it in `lines` for the report. `noun` names the items.

    What is about the machine goes to `say` alone, so that a bundle does not depend on it.
    """

    def __init__(
        self,
        say: Callable[[str | Message], None] = _LOG.warning,
        may_leave_out: Collection[str] = (),
        noun: str = "photo",
    ) -> None:
        self.say, self.noun, self._may_leave_out = say, noun, may_leave_out
        self.lines: list[str] = []
        self._subject = ""

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Start each note and each refusal with these words."""
        self._subject = subject
        try:
            yield
        except PipelineError as error:
            error.message = self._with_subject(error.message)
            error.args = (error.message.text,)
            raise
        finally:
            self._subject = ""

    def _with_subject(self, message: Message) -> Message:
        start = self._subject
        return replace(message, text=start + message.text, problem=[(start, ""), *message.problem])

    def add(self, note: str, *remedies: str) -> None:
        self.lines.append(str(message := self._with_subject(Message.of(note, *remedies))))
        self.say(message)

    def left_out(self, names: Collection[str], noun: str, reason: str) -> None:
        if names:
            self.add(f"Left out {counted(len(names), noun)} {reason}: {first_few(names, 3)}.")

    def leave_out_or_stop(self, problems: Mapping[str, Mapping[str, str]], *message: str) -> None:
        """Note the items that --leave-out covers, and stop if any other item has a problem.

        `problems` maps a kind of problem to each such item's name and what is wrong with it.
        """
        stopping = [kind for kind in problems if problems[kind] and kind not in self._may_leave_out]
        if stopping:
            kinds = " ".join(kind for kind in stopping if kind in _WHICH)
            offer = kinds and phrase(
                "To go on without these {noun}s, add {--leave-out} {kinds}",
                "To go on without these {noun}s, tick {--leave-out}.",
                noun=self.noun,
                kinds=kinds,
            )
            lines = dict.fromkeys(line for kind in stopping for line in problems[kind].values())
            raise PipelineError(*message, offer, details=bullets(list(lines)))
        for kind, items in problems.items():
            self.left_out(items, self.noun, _WHICH.get(kind, ""))
