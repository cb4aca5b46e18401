"""Masks of one object tone on a plain ground."""

import statistics

from .coding import MaskCoding
from .file import BLACK, CLEAR, GREY, WHITE, WIDE, colour_of
from .summary import HUE_TOLERANCE, JPEG_NOISE, MaskSummary
from .verdict import Masks, Meaning

# Flat colours that differ by no more than this in any channel look the same.
SAME_COLOUR = 12
# White is the ground if it has this share of the masks' frames, and most of their area.
GROUND_SHARE = 0.75


def are_cutouts(masks: Masks) -> bool:
    # Among cut-outs, an opaque picture is an object that fills the frame.
    return not _two_colours(masks, CLEAR) and all(
        mask.two_tone if mask.is_cutout else mask.has_alpha and not mask.two_tone and mask.blends
        for mask in masks
    )


def obstacle_to_binary(masks: Masks) -> Masks | None:
    """The files that show more than one object tone, alone or together."""
    for mask in masks:
        if not mask.two_tone:
            return (mask,)
    painted = [mask for mask in masks if mask.level > (JPEG_NOISE if mask.lossy else 0)]
    if not painted:
        # JPEG destroys a 0/1 mask, and leaves a little noise.
        return next(((mask,) for mask in masks if mask.level), None)
    brightest = max(painted, key=lambda mask: mask.level)
    first = next((mask for mask in painted if mask.hue), brightest)
    for mask in painted:
        # Blur dims a thin object, but a hard-edged file at another level may be another class.
        is_hard = not (mask.lossy or mask.is_cutout or mask.blends) and len(mask.tones) <= 2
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
        if not mask.lossy and mask.painted > 0.9 and mask.is_cutout == (ground == CLEAR):
            for tone in mask.tones:
                is_ringing = mask.blends and max(colour_of(tone)) <= JPEG_NOISE
                if tone != ground and tone <= WHITE and not is_ringing:
                    first.setdefault(tone, mask)
    if all(tone % GREY == 0 for tone in first):
        return ()
    usual = next(iter(first))
    other = next((tone for tone in first if not look_alike(tone, usual)), None)
    return () if other is None else (first[other], first[usual])


def _two_wide_values(masks: Masks) -> Masks | None:
    """16-bit values that differ, though they round to one byte."""
    hard = [mask for mask in masks if not mask.blends]
    wide = {tone - WIDE: mask for mask in hard for tone in mask.tones if tone > WHITE}
    is_two = wide and (min(wide) < 0.95 * max(wide) or any(len(m.tones) > 2 for m in wide.values()))
    return (wide[min(wide)], wide[max(wide)]) if is_two else None


def look_alike(first: int, second: int) -> bool:
    pairs = zip(colour_of(first), colour_of(second), strict=True)
    return all(abs(one - other) <= SAME_COLOUR for one, other in pairs)


def binary_coding(masks: Masks, inverted: bool = False) -> MaskCoding:
    return MaskCoding('binary', max(mask.level for mask in masks) / 2, inverted=inverted)


def as_binary(masks: Masks) -> Meaning:
    mixed = [mask for mask in masks if 0 < mask.bright_area < 1 and not mask.is_cutout] or masks
    rim = statistics.fmean(mask.bright_rim for mask in mixed)
    area = statistics.fmean(mask.bright_area for mask in mixed)
    brightest = max(masks, key=lambda mask: mask.level)
    is_white = brightest.level > 200 and min(brightest.hue or [0]) > 0.9
    if not is_white or area <= 0.5 or rim <= 0.5 or area == 1:
        return Meaning(binary_coding(masks), 2)
    inverted = rim >= GROUND_SHARE
    chosen, option = ('black', "'binary'") if inverted else ('white', "'inverted'")
    doubt = (
        f'White covers {area:.0%} of the masks and {rim:.0%} of their edges, and {chosen} is read '
        f'as the object. If that is the wrong way round, set mask_values={option}.'
    )
    return Meaning(binary_coding(masks, inverted), 2, doubt=doubt)
