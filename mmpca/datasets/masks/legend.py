"""Class names, and the values or colours that an exporter gives them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...utils import classes
from ...utils.classes import BACKGROUND, is_background
from ...utils.errors import InputError, first_few
from .coding import MaskCoding
from .file import BLACK, CLEAR, tone_of, value_of
from .summary import MaskSummary

Colour = tuple[int, int, int]
VOC_VOID = (224, 224, 192)


class LegendEntry(NamedTuple):
    name: str
    number: int
    colour: Colour | None = None


class Legend(NamedTuple):
    source: str  # for messages
    entries: tuple[LegendEntry, ...]


def has_background(names: Sequence[str], if_unnamed: bool = False) -> bool:
    return classes.has_background(names)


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
        if entry.number != ignore_value
        and not (entry.colour == VOC_VOID and entry.name == 'ignored')
    ]
    entries.sort(key=lambda entry: not is_background(entry.name))
    colours = {tone_of(entry.colour) for entry in entries if entry.colour}
    shown = {tone for mask in masks if not mask.lossy for tone in mask.tones}
    has_numbers = all(mask.ids is not None and not mask.lossy for mask in masks)
    known = colours | {BLACK, CLEAR, tone_of(VOC_VOID)}
    by_number = not colours or (has_numbers and not shown <= known)
    if by_number and not has_numbers:
        mask = next(mask for mask in masks if mask.ids is None or mask.lossy)
        raise InputError(
            f'{mask.path} is in colour or a JPEG, but {legend.source} gives class numbers: export '
            'the masks again as PNG, or set mask_values.'
        )
    values: list[Any] = [entry.number if by_number else entry.colour for entry in entries]
    if len(set(values)) < len(values):
        twins = [
            entry.name for entry, v in zip(entries, values, strict=True) if values.count(v) > 1
        ]
        raise InputError(f'{legend.source} gives {first_few(twins)} one value: give each its own.')
    zero, void = (0, ignore_value) if by_number else ((0, 0, 0), VOC_VOID)
    listed = {tone_of(value) for value in values}
    is_used = False
    for mask in masks:
        tones = set(map(tone_of, mask.ids or ())) if by_number else set(mask.tones) - {CLEAR}
        is_used = is_used or BLACK in tones or mask.is_cutout
        if not mask.lossy and (unknown := tones - listed - {BLACK, tone_of(void)}):
            raise InputError(
                f'{mask.path} holds {first_few([value_of(tone) for tone in sorted(unknown)])}, '
                f'which {legend.source} does not list: add the class there, or correct the mask.'
            )
    if is_used and BLACK not in listed:
        if is_background(entries[0].name):
            void = zero  # the background has another colour, so black was never painted
        else:
            entries, values = [LegendEntry(BACKGROUND, 0, (0, 0, 0)), *entries], [zero, *values]
    soft = not by_number and any(mask.blends or mask.lossy for mask in masks)
    is_voided = any(tone_of(void) in m.tones or void in (m.ids or ()) or m.lossy for m in masks)
    ignored = void if is_voided and void not in values else None
    if by_number and values == list(range(len(values))):
        return MaskCoding('ids', ignore_value=ignored), entries
    return MaskCoding('listed', values=tuple(values), ignore_value=ignored, soft=soft), entries
