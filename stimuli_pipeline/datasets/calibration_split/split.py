"""Split the items into those that calibrate and those that are held out."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial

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

    In a researcher's `own` split, the items that it marks calibrate, whatever their groups.
    """
    noun, group_of, place = notes.noun, duplicates.group, cache(partial(uniform, seed, "split"))
    kept, kept_second = _distinct(items, always_held_out), _distinct(second, ())
    if not kept:
        raise PipelineError(f"No {noun} is left: each is blank, or has a copy with another label.")
    groups = defaultdict(list)
    for item in sorted(kept, key=lambda item: (place(group_of(item)), place(item.checksum))):
        groups[group_of(item)].append(item)
    reserved, wanted = {*map(group_of, always_held_out)}, int(len(kept) * Fraction(str(share)))
    calibrating, held_out = list[Item](), list[Item]()
    for name, members in groups.items():
        has_room = len(members) < 2 * (wanted - len(calibrating)) and name not in reserved
        for item in members:
            (calibrating if own.get(item.key, has_room) else held_out).append(item)
    if own and not (calibrating and held_out):
        raise PipelineError(phrase('{stimuli.split} needs both "calibration" and "test" rows.'))
    if not held_out:
        raise PipelineError(f"No {noun} is held out.", phrase("Lower {stimuli.calibration_share}."))
    if hold_out_every_class and not own:
        last = {item.label: group_of(item) for item in calibrating}
        moved = {last[label] for label in last.keys() - {item.label for item in held_out}}
        held_out += [item for item in calibrating if group_of(item) in moved]
        calibrating = [item for item in calibrating if group_of(item) not in moved]

    taken, in_use = {*map(group_of, calibrating)}, {item.key for item in (*kept, *kept_second)}
    apart = [item for item in kept_second if group_of(item) not in taken]
    if second and not apart:
        problem = "Every photo in the second folder is a calibration photo's copy, or in its group."
        raise PipelineError(problem, "Give the second folder groups of its own.")
    copies = [item.name for item in (*items, *second) if item.key not in in_use]
    notes.left_out(copies, noun, "as exact copies (every copy, where their labels differ)")
    straddling = [item.name for item in kept_second if group_of(item) in taken]
    notes.left_out(straddling, "photo", "of the second folder, in a calibration photo's group")
    if own:
        torn = counted(len(taken & {*map(group_of, held_out)}), "group")
        notes.add(
            f"Your split has {len(calibrating):,} to calibrate on, and {len(held_out):,} to test. "
            f"It has {torn} of related {noun}s on both sides. Such groups inflate coverage."
        )
    elif share and (tied := sum(len(members) for members in groups.values() if members[1:])):
        notes.add(
            f"{tied:,} {noun}s share a group with another, or look like its copy, and were kept on "
            "one side of the split. If many do, coverage varies more than the intervals show."
        )
    return Split(calibrating, held_out, sorted(apart, key=lambda p: place(p.checksum)), len(groups))


def _distinct(items: Sequence[Item], needed: Collection[Item]) -> list[Item]:
    """Keep one of each set of identical items, or none if their labels disagree."""
    first: dict[str, Item] = {}
    disputed = {p.checksum for p in items if first.setdefault(p.checksum, p).label != p.label}
    kept = {checksum: item for checksum, item in first.items() if checksum not in disputed}
    return list((kept | {item.checksum: item for item in needed}).values())
