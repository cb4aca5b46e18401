"""Masks with a flat colour or grey level for each class."""

from collections import Counter

from .as_binary import look_alike
from .coding import IGNORE, Encoding, MaskCoding, names_of
from .file import BLACK, CLEAR, GREY, WHITE, Colour, Value, colour_of, pack, unpack
from .legend import VOC_VOID, voc_colour
from .summary import Masks

# White is the background if it is the commonest colour on the borders of this share of the masks.
GROUND_SHARE = 0.75


def as_colours(masks: Masks, ignore_value: Value) -> Encoding | None:
    """One class for each flat colour or grey level, unless they could mean something else."""
    if any(mask.lossy or mask.flat_share < 0.7 for mask in masks):
        return None
    users = Counter(value for mask in masks for value in mask.values)
    soft, packed = any(mask.blends for mask in masks), sorted(users)
    if soft:  # a mask with few blends passes them off as thin lines
        sure = {value for mask in masks if mask.blends for value in mask.values}
        packed = [value for value in packed if value in sure or not _is_blend(value, sure)]
    if len(packed) > IGNORE or (
        soft and any(look_alike(one, other) for one in packed for other in packed if one < other)
    ):
        return None
    if all(value % GREY == 0 or value > WHITE for value in packed) and not _are_grey_classes(masks):
        return None
    ignored = None if ignore_value == IGNORE else ignore_value
    if pack(VOC_VOID) in packed and set(packed) <= {pack(voc_colour(n)) for n in range(256)}:
        ignored = ignored or VOC_VOID
    packed = [value for value in packed if ignored is None or value != pack(ignored)]
    if CLEAR in packed and not any({BLACK, CLEAR} <= set(mask.values) for mask in masks):
        packed = sorted({BLACK, *packed} - {CLEAR})
    ground, count = Counter(mask.border for mask in masks).most_common(1)[0]
    is_white = ground == WHITE and count >= GROUND_SHARE * len(masks)
    if ground in packed and (is_white or packed[0] > BLACK):
        packed.sort(key=lambda value: value != ground)
    values = [colour_of(value) if 0 <= value <= WHITE else unpack(value) for value in packed]
    coding = MaskCoding('listed', values=tuple(values), ignore_value=ignored, soft=soft)
    is_coloured = any(value % GREY and 0 < value < WHITE for value in packed)
    warning = 'The masks have blended edges: pixels between the flat colours are ignored.'
    colours = [colour_of(value) for value in packed] if is_coloured else []
    return Encoding(coding, len(packed), names_of(packed), colours, warning if soft else '')


def _is_blend(value: int, flat_values: set[int]) -> bool:
    """Whether it lies on the line between two of `flat_values`."""
    colours, own = [colour_of(each) for each in flat_values], colour_of(value)

    def distance(first: Colour, second: Colour) -> float:
        return sum((a - b) ** 2 for a, b in zip(first, second, strict=True)) ** 0.5

    return any(
        distance(one, own) + distance(own, other) < distance(one, other) + 1
        for one in colours
        for other in colours
    )


def _are_grey_classes(masks: Masks) -> bool:
    """Not so if 255 may mean "ignore", or if files may use two values for one kind of object."""
    levels = sorted({value for mask in masks for value in mask.values} - {BLACK})
    if not any(len(set(mask.values) - {BLACK}) > 1 for mask in masks):
        return False
    if WHITE not in levels:
        return True
    step = IGNORE / len(levels)
    evenly = all(abs(value // GREY - step * n) <= 3 for n, value in enumerate(levels, 1))
    return evenly and len(levels) > 2
