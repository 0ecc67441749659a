"""Say what a packed dataset is, and how to unpack it."""

import itertools
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from stimuli_pipeline.datasets.file_names import split_word
from stimuli_pipeline.errors import PipelineError, first_few
from user_errors import phrase

_TAR, _ZIP, _PARQUET = r"\.(tar(\.(gz|bz2|xz))?|tgz)$", r"\.zip$", r"\.parquet$"
_KINDS = {
    _TAR: "tar archives, as ImageNet and WebDataset ship it",
    _ZIP: "zip archives",
    _PARQUET: "Parquet files, as Hugging Face ships it",
}
Command = list[str | Path]


def refuse_packed(images: Path, files: Iterable[Path]) -> None:
    """If any of the files is a packed dataset, stop with the command that unpacks it."""
    home = images if images.is_dir() else images.parent
    names = [file.relative_to(home) for file in files]
    for suffix, kind in _KINDS.items():
        packed = [n for n in names if re.search(suffix, n.name, re.I) and "devkit" not in n.name]
        if not packed:
            continue
        out, wanted = _new_folder_beside(images), _held_out(packed)
        commands: list[Command]
        if suffix == _PARQUET:
            module = "stimuli_pipeline.datasets.unpack_parquet"
            commands = [[sys.executable, "-m", module, out, *(home / name for name in wanted)]]
        else:
            commands = [*_unpacking(wanted, suffix, home, out), *_copying(names, home, out)]
        others = [str(name) for name in packed if name not in wanted]
        left = f" It leaves {first_few(others, 3)} packed, as another split." if others else ""
        raise PipelineError(
            f"{images} holds a dataset in {kind}, and not as photos.",
            phrase(
                "Unpack it with the command below.{more} Then give --images {out}\n\n{script}",
                page="Unpack it, and upload the photos.",
                more=left,
                out=shlex.quote(str(out)),
                script=" &&\n".join(
                    dict.fromkeys(shlex.join(map(str, words)) for words in commands)
                ),
            ),
        )


def _new_folder_beside(images: Path) -> Path:
    """Name a folder that is not there yet, so that two datasets are never mixed."""
    names = itertools.chain(["unpacked"], (f"unpacked-{n}" for n in itertools.count(2)))
    return next(path for name in names if not (path := images.absolute().with_name(name)).exists())


def _held_out(packed: list[Path]) -> list[Path]:
    """Leave out training archives beside held-out ones, and test ones beside validation ones."""
    splits = {name: split_word(str(name)) for name in packed}
    found = set(splits.values())
    # ImageNet's test photos have no labels.
    unwanted = {"train", "test"} if "val" in found else {"train"} if found - {"train", ""} else ()
    return [name for name in packed if splits[name] not in unwanted]


def _unpacking(packed: list[Path], suffix: str, home: Path, out: Path) -> Iterator[Command]:
    """Give each of several archives its own folder, as their files may share names."""
    for name in packed:
        place = out / (re.sub(suffix, "", str(name), flags=re.I) if packed[1:] else name.parent)
        if suffix == _ZIP:
            yield [sys.executable, "-m", "zipfile", "-e", home / name, place]
        else:
            yield ["mkdir", "-p", place]
            yield ["tar", "-xf", home / name, "-C", place]


def _copying(names: list[Path], home: Path, out: Path) -> Iterator[Command]:
    """Take along the labels that lie beside the archives."""
    for name in names:
        if name.suffix.lower() in (".csv", ".jsonl") or "devkit" in str(name):
            yield ["mkdir", "-p", out / name.parent]
            yield ["cp", home / name, out / name]
