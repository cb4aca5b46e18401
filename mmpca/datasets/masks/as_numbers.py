"""Masks of class numbers, or of instance ids."""

import statistics
from collections import Counter

from ...utils.errors import InputError
from .coding import IGNORE, Encoding, MaskCoding, names_of
from .file import BLACK, GREY, colour_of, pack
from .legend import voc_colour
from .summary import Masks, MaskSummary

# Values that count from 1 to n in each mask may be object ids if n reaches the first, and surely
# are if it reaches the second.
FEW_OBJECTS, MANY_OBJECTS = 5, 20
# Few data sets have more classes that are each in one piece.
MANY_CLASSES = 32


def obstacle_to_ids(masks: Masks, ignore_value: int, named: int | None) -> Masks | None:
    """The files whose values do not look like class numbers."""
    first: dict[int, tuple[int, MaskSummary]] = {}
    for mask in masks:
        if mask.ids is None or mask.lossy:
            return (mask,)
        for index, value in zip(mask.ids, mask.palette, strict=False):
            usual, other = first.setdefault(index, (value, mask))
            if usual != value:  # an optimiser has renumbered the palettes
                return mask, other
    files = [(mask, set(mask.ids or ()) - {0}) for mask in masks]
    used = set().union(*(ids for _, ids in files)) - {ignore_value}
    ignoring = [(mask, ids) for mask, ids in files if ignore_value in ids]
    if not used:
        return (ignoring[0][0] if ignoring else masks[0],)
    top = max(used)
    highest = next(mask for mask, ids in files if top in ids)
    if ignore_value == IGNORE and ignoring:
        # 0/255 files among 0/1 files, rather than "ignore" around or beside the objects.
        only_255 = [mask for mask, ids in ignoring if len(ids) == 1]
        if len(only_255) == len(ignoring) and (len(used) == 1 or not only_255[0].palette):
            return only_255[0], highest
    if named is not None and top <= named:
        return None
    # Grey levels chosen to be seen, such as 0, 128 and 255, or blur.
    if not highest.palette and top >= 32 and (len(used) < top / 4 or top > 200):
        return (highest,)
    return None


def _palette(masks: Masks) -> dict[int, int]:
    return {
        i: value for mask in masks for i, value in zip(mask.ids or (), mask.palette, strict=False)
    }


def palettes_hold_ids(masks: Masks) -> bool:
    """Whether indices were chosen as class numbers, and not by a program that packed colours."""
    palette = {index: value for index, value in _palette(masks).items() if index != IGNORE}
    if len(set(palette.values())) < len(palette) or all(
        value in (index * GREY, pack(voc_colour(index))) for index, value in palette.items()
    ):
        return True
    is_dense = sorted(palette) == list(range(len(palette)))
    return is_dense and (BLACK not in palette.values() or palette[0] == BLACK)


def are_object_ids(masks: Masks) -> bool:
    """Whether each value is one object. If the values could as well be classes, it asks."""
    if any(mask.lossy or mask.blends for mask in masks):
        return False
    several = [mask.whole for mask in masks if len(mask.values) > 2]
    if not several or statistics.fmean(several) < 0.6:
        return False
    users = Counter(value for mask in masks for value in mask.values)
    if len(users) > IGNORE or (
        len(users) > 16 and statistics.median(users.values()) == 1 < len(masks)
    ):
        return True  # a new value or colour for every object
    ids = [set(mask.ids or ()) - {IGNORE} for mask in masks]
    tops = [max(each, default=0) for each in ids]
    is_gapless = [len(each) == top + 1 for each, top in zip(ids, tops, strict=True)]
    counts = {top for top, gapless in zip(tops, is_gapless, strict=True) if top and gapless}
    # An object may have been painted over, so a few masks may skip a number.
    if is_gapless.count(False) <= len(masks) / 20 and counts and max(counts) - min(counts) >= 2:
        if (max(counts) >= FEW_OBJECTS and len(counts) > 3) or max(counts) >= MANY_OBJECTS:
            return True
        is_unclear = max(counts) >= FEW_OBJECTS or len(counts) > 2
    else:  # ids that have lost many of their objects, to a filter or to cropping
        filled = statistics.fmean(
            len(each) / (top + 1) for each, top in zip(ids, tops, strict=True)
        )
        counts_up = filled >= 0.7 and max(tops) >= max(
            FEW_OBJECTS, 2 * min(filter(None, tops), default=0)
        )
        is_unclear = (
            (counts_up or len(set().union(*ids)) > MANY_CLASSES)
            and statistics.median(map(len, ids)) > 3
            and statistics.fmean(several) > 0.9
            and all(0 in each for each in ids)
        )
    if is_unclear:
        raise InputError(
            'Cannot tell whether the masks hold class numbers or instance ids: each value is in '
            f'one piece, and {masks[tops.index(max(tops))].path} reaches {max(tops)}. Set '
            "mask_values to 'ids' if each value is a class, or to 'instances' if each is an object."
        )
    return False


def as_ids(masks: Masks, ignore_value: int) -> Encoding:
    used: set[int] = set()
    for mask in masks:
        if mask.ids is None:
            raise InputError(
                f'{mask.path} holds {mask.holdings()}, which are no class numbers from 0 to 255: '
                "set mask_values to a list with each class's value or colour."
            )
        used.update(mask.ids)
    coding = MaskCoding('ids', ignore_value=ignore_value if ignore_value in used else None)
    count = max(used - {ignore_value, IGNORE} | {1}) + 1
    palette = _palette(masks)
    packed = [palette.get(index, pack(voc_colour(index))) for index in range(count)]
    if palette and len(set(packed)) == count and any(value % GREY for value in packed):
        return Encoding(coding, count, names_of(packed), list(map(colour_of, packed)))
    return Encoding(coding, count)


def as_objects(masks: Masks) -> Encoding:
    for mask in masks:
        if mask.lossy or mask.blends > 2 * len(mask.values):
            raise InputError(
                f'{mask.path} is a JPEG or has blurred edges, so its values are no object ids: '
                'save it as a PNG with one flat value for each object, and resize it only by '
                'nearest neighbour.'
            )
    # 255 is an outline, as in VOC. Greys chosen to be seen, such as 85, 170 and 255, lack the 1.
    outlined = any(
        {1, IGNORE} <= set(ids) and IGNORE - 1 not in ids for mask in masks if (ids := mask.ids)
    )
    return Encoding(MaskCoding('instances', ignore_value=IGNORE if outlined else None), 2)
