"""The kinds of block that items and explanations are made of. A plug-in adds to `BLOCKS`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    SerializeAsAny,
    TypeAdapter,
)

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_CHARACTERS, MAX_PICTURES, MAX_BARS = 5000, 12, 50
Words = Annotated[str, Field(min_length=1, max_length=200)]
Span = tuple[NonNegativeInt, NonNegativeInt] | tuple[NonNegativeInt, NonNegativeInt, FiniteFloat]
_SPANS = TypeAdapter(Annotated[list[Span], Field(max_length=MAX_CHARACTERS)])


class Block(BaseModel, frozen=True, extra="allow", allow_inf_nan=False):
    """One thing on a trial's page. The module blocks/KIND.js draws it.

    `files` are its pictures in the bundle. A page gets their addresses, and every other field as
    it is. A block whose kind is not installed stays a plain `Block`, with all that it holds.
    """

    # What participants call an item that starts with such a block, and how long it takes them.
    noun: ClassVar[str] = "item"
    minutes: ClassVar[float] = 0.5
    # What a table's cell holds, if a column of explanations can be of this kind.
    cell_form: ClassVar[str] = ""
    # The kind of the item's block that this one is drawn on, if it is not drawn by itself.
    lies_on: ClassVar[str] = ""

    kind: str
    files: list[str] = []

    @classmethod
    def from_cell(cls, cell: str, text: str) -> Self:
        """Read a cell that is not empty, or raise `ValueError`. `text` is the item's, as written.

        The `files` are paths as the cell has them. A build puts each picture in the bundle.
        """
        raise NotImplementedError

    def to_store(self, picture: "Image") -> "Image":
        """Return one of the block's pictures as the bundle holds it."""
        return picture

    @property
    def aspect(self) -> float:
        """How many times the longer side is the shorter one."""
        return 1

    @property
    def words(self) -> str:
        """The block as plain text, for a table or a report. A picture has none."""
        return ""

    def for_page(self, addresses: Sequence[str]) -> dict[str, Any]:
        place = {"lies_on": self.lies_on} if self.lies_on else {}
        return self.model_dump() | {"files": addresses} | place


class PictureBlock(Block, frozen=True):
    noun: ClassVar[str] = "picture"
    minutes: ClassVar[float] = 0.15

    kind: str = "picture"
    files: list[str] = Field(min_length=1, max_length=1)
    width: PositiveInt
    height: PositiveInt

    @property
    def aspect(self) -> float:
        return max(self.width, self.height) / min(self.width, self.height)

    def for_page(self, addresses: Sequence[str]) -> dict[str, Any]:
        return {"kind": self.kind, "files": addresses}


class TextBlock(Block, frozen=True):
    noun: ClassVar[str] = "text"
    cell_form: ClassVar[str] = f"a text of up to {MAX_CHARACTERS:,} characters"

    kind: str = "text"
    text: str = Field(min_length=1)

    @classmethod
    def from_cell(cls, cell: str, text: str) -> Self:
        if len(cell) > MAX_CHARACTERS:
            raise ValueError
        return cls(text=cell)

    @property
    def words(self) -> str:
        return self.text


class FieldsBlock(Block, frozen=True):
    """A small table. Each of its `rows` is a column's heading, and the item's value as written."""

    minutes: ClassVar[float] = 0.3

    kind: str = "fields"
    rows: list[tuple[str, str]] = Field(min_length=1)

    @property
    def words(self) -> str:
        return "\n".join(f"{heading}: {value}" for heading, value in self.rows)


