"""Masks of class numbers, or of instance ids."""

import statistics
from collections import Counter

from ...utils.errors import InputError
from .coding import IGNORE, MaskCoding
from .file import BLACK, GREY, colour_of, tone_of
from .legend import voc_colour
from .summary import MaskSummary
from .verdict import Masks, Meaning, names_of, values_in

# Values 1 to n, with n varying from mask to mask, are object ids if n reaches this.
SURELY_OBJECTS = 5


def obstacle_to_ids(masks: Masks, ignore_value: int, named: int | None) -> Masks | None:
    """The files whose values do not look like class numbers."""
    first: dict[int, tuple[int, MaskSummary]] = {}
    for mask in masks:
        if mask.ids is None or mask.lossy:
            return (mask,)
        for index, tone in zip(mask.ids, mask.palette, strict=False):
            usual, other = first.setdefault(index, (tone, mask))
            if usual != tone:  # an optimiser has renumbered the palettes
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
        i: tone for mask in masks for i, tone in zip(mask.ids or (), mask.palette, strict=False)
    }


def palettes_hold_ids(masks: Masks) -> bool:
    """Whether indices were chosen as class numbers, and not by a program that packed colours."""
    palette = {index: tone for index, tone in _palette(masks).items() if index != IGNORE}
    if len(set(palette.values())) < len(palette) or all(
        tone in (index * GREY, tone_of(voc_colour(index))) for index, tone in palette.items()
    ):
        return True
    is_dense = sorted(palette) == list(range(len(palette)))
    return is_dense and (BLACK not in palette.values() or palette[0] == BLACK)


def are_object_ids(masks: Masks) -> bool:
    if any(mask.lossy or mask.blends for mask in masks):
        return False
    several = [mask.whole for mask in masks if len(mask.tones) > 2]
    if not several or statistics.fmean(several) < 0.6:
        return False
    users = Counter(tone for mask in masks for tone in mask.tones)
    if len(users) > IGNORE or (
        len(users) > 16 and statistics.median(users.values()) == 1 < len(masks)
    ):
        return True  # a new value or colour for every object
    ids = [set(mask.ids or ()) - {IGNORE} for mask in masks]
    tops = [max(each) if each == set(range(len(each))) != set() else None for each in ids]
    counts = {top for top in tops if top}
    # An object may have been painted over, so a few masks may skip a number.
    if tops.count(None) > len(masks) / 20 or len(counts) < 2 or max(counts) - min(counts) < 2:
        return False
    if max(counts) < SURELY_OBJECTS and len(counts) < 3:
        return False
    if max(counts) < SURELY_OBJECTS or len(counts) < 3:
        raise InputError(
            'Cannot tell whether the masks hold class numbers or instance ids: each counts from '
            f'1, and {masks[tops.index(max(counts))].path} reaches {max(counts)}. Set '
            "mask_values to 'ids' if each value is a class, or to 'instances' if each is an object."
        )
    return True


def as_ids(masks: Masks, ignore_value: int, guessed: bool = False) -> Meaning:
    used: set[int] = set()
    for mask in masks:
        if mask.ids is None:
            raise InputError(
                f'{mask.path} holds {values_in(mask)}, which are no class numbers from 0 to 255: '
                "set mask_values to a list with each class's value or colour."
            )
        used.update(mask.ids)
    coding = MaskCoding('ids', ignore_value=ignore_value if ignore_value in used else None)
    count = max(used - {ignore_value, IGNORE} | {1}) + 1
    meaning, palette = Meaning(coding, count), _palette(masks)
    tones = [palette.get(index, tone_of(voc_colour(index))) for index in range(count)]
    if palette and len(set(tones)) == count and any(tone % GREY for tone in tones):
        meaning = meaning._replace(names=names_of(tones), colours=list(map(colour_of, tones)))
    if guessed and 0 not in used:
        doubt = 'No mask has the value 0. If the classes count from 1, set reduce_zero_label=True.'
        return meaning._replace(doubt=doubt)
    each_once = statistics.fmean(mask.whole for mask in masks) > 0.9
    if guessed and count > SURELY_OBJECTS and each_once and all(0 in (m.ids or ()) for m in masks):
        doubt = (
            f'The values 0 to {count - 1} are read as classes. If they are instance ids, one for '
            "each object, set mask_values='instances'."
        )
        meaning = meaning._replace(doubt=doubt)
    return meaning


def as_objects(masks: Masks) -> Meaning:
    for mask in masks:
        if mask.lossy or mask.blends > 2 * len(mask.tones):
            raise InputError(
                f'{mask.path} is a JPEG or has blurred edges, so its values are no object ids: '
                'save it as a PNG with one flat value for each object, and resize it only by '
                'nearest neighbour.'
            )
    # 255 is an outline, as in VOC. Greys chosen to be seen, such as 85, 170 and 255, lack the 1.
    outlined = any(
        {1, IGNORE} <= set(ids) and IGNORE - 1 not in ids for mask in masks if (ids := mask.ids)
    )
    return Meaning(MaskCoding('instances', ignore_value=IGNORE if outlined else None), 2)
