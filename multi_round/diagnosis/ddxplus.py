"""Read DDXPlus (Fansi Tchango et al. 2022) as published: a folder or a zip, of CSVs or zips."""

import hashlib
import json
import random
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from multi_round.errors import CollaborationError
from spreadsheets import Sheet, number

MAX_BYTES, MAX_JSON_BYTES, MAX_PATIENTS = 2 * 2**30, 20 * 2**20, 20_000
COLUMNS = ("age", "sex", "pathology", "evidences", "initial_evidence")
VALUE_MARK = "_@_"
File = Path | zipfile.Path


class Evidence(BaseModel):
    question_en: str
    is_antecedent: bool = False
    default_value: str | int = 0
    value_meaning: dict[str, dict[str, str]] = {}


class Patient(NamedTuple):
    """A patient's record. The differential diagnosis is never read, as it gives the truth away."""

    age: int
    sex: str
    pathology: str
    evidences: tuple[str, ...]
    initial_evidence: str


class DDXPlus(NamedTuple):
    """The dataset: `training` to fit the agents on, and other `patients` for the dialogues."""

    diagnoses: tuple[str, ...]
    evidences: Mapping[str, Evidence]
    training: list[Patient]
    patients: list[Patient]


def read_ddxplus(source: Path, seed: int) -> DDXPlus:
    """Read the dataset. Without the official training file, train on half of the patients."""

    def digest(patient: Patient) -> bytes:
        return hashlib.sha256(json.dumps([seed, patient]).encode()).digest()

    if not source.exists():
        raise CollaborationError(f"There is no folder or zip {source}.")
    try:
        files = {file.name.lower(): file for file in _files(source)}
        evidences = _dictionary(source, files, "release_evidences.json", Evidence)
        diagnoses = tuple(sorted(_dictionary(source, files, "release_conditions.json", dict)))
        training, others = (
            # The order is random, but does not depend on the file's order.
            sorted(set(_patients(file, diagnoses, evidences, seed) if file else ()), key=digest)
            for file in _patient_files(source, files)
        )
    except (zipfile.BadZipFile, EOFError, zipfile.zlib.error) as error:  # type: ignore[attr-defined]
        raise CollaborationError(f"{source} has a broken zip: {error}. Download it anew.") from None
    if not training:
        training, others = others[: len(others) // 2], others[len(others) // 2 :]
    seen = set(training)
    patients = [patient for patient in others if patient not in seen]
    if not (training and patients):
        raise CollaborationError(f"{source} has too few patients: it needs two or more.")
    return DDXPlus(diagnoses, evidences, training, patients)


def _files(place: File, depth: int = 4) -> Iterator[File]:
    if place.name.startswith((".", "__MACOSX")) and depth < 4:
        return
    if not place.is_dir() and place.name.lower().endswith(".zip"):
        _check_size(place, MAX_BYTES)
        place = zipfile.Path(place if isinstance(place, Path) else place.open("rb"))
    if not place.is_dir():
        yield place
    elif depth:
        children: list[File] = list(place.iterdir())
        for child in sorted(children, key=str):
            yield from _files(child, depth - 1)


def _check_size(file: File, limit: int) -> None:
    size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    if size > limit:
        raise CollaborationError(f"{file.name} is over the limit of {limit // 2**20:,} MB.")


def _dictionary(source: Path, files: Mapping[str, File], name: str, entry: Any) -> dict[str, Any]:
    if name not in files:
        raise CollaborationError(f"{source} has no {name}. It comes with DDXPlus.")
    _check_size(files[name], MAX_JSON_BYTES)
    try:
        text = files[name].read_bytes().decode("utf-8-sig", errors="replace")
        return TypeAdapter(dict[str, entry]).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise CollaborationError(f"{name} is not as published: {where} {first['msg']}.") from None


def _patient_files(source: Path, files: Mapping[str, File]) -> tuple[File | None, File]:
    """Return the file for training, if there is one, and the file for the dialogues."""
    pattern = r"(.*patients|train|test|validate)(\.csv)?"
    names = [name for name in sorted(files) if re.fullmatch(pattern, name)]
    training = [files[name] for name in names if "train" in name]
    others = [files[n] for n in sorted(names, key=lambda n: "test" not in n) if "train" not in n]
    if not names:
        raise CollaborationError(
            f"{source} has no file of patients, such as patients.csv or release_test_patients.zip."
        )
    return (training[0], others[0]) if training and others else (None, (training + others)[0])


def _patients(
    file: File, diagnoses: tuple[str, ...], evidences: Mapping[str, Evidence], seed: int
) -> Iterator[Patient]:
    sheet = Sheet.from_bytes(file.name, _sampled(file, seed), dict.fromkeys(COLUMNS, ()))
    pathologies = {name.casefold(): name for name in diagnoses}
    codes = {code.casefold(): code for code in evidences}
    values = {v.casefold(): v for evidence in evidences.values() for v in evidence.value_meaning}

    def finding(text: str) -> str:
        code, mark, value = text.casefold().partition(VALUE_MARK)
        return codes[code] + mark + values.get(value, value)

    for line, (age, sex, pathology, listed, initial) in sheet.rows(*COLUMNS):
        place = f"{file.name}, line {line}"
        try:
            if not (0 <= (years := number(age)) <= 130 and sex.upper() in ("M", "F")):
                raise ValueError
            found = re.findall(r"'([^']+)'|\"([^\"]+)\"", listed)
            findings = tuple(finding(single or double) for single, double in found)
            if not (findings and listed.endswith("]")):
                raise CollaborationError(f"{place}: EVIDENCES must be a list, as in ['E_53'].")
            diagnosis = pathologies[pathology.casefold()]
            yield Patient(int(years), sex.upper(), diagnosis, findings, finding(initial))
        except KeyError as error:
            raise CollaborationError(
                f"{place}: {error} is in neither of the JSON files. Use files from one release."
            ) from None
        except ValueError:
            raise CollaborationError(f"{place}: AGE must be 0 to 130, and SEX M or F.") from None


def _sampled(file: File, seed: int) -> bytes:
    """Return a file's top and a random sample. Other lines are blanked, to keep line numbers."""
    _check_size(file, MAX_BYTES)
    with file.open("rb") as lines:
        count = 0
        for count, line in enumerate(lines, start=1):
            # The lines outside the sample are checked too. No cell of DDXPlus has a line break.
            if line.count(b'"') % 2:
                raise CollaborationError(f"{file.name}, line {count}: a quote is not closed.")
    kept = {*range(20), *random.Random(seed).sample(range(count), min(count, MAX_PATIENTS))}
    with file.open("rb") as lines:
        return b"".join(line if n in kept else b"\n" for n, line in enumerate(lines))