class OverlayBlock(Block, frozen=True):
    """A see-through picture, stretched over a part of the item's.

    `box` is that part's left, top, width and height, as shares of the item's picture.
    """

    cell_form: ClassVar[str] = "a picture's path"
    lies_on: ClassVar[str] = "picture"

    kind: str = "overlay"
    files: list[str] = Field(min_length=1, max_length=1)
    box: tuple[float, float, float, float] = (0, 0, 1, 1)

    @classmethod
    def from_cell(cls, cell: str, text: str) -> Self:
        return cls(files=[cell])

    def to_store(self, picture: "Image") -> "Image":
        """Make a picture half transparent, unless it has transparent parts of its own."""
        picture = picture.convert("RGBA")
        if picture.getchannel("A").getextrema() == (255, 255):
            picture.putalpha(128)
        return picture


class PicturesBlock(Block, frozen=True):
    """A row of example pictures, with a caption for each or for none."""

    cell_form: ClassVar[str] = (
        f'up to {MAX_PICTURES} paths with | between them, or JSON such as {{"caption": "a.png"}}'
    )

    kind: str = "pictures"
    files: list[str] = Field(min_length=1, max_length=MAX_PICTURES)
    captions: list[Words] = []

    @classmethod
    def from_cell(cls, cell: str, text: str) -> Self:
        if not cell.startswith("{"):
            return cls(files=listed(cell))
        pairs = _pairs(cell)
        return cls(files=[path for _, path in pairs], captions=[caption for caption, _ in pairs])


class HighlightsBlock(Block, frozen=True):
    """The item's whole text in `parts`, each with a weight from -1 to 1. At 0 a part is plain."""

    cell_form: ClassVar[str] = (
        "JSON such as [[0, 4], [9, 12, 0.5]]: each part's start and end within the text, and "
        "optionally its weight"
    )
    lies_on: ClassVar[str] = "text"

    kind: str = "highlights"
    parts: list[tuple[str, float]]

    @classmethod
    def from_cell(cls, cell: str, text: str) -> Self:
        """Read spans of Python's characters. Where they overlap, the strongest is shown."""
        spans = [
            (start, end, [*weight, 1][0]) for start, end, *weight in _SPANS.validate_json(cell)
        ]
        if not all(start <= end <= len(text) for start, end, _ in spans):
            raise ValueError
        weights = [0.0] * len(text)
        for start, end, weight in sorted(spans, key=lambda span: abs(span[2])):
            weights[start:end] = [weight] * (end - start)
        strongest = max(map(abs, weights)) or 1
        cuts = [0, *(at for at in range(1, len(text)) if weights[at] != weights[at - 1]), len(text)]
        return cls(parts=[(text[a:b], weights[a] / strongest) for a, b in pairwise(cuts)])

    @property
    def words(self) -> str:
        return " … ".join(words for words, weight in self.parts if weight)


class BarsBlock(Block, frozen=True):
    """A bar chart. Each of its `bars` is a name and a number, which may be below 0."""

    cell_form: ClassVar[str] = f'JSON such as {{"age": 0.4, "job": -0.1}}, of up to {MAX_BARS} bars'

    kind: str = "bars"
    bars: list[tuple[Words, float]] = Field(min_length=1, max_length=MAX_BARS)

    @classmethod
    def from_cell(cls, cell: str, text: str) -> Self:
        return cls(bars=_pairs(cell))


BLOCKS: dict[str, type[Block]] = {b.model_fields["kind"].default: b for b in Block.__subclasses__()}


def listed(cell: str) -> list[str]:
    """Return the parts of a cell that has | between them, or that is a JSON list."""
    parts = cell.split("|")
    with suppress(ValueError, RecursionError):
        parts = json.loads(cell) if cell.startswith("[") else parts
    return [text for part in parts if (text := str(part).strip())]


def _pairs(cell: str) -> list[tuple[str, Any]]:
    """Read a JSON object in order. A name may be repeated, as two pictures may share a caption."""
    if not cell.startswith("{"):
        raise ValueError
    return [pair for pair in json.loads(cell, object_pairs_hook=list) if pair[1] is not None]


def _of_its_kind(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return BLOCKS.get(str(value.get("kind")), Block).model_validate(value)


AnyBlock = Annotated[SerializeAsAny[Block], BeforeValidator(_of_its_kind)]
