"""The kinds of block that items and explanations are made of. To add one, add it to `BLOCKS`."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt, SerializeAsAny

PNG = b"\x89PNG"


class Block(BaseModel, frozen=True, extra="allow"):
    """One thing on a trial's page. The module blocks/KIND.js draws it.

    `files` are its pictures in the bundle. A page gets their addresses, and every other field as
    it is. A block whose kind is not installed stays a plain `Block`, with all that it holds.
    """

    # What participants call an item that starts with such a block, and how long it takes them.
    noun: ClassVar[str] = "item"
    minutes: ClassVar[float] = 0.5

    kind: str
    files: list[str] = []

    @property
    def aspect(self) -> float:
        """How many times the longer side is the shorter one."""
        return 1

    @property
    def words(self) -> str:
        """The block as plain text, for a table or a report. A picture has none."""
        return ""

    def for_page(self, addresses: Sequence[str]) -> dict[str, Any]:
        return self.model_dump() | {"files": addresses}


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

    kind: str = "text"
    text: str = Field(min_length=1)

    @property
    def words(self) -> str:
        return self.text


BLOCKS: dict[str, type[Block]] = {"picture": PictureBlock, "text": TextBlock}


def _of_its_kind(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return BLOCKS.get(str(value.get("kind")), Block).model_validate(value)


AnyBlock = Annotated[SerializeAsAny[Block], BeforeValidator(_of_its_kind)]
