"""The `[[phases]]` of a study.toml, and the stimuli that each can draw on."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from labeling_study.errors import StudyError
from labeling_study.studies.design.settings import AnyCase, Markdown, Money, Section
from spreadsheets import plain_heading
from stimuli_pipeline.bundle import Candidate
from user_errors import SettingError, phrase

# The phase that comes before a block's first, and the only one of a study that names none.
PRACTICE, MAIN = "practice", "main"
RESERVED = ("before", "after", "trial", PRACTICE)
Level = Annotated[str, Field(coerce_numbers_to_str=True)]


class Phase(Section, frozen=True):
    """A run of trials with its own items, advice, feedback and pay."""

    name: Annotated[str, AnyCase] = Field(
        pattern=r"^[a-z][a-z0-9_]{0,29}$", description="The phase's name in exports."
    )
    count: int = Field(ge=1, le=2000, description="Its trials for each participant.")
    where: dict[str, Level] = Field(
        {}, description="Use only the items with these levels of factors or recorded columns."
    )
    order: Annotated[Literal["shuffled", "fixed"], AnyCase] = Field(
        "shuffled",
        description='"shuffled" deals each person their own items, balanced over the factors. '
        '"fixed" gives everyone the first ones, in the order of the items\' file.',
    )
    advice: bool = Field(
        True, description="Show each condition's advice. Otherwise people answer alone."
    )
    feedback: bool | None = Field(
        None,
        examples=[True],
        description="Show the right answer after each trial. Left empty, it follows the study.",
    )
    scored: bool = Field(True, description="Pay for its answers, and analyse them.")
    bonus_per_correct: Money | None = Field(
        None, examples=[0.1], description="Left empty, it is the study's bonus."
    )
    instructions: Markdown = Field("", description="Shown just before the phase, in Markdown.")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.name in RESERVED:
            raise ValueError(f'"{self.name}" can\'t name a phase, so choose another name')
        if self.bonus_per_correct and not self.scored:
            problem = "a phase that is not scored pays nothing. Leave out {bonus_per_correct}"
            raise SettingError(phrase(problem))
        return self

    def places_in(self, stimuli: Sequence[Candidate]) -> list[int]:
        """Return the places of the stimuli that have the levels in `where`."""
        places = list(range(len(stimuli)))
        columns = {plain_heading(n): n for n in stimuli[0].factors | stimuli[0].recorded}
        for name, level in self.where.items():
            if not (column := columns.get(plain_heading(name))):
                raise self._error(
                    f'asks for a level of "{name}", which is no factor or recorded column.',
                    f"The stimuli have: {', '.join(columns.values()) or 'none'}.",
                )
            held = [s.factors.get(column) or s.recorded.get(column, "") for s in stimuli]
            if not (same := {own for own in set(held) if own.casefold() == level.casefold()}):
                raise self._error(
                    f'asks for the level "{level}" of {column}, which no stimulus has.',
                    f"The levels are: {', '.join(sorted(set(held))[:20])}.",
                )
            wanted = {level} & same or same
            places = [place for place in places if held[place] in wanted]
        return places

    def _error(self, problem: str, remedy: str) -> StudyError:
        return StudyError(f'The phase "{self.name}" {problem}', remedy, place="phases")


def pools_of(
    phases: Sequence[Phase], stimuli: Sequence[Candidate]
) -> Iterator[tuple[Phase, list[int]]]:
    """Yield each phase with the places of the stimuli that it draws on, in the order of dealing.

    The fixed phases keep their items to themselves. Then the one with the least choice is first.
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
                "Lower a phase's count, or build the bundle with more.",
                place=f"phases.{phases.index(phase)}",
            )
        earlier.append((phase.count, set(pool)))
