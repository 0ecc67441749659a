"""Refuse a packed dataset, with the commands that unpack it."""

import itertools
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from stimuli_pipeline.datasets.file_names import split_named
from stimuli_pipeline.errors import PipelineError, first_few
from user_errors import phrase

_PACKED = re.compile(r"(?i)\.(tar(\.(gz|bz2|xz))?|tgz|zip|parquet)$")


def refuse_packed(images: Path, files: list[Path]) -> None:
    """Stop if any of the files is a tar, zip or Parquet file."""
    home = images if images.is_dir() else images.parent
    names = [str(file.relative_to(home)) for file in files]
    splits = {n: split_named(n)[0] for n in names if _PACKED.search(n) and "devkit" not in n}
    if not (found := {*splits.values()}):
        return
    # Training photos are of no use beside others, and ImageNet's test photos have no labels.
    unwanted = {"train", "test"} if "val" in found else {"train"} if found - {"train", ""} else ()
    wanted = [name for name in splits if splits[name] not in unwanted]
    # The folder is a new one, so that two datasets are never mixed.
    folders = (images.absolute().with_name(f"unpacked-{n}") for n in itertools.count(1))
    out = next(itertools.filterfalse(Path.exists, folders))
    commands: list[list[Any]] = []
    if parquet := [home / name for name in wanted if name.lower().endswith(".parquet")]:
        commands += [[sys.executable, "-m", f"{__package__}.unpack_parquet", out, *parquet]]
    for name in () if parquet else wanted:
        # Each of several archives gets its own folder, as their files may share names.
        place = out / _PACKED.sub("", name) if wanted[1:] else (out / name).parent
        unzip = [sys.executable, "-m", "zipfile", "-e", home / name, place]
        untar = ["tar", "-xf", home / name, "-C", place]
        commands += [["mkdir", "-p", place], unzip if name.lower().endswith(".zip") else untar]
    for name in filter(re.compile(r"(?i)\.(csv|jsonl)$|devkit").search, () if parquet else names):
        commands += [["mkdir", "-p", (out / name).parent], ["cp", home / name, out / name]]
    others = first_few([name for name in splits if name not in wanted], 3)
    raise PipelineError(
        f"{images} holds a dataset in archives or Parquet files, and not as photos.",
        phrase(
            "Unpack it with the command below.{more} Then give --images {out}\n\n{script}",
            page="Unpack it, and upload the photos.",
            more=others and f" It leaves {others} packed, as another split.",
            out=shlex.quote(str(out)),
            script=" &&\n".join(shlex.join(map(str, words)) for words in commands),
        ),
    )
