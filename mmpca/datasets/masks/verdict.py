"""What each way of reading masks returns, and how it shows their values in a message."""

from collections.abc import Sequence
from typing import NamedTuple

from ...utils.errors import first_few
from .coding import MaskCoding
from .file import BLACK, CLEAR, WHITE, colour_of, value_of
from .legend import BACKGROUND, Colour
from .summary import MaskSummary

Masks = Sequence[MaskSummary]


class Meaning(NamedTuple):
    """`names` and `colours` are empty if the masks give none. `doubt` is a warning."""

    coding: MaskCoding
    num_classes: int
    names: Sequence[str] = ()
    colours: Sequence[Colour] = ()
    doubt: str = ''


def names_of(tones: Sequence[int]) -> list[str]:
    names = [f'value_{value_of(tone)}' if tone > WHITE else f'#{tone:06X}' for tone in tones]
    return [BACKGROUND, *names[1:]] if tones[0] in (BLACK, CLEAR, WHITE) else names


def values_in(mask: MaskSummary) -> str:
    if mask.lossy:
        return 'more than black and one bright colour, blurred by JPEG'
    if mask.palette:
        pairs = zip(mask.ids or (), mask.palette, strict=True)
        return first_few([f'{index}={colour_of(tone)}' for index, tone in pairs])
    if mask.ids is not None:
        return first_few(mask.ids, 8) + (f', up to {mask.ids[-1]}' if len(mask.ids) > 8 else '')
    flat = first_few([value_of(tone) for tone in sorted(mask.tones)], 4) or 'no flat colour'
    return flat + (f' and {mask.blends} blended colours' if mask.blends else '')
