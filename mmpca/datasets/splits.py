"""Holding out images for testing and validation, where the user has not done so.

A hash of each group's name decides, and a few groups are then moved so that both sides have every
class. Those moves and the groups depend on the other images, so each image's side is recorded, and
holds when images are added.
"""

import contextlib
import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..utils.atomic import write_atomic
from .fingerprints import DIGEST_LENGTH
from .scan import base_name
from .survey import cache_file

if TYPE_CHECKING:
    from .samples import Data, Sample

LEAK = (
    'Your split leaks: {n} image[ has|s have] a copy or a near copy in another split, so scores '
    'will be too high: {}. Keep the copies of an image in one split.'
)
TEST_PERCENT = 20
# No group is held out for the sake of a class once this share of the images is.
MAX_SHARE = 0.25
ANY_OBJECT = -1


@dataclass
class Group:
    """`was_held` has the earlier sides of its images: none if all are new."""

    size: int = 0
    labels: set[int] = field(default_factory=set)
    was_held: set[bool] = field(default_factory=set)
    is_train_only: bool = False


# Of how many held-out groups a class must be, given the class and how many groups have it.
Quota = Callable[[int, int], int]


def testing_part(
    root: Path, samples: Sequence['Sample'], train_only: Collection[str]
) -> list[bool]:
    """Which samples to test on: about a fifth, and some with an object."""

    def propose(names: Sequence[str]) -> set[str]:
        groups = set(names)
        for key in (base_name, str):  # every case's image may have the same stem
            chosen = {name for name in groups if _percent(key(name)) < TEST_PERCENT}
            if chosen and chosen != groups:
                return chosen
        ranked = sorted(groups, key=lambda name: (_percent(name), name))
        return set(ranked[: max(1, round(len(ranked) * TEST_PERCENT / 100))])

    record = cache_file('splits', root, 'test')
    return _hold_out(samples, propose, lambda label, _: label == ANY_OBJECT, train_only, record)


def validation_part(data: 'Data', held_out: float | None = None) -> list[bool]:
    """Which of the training samples to validate on. They have every class that can be spared.

    A `held_out` below 1 is a share, which a hash picks. Otherwise about that many samples, by
    default a quarter, are taken at even steps.
    """
    share = held_out if held_out and held_out < 1 else None

    def propose(names: Sequence[str]) -> set[str]:
        if share:
            return {name for name in names if _percent(f'validation {name}') < 100 * share}
        return _at_even_steps(names, len(names) / held_out if held_out else 4)

    def quota(label: int, count: int) -> int:
        return 2 if share and count > 5 else 1

    record = cache_file('splits', data.root, f'validation {held_out}')
    return _hold_out(data.train, propose, quota, data.train_only, record)


def cover_classes(samples: Sequence['Sample'], limit: int) -> list[int]:
    """The indices of about `limit` samples, evenly spread, that hold every class."""
    chosen = list(range(0, len(samples), math.ceil(len(samples) / limit)))
    found = {label for index in chosen for label in _labels(samples[index])}
    for index, labels in enumerate(map(_labels, samples)):
        if not labels <= found:
            chosen.append(index)
            found |= labels
    return sorted(chosen)


def _hold_out(
    samples: Sequence['Sample'],
    propose: Callable[[Sequence[str]], set[str]],
    quota: Quota,
    train_only: Collection[str],
    record: Path,
) -> list[bool]:
    # An image that is renamed, replaced or given other classes counts as new.
    keys = [f'{s.name} {s.fingerprint[:DIGEST_LENGTH]} {sorted(_labels(s))}' for s in samples]
    recorded: dict[str, bool] = {}
    with contextlib.suppress(OSError, ValueError):
        recorded = json.loads(record.read_bytes())
    # If nothing can be held out, start afresh; then doubt the names, which may be of classes.
    for earlier, by_names in ((recorded, True), ({}, True), ({}, False)):
        sides: dict[str, set[bool]] = defaultdict(set)
        for sample, key in zip(samples, keys, strict=True):
            sides[sample.group] |= {earlier[key]} if key in earlier else set()
        names = [s.group if by_names and len(sides[s.group]) < 2 else s.copy_group for s in samples]
        groups: dict[str, Group] = defaultdict(Group)
        for sample, key, name in zip(samples, keys, names, strict=True):
            group = groups[name]
            group.size += 1
            group.labels |= _labels(sample)
            group.was_held |= {earlier[key]} if key in earlier else set()
            group.is_train_only |= sample.group in train_only
        if held := _choose(groups, propose(names), quota):
            break
    part = [name in held for name in names]
    updated = recorded | dict(zip(keys, part, strict=True))
    if updated != recorded and not train_only:
        with contextlib.suppress(OSError):
            write_atomic(record, json.dumps(updated))
    return part


def _choose(groups: dict[str, Group], proposed: set[str], quota: Quota) -> set[str]:
    """An image that was trained on is never held out, and takes its near copies with it."""
    free = {
        name: group
        for name, group in sorted(groups.items(), key=lambda pair: (_percent(pair[0]), pair[0]))
        if all(group.was_held) and not group.is_train_only
    }
    counts = Counter(label for group in groups.values() for label in group.labels)
    total = sum(group.size for group in groups.values())
    held: set[str] = set()
    held_counts, size = Counter[int](), 0

    def hold(name: str, max_share: float) -> None:
        nonlocal size
        labels = free[name].labels
        needed = (n for n in labels if counts[n] > 1 or quota(n, 1))
        leaves_classes = all(held_counts[n] + 1 < counts[n] for n in needed)
        if name not in held and leaves_classes and size + free[name].size <= max_share * total:
            held.add(name)
            held_counts.update(labels)
            size += free[name].size

    for name in sorted(free, key=lambda name: not free[name].was_held):
        if free[name].was_held or name in proposed:
            hold(name, 0.5)
    for turn in (1, 2):
        for name, group in free.items():
            if any(held_counts[n] < min(turn, quota(n, counts[n])) for n in group.labels):
                hold(name, MAX_SHARE if held_counts[ANY_OBJECT] else 0.5)
    return held


def _labels(sample: 'Sample') -> set[int]:
    labels = {label for label, pixels in enumerate(sample.class_pixels) if pixels}
    return labels | {ANY_OBJECT} if labels - {0} else labels


def _percent(name: str) -> int:
    digest = hashlib.sha256(name.encode(errors='surrogateescape')).digest()
    return int.from_bytes(digest[:8], 'big') % 100


def _at_even_steps(groups: Sequence[str], step: float) -> set[str]:
    """Whole groups that hold about every `step`-th sample, starting with the first."""
    chosen, seen, count = set(), set(), 0
    for index, group in enumerate(groups):
        if group not in seen and count * step <= index:
            chosen.add(group)
        seen.add(group)
        count += group in chosen
    return chosen
