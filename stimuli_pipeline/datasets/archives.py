"""Say what a packed dataset is, and how to unpack it."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from stimuli_pipeline.datasets.file_names import is_training
from stimuli_pipeline.errors import PipelineError

_FROM_PARQUET = """import pathlib, sys, pyarrow.parquet
for shard in map(pathlib.Path, sys.argv[2:]):
    for number, row in enumerate(pyarrow.parquet.read_table(shard).to_pylist()):
        image = next(cell for cell in row.values() if isinstance(cell, dict) and "bytes" in cell)
        name = pathlib.Path(image["path"] or f"{shard.stem}-{number}.png").name
        path = pathlib.Path(sys.argv[1], str(row["label"]), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image["bytes"])"""
_KINDS = {
    (".tar", ".tar.gz", ".tgz"): (
        "tar archives, as ImageNet and WebDataset ship it",
        'mkdir -p {out} && for f in {files}; do tar -xf "$f" -C {out}; done',
    ),
    (".zip",): ("zip archives", 'for f in {files}; do python -m zipfile -e "$f" {out}; done'),
    (".parquet",): (
        "Parquet files, as Hugging Face ships it",
        "pip install pyarrow\npython -c {script} {out} {files}",
    ),
}


def refuse_packed(images: Path, files: Iterable[Path]) -> None:
    """If any of the files is a packed dataset, stop with the command that unpacks it."""
    files = [file for file in files if "devkit" not in file.name]
    for suffixes, (kind, command) in _KINDS.items():
        if not (packed := [file for file in files if file.name.lower().endswith(suffixes)]):
            continue
        held_out = [file for file in packed if not is_training(file.name)]
        # ImageNet's test photos have no labels.
        packed = [file for file in held_out if "val" in file.name] or held_out or packed
        out = shlex.quote(str(images.absolute().with_name("unpacked")))
        names, script = shlex.join(map(str, packed)), shlex.quote(_FROM_PARQUET)
        raise PipelineError(
            f"{images} holds a dataset in {kind}, and not as photos. Unpack it with the command "
            f"below, and then give --images {out}\n\n"
            + command.format(out=out, files=names, script=script)
        )
