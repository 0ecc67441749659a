"""Read a table's columns of explanations, and put their pictures in a bundle."""

import hashlib
import io
import os
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from stimuli_pipeline.bundle import BLOCKS, NOTE, Block, BundleWriter
from stimuli_pipeline.bundle.folder import MAX_FILE_BYTES
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.datasets.listing import Listing
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.workers import in_workers
from user_errors import phrase

LONGEST_SIDE = 640
Kinds = Mapping[str, str]


class Explanations:
    """Each item's explanations by name. Until they are stored, their files are whole paths."""

    def __init__(self) -> None:
        self._blocks: dict[Key, dict[str, Block]] = defaultdict(dict)

    def read(self, listing: Listing, table: Table, kinds: Kinds, classes: Classes) -> None:
        """Add those of these columns that the table has, and its notes."""
        places = {name: place for name in kinds if (place := table.column(name)) is not None}
        note, folder = table.find("note"), table.path.parent.resolve()
        if not (note is None or note in places.values() or classes.choices(table.headings[note])):
            places = {NOTE: note} | places
        for name, place in places.items():
            read = partial(_block, BLOCKS[kinds.get(name, "text")], listing, folder)
            blocks = {key: b for key, b in listing.cells(table, place, read).items() if b}
            for key, block in blocks.items():
                self._blocks[key].setdefault(name, block)
            words = next((textwrap.shorten(b.words, 60) for b in blocks.values()), "").rstrip(".")
            setting = f'explanations = ["{name}"]' if name in kinds else "note = true"
            listing.notes.add(
                f'The column "{table.headings[place]}" in {table.path.name} explains '
                f"{counted(len(blocks), listing.notes.noun)}{words and f', as in “{words}”'}.",
                phrase("A condition with {s} shows it.", "A condition can show it.", s=setting),
            )

    def stored(self, items: Sequence[Item], writer: BundleWriter) -> list[dict[str, Block]]:
        """Add these items' pictures to the bundle, each once, and return their explanations."""
        each = [self._blocks.get(item.key, {}) for item in items]
        users = {(b.kind, path): b for blocks in each for b in blocks.values() for path in b.files}
        with in_workers(lambda key: _png(Path(key[1]), users[key]), [*users]) as pngs:
            names = {key: add_picture(png, writer) for key, png in zip(users, pngs, strict=True)}

        def moved(block: Block) -> Block:
            return block.model_copy(update={"files": [names[block.kind, p] for p in block.files]})

        return [{name: moved(block) for name, block in blocks.items()} for blocks in each]


def add_picture(png: bytes, writer: BundleWriter) -> str:
    writer.add(name := f"explanations/{hashlib.sha256(png).hexdigest()[:32]}.png", png)
    return name


def _block(
    kind: type[Block], listing: Listing, folder: Path, item: Item, cell: str
) -> Block | None:
    """Read a cell. Neither ".." nor a link may lead its pictures out of the `folder`."""
    if not cell:
        return None
    try:
        block = kind.from_cell(cell, listing.texts.get(item.name, ""))
    except (ValueError, RecursionError):
        raise ValueError(f"must be {kind.cell_form}") from None
    paths = [os.path.realpath(folder / written.replace("\\", "/")) for written in block.files]
    for written, path in zip(block.files, paths, strict=True):
        if not (Path(path).is_relative_to(folder) and os.path.isfile(path)):  # noqa: PTH113
            raise ValueError(f'names "{written[:200]}", which is not a file inside {folder}')
    return block.model_copy(update={"files": paths})


def _png(path: Path, block: Block) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PipelineError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
    try:
        picture = read_photo(path, LONGEST_SIDE, on_white=False)
    # Each of Pillow's decoders reports damage with errors of its own.
    except Exception:
        raise PipelineError(f"{path} can't be read as a picture. Save it again as a PNG.") from None
    block.to_store(picture).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
