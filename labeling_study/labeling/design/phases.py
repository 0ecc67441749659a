"""The `[[phases]]` of a study.toml, and the stimuli that each can draw on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from labeling_study.errors import DesignError, StudyError
from labeling_study.labeling.design.displays.base import Name
from labeling_study.studies.design.marks import Options
from labeling_study.studies.design.settings import AnyCase, Markdown, Money, Section
from spreadsheets import plain_heading
from stimuli_pipeline.bundle import Candidate
from user_errors import phrase

# The phase that comes before a block's first, and the only one of a study that names none.
PRACTICE, MAIN = "practice", "main"
RESERVED = ("before", "after", "trial", PRACTICE)
Level = Annotated[str, Field(coerce_numbers_to_str=True)]
_ORDER = Options({"shuffled": "Shuffled for each person", "fixed": "As in the file, for everyone"})


class Phase(Section, frozen=True):
    """A run of trials with its own items, advice, feedback and pay."""

    name: Name = Field(title="Name")
    count: int = Field(ge=1, le=2000, title="Number of trials")
    where: dict[str, Level] = Field({}, title="Use only items with")
    """Levels of factors or recorded columns."""
    order: Annotated[Literal["shuffled", "fixed"], AnyCase, _ORDER] = Field(
        "shuffled", title="Order of the items"
    )
    """Shuffled items are balanced over the factors. Fixed ones are the first in the file."""
    advice: bool = Field(True, title="Show the advice")
    feedback: bool | None = Field(None, examples=[True], title="Show each trial's right answer")
    """By default, it is as in the rest of the study."""
    scored: bool = Field(True, title="Pay for these trials, and analyse them")
    bonus_per_correct: Money | None = Field(None, examples=[0.1], title="Bonus per correct answer")
    """Left empty, it is the study's bonus."""
    instructions: Markdown = Field("", title="Instructions before this phase")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.name in RESERVED:
            raise ValueError(f'"{self.name}" can\'t name a phase, so choose another name')
        if self.bonus_per_correct and not self.scored:
            raise DesignError("an unscored phase pays nothing. Leave {bonus_per_correct} out")
        return self

    def places_in(self, stimuli: Sequence[Candidate]) -> list[int]:
        """Return the places of the stimuli that have the levels in `where`."""
        places = list(range(len(stimuli)))
        columns = {plain_heading(n): n for n in stimuli[0].factors | stimuli[0].recorded}
        for name, level in self.where.items():
            if not (column := columns.get(plain_heading(name))):
                raise self._lacks(f'the factor or recorded column "{name}"', columns.values())
            held = [s.factors.get(column) or s.recorded.get(column, "") for s in stimuli]
            if not (same := {own for own in set(held) if own.casefold() == level.casefold()}):
                raise self._lacks(f'the level "{level}" of {column}', held)
            wanted = {level} & same or same
            places = [place for place in places if held[place] in wanted]
        return places

    def _lacks(self, asked: str, held: Iterable[str]) -> StudyError:
        problem = f'The phase "{self.name}" asks for {asked}, which no stimulus has.'
        listed = ", ".join(sorted(set(held))[:20]) or "none"
        return StudyError(problem, f"The stimuli have: {listed}.", place="phases")


def pools_of(
    phases: Sequence[Phase], stimuli: Sequence[Candidate]
) -> Iterator[tuple[Phase, list[int]]]:
    """Yield each phase with the places of the stimuli that it draws on, in the order of dealing.

    Fixed phases come first, and share no item. Of the others, those with less choice come first.
    """
    pools = [(phase, phase.places_in(stimuli)) for phase in phases]
    kept: set[int] = set()
    for phase, pool in sorted(pools, key=lambda pair: (pair[0].order != "fixed", len(pair[1]))):
        free = [place for place in pool if place not in kept]
        if phase.order == "fixed":
            free = sorted(free, key=lambda place: stimuli[place].row)[: phase.count]
            kept.update(free)
        yield phase, free


def check_phases(phases: Sequence[Phase], stimuli: Sequence[Candidate]) -> None:
    """Raise `StudyError` unless each phase has enough stimuli, whichever the others are dealt."""
    earlier: list[tuple[int, set[int]]] = []
    for phase, pool in pools_of(phases, stimuli):
        left = len(pool) - sum(min(count, len(own.intersection(pool))) for count, own in earlier)
        if left < phase.count:
            raise StudyError(
                f'The phase "{phase.name}" has {phase.count} trials, but only {max(left, 0)} '
                "stimuli are left for it, as nobody sees one twice.",
                phrase("Lower a phase's count, or build with more stimuli.", "Lower its count."),
                place=f"phases.{phases.index(phase)}",
            )
        earlier.append((phase.count, set(pool)))
