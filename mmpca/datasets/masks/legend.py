"""Class names, and the values or colours that an exporter gives them."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from ...utils.classes import BACKGROUND, is_background
from ...utils.errors import InputError, first_few
from .as_binary import binary_coding, obstacle_to_binary, require_sparse
from .coding import MaskCoding
from .file import BLACK, CLEAR, Colour, pack, unpack
from .summary import MaskSummary

VOC_VOID = (224, 224, 192)


class LegendEntry(NamedTuple):
    name: str
    number: int
    colour: Colour | None = None


class Legend(NamedTuple):
    source: str  # for messages
    entries: tuple[LegendEntry, ...]
    ignore: tuple[int | Colour, ...] = ()  # the values that it declares to mean "ignore"


def voc_colour(number: int) -> Colour:
    """Pascal VOC deals the bits of a class number out to the channels, from the top down."""
    red, green, blue = (
        sum((number >> (3 * turn + channel) & 1) << (7 - turn) for turn in range(3))
        for channel in range(3)
    )
    return red, green, blue


def coding_by_legend(
    masks: Sequence[MaskSummary], legend: Legend, ignore_value: int
) -> tuple[MaskCoding, list[LegendEntry]]:
    """By colour if the masks show the legend's colours, and else by number. Background first."""
    entries = [
        entry
        for entry in legend.entries
        if {entry.number, entry.colour}.isdisjoint({ignore_value, *legend.ignore})
        and not (entry.colour == VOC_VOID and entry.name == 'ignored')
    ]
    entries.sort(key=lambda entry: not is_background(entry.name))
    colours = {pack(entry.colour) for entry in entries if entry.colour}
    shown = {value for mask in masks if not mask.lossy for value in mask.values}
    has_numbers = all(mask.ids is not None and not mask.lossy for mask in masks)
    declared = [value for value in legend.ignore if isinstance(value, tuple)]
    declared += [e.colour for e in legend.entries if e.colour and e.number in legend.ignore]
    known = colours | {BLACK, CLEAR, *map(pack, [VOC_VOID, *declared])}
    by_number = not colours or (has_numbers and not shown <= known)
    objects = [entry for entry in entries if entry.number]
    level = max(mask.level for mask in masks)
    is_white = level > 200 and level not in legend.ignore
    if (
        by_number
        and is_white
        and [e.number for e in objects] == [1]
        and not obstacle_to_binary(masks)
    ):
        require_sparse(masks)  # masks of 0 and 255, beside a table of 0 and 1
        ground = [entry for entry in entries if not entry.number] or [LegendEntry(BACKGROUND, 0)]
        return dataclasses.replace(binary_coding(masks).coding, values=(0, level)), ground + objects
    if by_number and not has_numbers:
        mask = next(mask for mask in masks if mask.ids is None or mask.lossy)
        raise InputError(
            f'{mask.path} is in colour or a JPEG, but {legend.source} gives class numbers: export '
            'the masks again as PNG, or set mask_values, which disregards that file.'
        )
    values = [entry.number if by_number else entry.colour for entry in entries]
    if len(set(values)) < len(values):
        twins = [
            entry.name for entry, v in zip(entries, values, strict=True) if values.count(v) > 1
        ]
        raise InputError(f'{legend.source} gives {first_few(twins)} one value: give each its own.')
    zero: int | Colour = 0 if by_number else (0, 0, 0)
    numbers = [value for value in legend.ignore if isinstance(value, int)]
    voids: list[int | Colour] = [*numbers, ignore_value] if by_number else [*declared, VOC_VOID]
    listed = {pack(value) for value in values}
    is_used = False
    for mask in masks:
        packed = set(map(pack, mask.ids or ())) if by_number else set(mask.values) - {CLEAR}
        is_used = is_used or BLACK in packed or mask.is_cutout
        if not mask.lossy and (unknown := packed - listed - {BLACK, *map(pack, voids)}):
            raise InputError(
                f'{mask.path} holds {first_few([unpack(value) for value in sorted(unknown)])}, '
                f'which {legend.source} does not list: add the class there, correct the mask, '
                'or set mask_values, which disregards that file.'
            )
    if is_used and BLACK not in listed and zero not in voids:
        if is_background(entries[0].name):
            voids.insert(0, zero)  # the background has another colour, so black was never painted
        else:
            entries, values = [LegendEntry(BACKGROUND, 0, (0, 0, 0)), *entries], [zero, *values]
    soft = not by_number and any(mask.blends or mask.lossy for mask in masks)
    found = shown.union(*(map(pack, mask.ids or ()) for mask in masks))
    is_lossy = any(mask.lossy for mask in masks)
    used = [v for v in dict.fromkeys(voids) if (is_lossy or pack(v) in found) and v not in values]
    coding = MaskCoding(
        'ids', ignore_value=next(iter(used), None), soft=soft, strays=tuple(map(pack, used[1:]))
    )
    if by_number and values == list(range(len(values))):
        return coding, entries
    return dataclasses.replace(coding, kind='listed', values=tuple(values)), entries
