"""Masks with a flat colour or grey level for each class."""

from collections import Counter
from typing import Any

from .as_binary import GROUND_SHARE, look_alike
from .coding import IGNORE, MaskCoding
from .file import BLACK, CLEAR, GREY, WHITE, colour_of, tone_of, value_of
from .legend import VOC_VOID, Colour, voc_colour
from .verdict import Masks, Meaning, names_of


def as_colours(masks: Masks, ignore_value: Any) -> Meaning | None:
    """One class for each flat colour or grey level, unless they could mean something else."""
    if any(mask.lossy or mask.painted < 0.7 for mask in masks):
        return None
    users = Counter(tone for mask in masks for tone in mask.tones)
    soft, tones = any(mask.blends for mask in masks), sorted(users)
    if soft:  # a mask with few blends passes them off as thin lines
        sure = {tone for mask in masks if mask.blends for tone in mask.tones}
        tones = [tone for tone in tones if tone in sure or not _is_blend(tone, sure)]
    if len(tones) > IGNORE or (
        soft and any(look_alike(one, other) for one in tones for other in tones if one < other)
    ):
        return None
    if all(tone % GREY == 0 or tone > WHITE for tone in tones) and not _are_grey_classes(masks):
        return None
    ignored = None if ignore_value == IGNORE else ignore_value
    if tone_of(VOC_VOID) in tones and set(tones) <= {tone_of(voc_colour(n)) for n in range(256)}:
        ignored = ignored or VOC_VOID
    tones = [tone for tone in tones if ignored is None or tone != tone_of(ignored)]
    if CLEAR in tones and not any({BLACK, CLEAR} <= set(mask.tones) for mask in masks):
        tones = sorted({BLACK, *tones} - {CLEAR})
    ground, frames = Counter(mask.rim for mask in masks).most_common(1)[0]
    is_white = ground == WHITE and frames >= GROUND_SHARE * len(masks)
    if ground in tones and (is_white or tones[0] > BLACK):
        tones.sort(key=lambda tone: tone != ground)
    values = [colour_of(tone) if 0 <= tone <= WHITE else value_of(tone) for tone in tones]
    coding = MaskCoding('listed', values=tuple(values), ignore_value=ignored, soft=soft)
    is_coloured = any(tone % GREY and 0 < tone < WHITE for tone in tones)
    doubt = 'The masks have blended edges: pixels between the flat colours are ignored.'
    colours = [colour_of(tone) for tone in tones] if is_coloured else []
    return Meaning(coding, len(tones), names_of(tones), colours, doubt if soft else '')


def _is_blend(tone: int, paints: set[int]) -> bool:
    """Whether it lies on the line between two of `paints`."""
    colours, own = [colour_of(paint) for paint in paints], colour_of(tone)

    def distance(first: Colour, second: Colour) -> float:
        return sum((a - b) ** 2 for a, b in zip(first, second, strict=True)) ** 0.5

    return any(
        distance(one, own) + distance(own, other) < distance(one, other) + 1
        for one in colours
        for other in colours
    )


def _are_grey_classes(masks: Masks) -> bool:
    """Not so if 255 may mean "ignore", or if files may use two values for one kind of object."""
    levels = sorted({tone for mask in masks for tone in mask.tones} - {BLACK})
    if not any(len(set(mask.tones) - {BLACK}) > 1 for mask in masks):
        return False
    if WHITE not in levels:
        return True
    step = IGNORE / len(levels)
    evenly = all(abs(tone // GREY - step * n) <= 3 for n, tone in enumerate(levels, 1))
    return evenly and len(levels) > 2
