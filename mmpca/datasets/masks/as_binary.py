"""Masks with one value for the objects, on a plain background."""

import statistics

from ...utils.errors import InputError
from .coding import Encoding, MaskCoding
from .file import BLACK, CLEAR, GREY, WHITE, WIDE, colour_of
from .summary import HUE_TOLERANCE, JPEG_NOISE, Masks, MaskSummary

# Flat colours that differ by no more than this in any channel look the same.
SAME_COLOUR = 12


class DenseMasks(InputError):
    """Either white or black may be the object."""


def are_cutouts(masks: Masks) -> bool:
    # Among cut-outs, an opaque picture is an object that fills the frame.
    return not _two_colours(masks, CLEAR) and all(
        mask.is_binary if mask.is_cutout else mask.has_alpha and not mask.is_binary and mask.blends
        for mask in masks
    )


def obstacle_to_binary(masks: Masks) -> Masks | None:
    """The files that show more than one object value, alone or together."""
    for mask in masks:
        if not mask.is_binary:
            return (mask,)
    marked = [mask for mask in masks if mask.level > (JPEG_NOISE if mask.lossy else 0)]
    if not marked:
        # JPEG destroys a 0/1 mask, and leaves a little noise.
        return next(((mask,) for mask in masks if mask.level), None)
    brightest = max(marked, key=lambda mask: mask.level)
    first = next((mask for mask in marked if mask.hue), brightest)
    for mask in marked:
        # Blur dims a thin object, but a hard-edged file at another level may be another class.
        is_hard = not (mask.lossy or mask.is_cutout or mask.blends) and len(mask.values) <= 2
        if mask.level < brightest.level * (0.95 if is_hard else 0.55):
            return mask, brightest
        hues = zip(mask.hue or (), first.hue or (), strict=False)
        if mask.hue != first.hue and any(abs(one - other) > HUE_TOLERANCE for one, other in hues):
            return mask, first
    return _two_colours(masks, BLACK) or _two_colours(masks, CLEAR) or _two_wide_values(masks)


def _two_colours(masks: Masks, ground: int) -> Masks:
    """Two masks, or one, with flat colours that look different. Greys have other rules."""
    first: dict[int, MaskSummary] = {}
    for mask in masks:
        if not mask.lossy and mask.flat_share > 0.9 and mask.is_cutout == (ground == CLEAR):
            for value in mask.values:
                is_ringing = mask.blends and max(colour_of(value)) <= JPEG_NOISE
                if value != ground and value <= WHITE and not is_ringing:
                    first.setdefault(value, mask)
    if all(value % GREY == 0 for value in first):
        return ()
    usual = next(iter(first))
    other = next((value for value in first if not look_alike(value, usual)), None)
    return () if other is None else (first[other], first[usual])


def _two_wide_values(masks: Masks) -> Masks | None:
    """16-bit values that differ, though they round to one byte."""
    hard = [mask for mask in masks if not mask.blends]
    wide = {value - WIDE: mask for mask in hard for value in mask.values if value > WHITE}
    is_two = wide and (
        min(wide) < 0.95 * max(wide) or any(len(m.values) > 2 for m in wide.values())
    )
    return (wide[min(wide)], wide[max(wide)]) if is_two else None


def look_alike(first: int, second: int) -> bool:
    pairs = zip(colour_of(first), colour_of(second), strict=True)
    return all(abs(one - other) <= SAME_COLOUR for one, other in pairs)


def binary_coding(masks: Masks, inverted: bool = False) -> Encoding:
    return Encoding(MaskCoding('binary', max(m.level for m in masks) / 2, inverted=inverted), 2)


def require_sparse(masks: Masks) -> None:
    """Where white has most of the area and of the border, it is as often paper as tissue.

    So is any colour that a palette gives to the stored value 0.
    """
    mixed = [mask for mask in masks if 0 < mask.bright_area < 1 and not mask.is_cutout]
    brightest = max(masks, key=lambda mask: mask.level)
    is_white = brightest.level > 200 and min(brightest.hue or [0]) > 0.9
    is_zero = all(mask.palette and mask.palette[0] != BLACK for mask in mixed)
    if not mixed or not (is_white or is_zero):
        return
    border = statistics.fmean(mask.bright_border for mask in mixed)
    area = statistics.fmean(mask.bright_area for mask in mixed)
    if min(area, border) > 0.5:
        colour = 'white' if is_white else f'#{mixed[0].palette[0]:06X}'
        raise DenseMasks(
            f'Cannot tell which side of masks such as {mixed[0].path} is the object: {colour} '
            f'covers {area:.0%} of them and {border:.0%} of their borders. Set '
            f"mask_values='binary' if {colour} is the object, or mask_values='inverted' if black "
            'is.'
        )
