"""Split the items into those that calibrate and those that are held out."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from stimuli_pipeline.bundle import SECOND_FOLDER
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.seeds import uniform
from user_errors import phrase


@dataclass(frozen=True)
class Split:
    """The two parts, each shuffled. `second` is what is held out of the second folder."""

    calibrating: list[Item]
    held_out: list[Item]
    second: list[Item]
    group_count: int

    def under(self, corruption: str) -> list[Item]:
        return self.second if corruption == SECOND_FOLDER else self.held_out


def split_items(
    items: Sequence[Item],
    second: Sequence[Item],
    duplicates: DuplicateGroups,
    seed: int,
    share: float,
    notes: Notes,
    always_held_out: Collection[Item] = (),
    hold_out_every_class: bool = False,
    own: Mapping[Key, bool] = {},
) -> Split:
    """Give about this share of the items to calibration, keeping each group whole.

    In a researcher's `own` split, those items calibrate that it marks, whatever their groups.
    """

    def place(checksum: str) -> float:
        return uniform(seed, "split", checksum)

    kept, kept_second = _distinct(items, always_held_out), _distinct(second, ())
    groups = defaultdict(list)
    for item in sorted(
        kept, key=lambda item: (place(duplicates.group(item)), place(item.checksum))
    ):
        groups[duplicates.group(item)].append(item)

    reserved = {duplicates.group(item) for item in always_held_out}
    wanted = math.floor(len(kept) * Fraction(str(share)))
    calibrating: list[Item] = []
    held_out: list[Item] = []
    for name, members in groups.items():
        comes_nearer = len(members) < 2 * (wanted - len(calibrating))
        (calibrating if comes_nearer and name not in reserved else held_out).extend(members)
    if own:
        calibrating, held_out = _as_marked([*groups.values()], own, notes)
    if not kept:
        raise PipelineError(
            f"No {notes.noun} is left: each is blank, or has a copy with another label."
        )
    if not held_out:
        raise PipelineError(
            f"No {notes.noun} is held out.", phrase("Lower {stimuli.calibration_share}.")
        )
    if hold_out_every_class and not own:
        shown = {item.label for item in held_out}
        last = {item.label: duplicates.group(item) for item in calibrating}
        moved = {group for label, group in last.items() if label not in shown}
        held_out += [item for item in calibrating if duplicates.group(item) in moved]
        calibrating = [item for item in calibrating if duplicates.group(item) not in moved]

    taken = {duplicates.group(item) for item in calibrating}
    apart = [item for item in kept_second if duplicates.group(item) not in taken]
    if second and not apart:
        raise PipelineError(
            "Every photo in the second folder is a copy of a calibration photo, or shares its "
            "group. Give the second folder groups of its own."
        )
    in_use = {item.key for item in (*kept, *kept_second)}
    copies = [item.name for item in (*items, *second) if item.key not in in_use]
    notes.left_out(copies, notes.noun, "as exact copies (every copy, where their labels differ)")
    if (
        share
        and not own
        and (tied := sum(len(members) for members in groups.values() if members[1:]))
    ):
        notes.add(
            f"{tied:,} {notes.noun}s share a group with another, or look like its copy, and were "
            "kept on one side of the split. Coverage varies more than the intervals show if many "
            "do."
        )
    straddling = [item.name for item in kept_second if duplicates.group(item) in taken]
    notes.left_out(straddling, "photo", "of the second folder, in a calibration photo's group")
    return Split(calibrating, held_out, sorted(apart, key=lambda p: place(p.checksum)), len(groups))


def _as_marked(
    groups: list[list[Item]], own: Mapping[Key, bool], notes: Notes
) -> tuple[list[Item], list[Item]]:
    calibrating = [item for members in groups for item in members if own.get(item.key)]
    held_out = [item for members in groups for item in members if not own.get(item.key)]
    if groups and not (calibrating and held_out):
        part = "test" if calibrating else "calibration"
        problem = 'The column in {stimuli.split} marks no {noun} as "{part}". Mark some.'
        raise PipelineError(phrase(problem, noun=notes.noun, part=part))
    notes.add(
        f"Your split has {len(calibrating):,} to calibrate on, and {len(held_out):,} to test."
    )
    if torn := sum(len({own.get(item.key) for item in members}) > 1 for members in groups):
        notes.add(
            f"It puts {counted(torn, 'group')} of related or alike {notes.noun}s on both sides, so "
            "coverage may look better here than on new ones."
        )
    return calibrating, held_out


def _distinct(items: Sequence[Item], needed: Collection[Item]) -> list[Item]:
    """Keep one of each set of identical items, or none if their labels disagree."""
    first: dict[str, Item] = {}
    disputed = {p.checksum for p in items if first.setdefault(p.checksum, p).label != p.label}
    kept = {checksum: item for checksum, item in first.items() if checksum not in disputed}
    return list((kept | {item.checksum: item for item in needed}).values())
