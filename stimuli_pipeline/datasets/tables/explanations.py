"""Read a table's columns of explanations, and put their pictures in a bundle."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from stimuli_pipeline.bundle import BLOCKS, NOTE, Block, BundleWriter
from stimuli_pipeline.bundle.folder import MAX_FILE_BYTES
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.decoding import read_photo
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.datasets.tables.columns import ItemRows
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.notes import Notes
from user_errors import phrase

LONGEST_SIDE = 640


class Explanations:
    """Each item's explanations by name. Until they are stored, their files are whole paths."""

    def __init__(self) -> None:
        self._blocks: dict[Key, dict[str, Block]] = defaultdict(dict)

    def read(
        self, rows: ItemRows, kinds: Mapping[str, str], classes: Classes, notes: Notes
    ) -> None:
        """Add those of these columns that the table has, and its notes."""
        table = rows.table
        places = {name: table.column(name) for name in kinds}
        note = table.find("note")
        if not (note is None or note in places.values() or classes.choices(table.headings[note])):
            places = {NOTE: note} | places
        for name, place in places.items():
            if place is not None:
                blocks = _read_column(rows, place, BLOCKS[kinds.get(name, "text")])
                for key, block in blocks.items():
                    self._blocks[key].setdefault(name, block)
                words = next((" ".join(block.words.split()) for block in blocks.values()), "")
                notes.add(
                    f'The column "{table.headings[place]}" in {table.path.name} has '
                    f"{'an explanation' if name in kinds else 'a note'} for "
                    + counted(len(blocks), notes.noun)
                    + f", such as “{words[:60]}{'…' * (len(words) > 60)}”" * bool(words)
                    + ".",
                    phrase(
                        "A condition with {setting} shows it.",
                        page="A condition can show it.",
                        setting=f'explanations = ["{name}"]' if name in kinds else "note = true",
                    ),
                )

    def stored(self, items: Sequence[Item], writer: BundleWriter) -> list[dict[str, Block]]:
        """Add these items' pictures to the bundle, each once, and return their explanations."""
        each = [self._blocks.get(item.key, {}) for item in items]
        users = {(b.kind, path): b for blocks in each for b in blocks.values() for path in b.files}
        with ThreadPoolExecutor(4) as pool:
            pngs = pool.map(lambda key: _png(Path(key[1]), users[key]), users)
            names = {key: add_picture(png, writer) for key, png in zip(users, pngs, strict=True)}

        def moved(block: Block) -> Block:
            return block.model_copy(update={"files": [names[block.kind, p] for p in block.files]})

        return [{name: moved(block) for name, block in blocks.items()} for blocks in each]


def add_picture(png: bytes, writer: BundleWriter) -> str:
    writer.add(name := f"explanations/{hashlib.sha256(png).hexdigest()[:32]}.png", png)
    return name


def _read_column(rows: ItemRows, place: int, kind: type[Block]) -> dict[Key, Block]:
    """Return the block of each item whose cell is not empty, or name all the faults at once."""
    blocks, faults, folder = {}, [], rows.table.path.parent.resolve()
    for name, cell, where in rows.cells(place):
        if not cell:
            continue
        try:
            block = kind.from_cell(cell, "".join(b.words for b in rows.listing.blocks(name)))
        except (ValueError, RecursionError):
            faults.append(f"{where} must be {kind.cell_form}")
            continue
        paths = [_file_inside(folder, written) for written in block.files]
        faults += [
            f'{where} names "{written[:200]}", which is not a file inside {folder}'
            for written, path in zip(block.files, paths, strict=True)
            if not path
        ]
        blocks[rows.keys[name]] = block.model_copy(update={"files": paths})
    if faults:
        raise PipelineError("Correct or empty these cells.", details=bullets(faults))
    return blocks


def _file_inside(folder: Path, written: str) -> str:
    """Return a file's whole path, unless it is missing, or ".." or a link leads outside."""
    with suppress(OSError, ValueError, RuntimeError):
        path = (folder / written.replace("\\", "/")).resolve()
        if path.is_relative_to(folder) and path.is_file():
            return str(path)
    return ""


def _png(path: Path, block: Block) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PipelineError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
    try:
        picture = _see_through(path) or read_photo(path, LONGEST_SIDE)
    # Each of Pillow's decoders reports damage with errors of its own.
    except Exception:
        raise PipelineError(f"{path} can't be read as a picture. Save it again as a PNG.") from None
    block.to_store(picture).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def _see_through(path: Path) -> Image.Image | None:
    """Read a picture that has transparent parts, which a photo would have on white."""
    with suppress(UnidentifiedImageError), Image.open(path, formats=["PNG", "WEBP"]) as opened:
        if opened.has_transparency_data:
            picture = opened.convert("RGBA")
            picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            picture.info.clear()
            return picture
    return None
