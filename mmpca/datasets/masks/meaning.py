"""Deciding, once for a whole data set, what its mask values mean."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from ...errors import InputError, first_few
from .coding import IGNORE, MaskCoding
from .file import BLACK, CLEAR, GREY, WHITE, WIDE, colour_of, tone_of, value_of
from .legend import BACKGROUND, VOC_VOID, Colour, voc_colour
from .summary import HUE_TOLERANCE, JPEG_NOISE, MaskSummary

MASK_VALUE_CHOICES = (
    "'binary' (the bright or opaque part is the object), 'inverted' (the dark part is), "
    "'nonzero' (all but 0 is), "
    "'ids' (values are class numbers, 255 is ignored), 'instances' (each value is one object), "
    "or a list with each class's value or colour"
)
# Flat colours that differ by no more than this in any channel look the same.
SAME_COLOUR = 12
# White is the ground if it has this share of the masks' frames, and most of their area.
GROUND_SHARE = 0.75
# Values 1 to n, with n varying from mask to mask, are object ids if n reaches this.
SURELY_OBJECTS = 5
# More half-bright pixels than this are objects of their own, too small to look flat.
MAX_DIM = 0.5

Masks = Sequence[MaskSummary]


class Meaning(NamedTuple):
    """`names` and `colours` are empty if the masks give none. `doubt` is a warning."""

    coding: MaskCoding
    num_classes: int
    names: Sequence[str] = ()
    colours: Sequence[Colour] = ()
    doubt: str = ''


def decide_meaning(
    masks: Masks, mask_values: Any = 'auto', ignore_value: int = IGNORE, named: int | None = None
) -> Meaning:
    """The meaning of `masks`, or an error if they are ambiguous.

    `mask_values` is the user's option, and `named` the number of classes that they named.
    """
    if isinstance(mask_values, list | tuple):
        values = tuple(tuple(v) if isinstance(v, list | tuple) else v for v in mask_values)
        ignored = None if ignore_value in values else ignore_value
        listed = {
            CLEAR,
            *(tone_of(value) for value in (*values, ignore_value) if value != 'absent'),
        }
        soft = any(mask.lossy or mask.blends for mask in masks) and all(
            mask.lossy or listed.issuperset(mask.tones) for mask in masks
        )
        coding = MaskCoding('listed', values=values, ignore_value=ignored, soft=soft)
        return Meaning(coding, len(values))
    if mask_values == 'nonzero':
        return Meaning(MaskCoding('binary'), 2)
    if mask_values in ('binary', 'inverted'):
        return Meaning(_binary_coding(masks, mask_values == 'inverted'), 2)
    if mask_values == 'ids':
        return _as_ids(masks, ignore_value)
    if mask_values == 'instances':
        return _as_objects(masks)
    if mask_values == 'objects':  # an instance data set's default: one tone is parted by blobs
        has_levels = _obstacle_to_binary(masks) or any(mask.dim > MAX_DIM for mask in masks)
        return _as_objects(masks) if has_levels else _as_binary(masks)
    if mask_values != 'auto':
        raise InputError(
            f"mask_values={mask_values!r} is unknown: use 'auto', {MASK_VALUE_CHOICES}."
        )

    if any(mask.is_cutout for mask in masks) and _are_cutouts(masks):
        return Meaning(MaskCoding('alpha'), 2)
    binary_obstacle = _obstacle_to_binary(masks)
    id_obstacle = _obstacle_to_ids(masks, ignore_value, named)
    # Named classes, or an ignore value of the user's own, say that the values are numbers.
    expects_ids = (named or 2) > 2 or ignore_value != IGNORE
    if binary_obstacle and not expects_ids and _are_object_ids(masks):
        doubt = (
            'Each mask gives every object a value of its own, so all objects are one class. If '
            "the values are classes, set mask_values='ids'."
        )
        return _as_objects(masks)._replace(doubt=doubt)
    if not id_obstacle and (expects_ids or (binary_obstacle and _palettes_hold_ids(masks))):
        return _as_ids(masks, ignore_value, guessed=not expects_ids)
    if binary_obstacle is None:
        return _as_binary(masks)
    if meaning := _as_colours(masks, ignore_value):
        return meaning
    is_picture = id_obstacle is None or id_obstacle[0].ids is None or id_obstacle[0].lossy
    _ambiguous(*(binary_obstacle if is_picture or id_obstacle is None else id_obstacle))


def _are_cutouts(masks: Masks) -> bool:
    # Among cut-outs, an opaque picture is an object that fills the frame.
    return not _two_colours(masks, CLEAR) and all(
        mask.two_tone if mask.is_cutout else mask.has_alpha and not mask.two_tone and mask.blends
        for mask in masks
    )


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
    other = next((tone for tone in first if not _look_alike(tone, usual)), None)
    return () if other is None else (first[other], first[usual])


def _look_alike(first: int, second: int) -> bool:
    pairs = zip(colour_of(first), colour_of(second), strict=True)
    return all(abs(one - other) <= SAME_COLOUR for one, other in pairs)


def _obstacle_to_binary(masks: Masks) -> Masks | None:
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


def _two_wide_values(masks: Masks) -> Masks | None:
    """16-bit values that differ, though they round to one byte."""
    hard = [mask for mask in masks if not mask.blends]
    wide = {tone - WIDE: mask for mask in hard for tone in mask.tones if tone > WHITE}
    is_two = wide and (min(wide) < 0.95 * max(wide) or any(len(m.tones) > 2 for m in wide.values()))
    return (wide[min(wide)], wide[max(wide)]) if is_two else None


def _obstacle_to_ids(masks: Masks, ignore_value: int, named: int | None) -> Masks | None:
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


def _palettes_hold_ids(masks: Masks) -> bool:
    """Whether indices were chosen as class numbers, and not by a program that packed colours."""
    palette = {index: tone for index, tone in _palette(masks).items() if index != IGNORE}
    if len(set(palette.values())) < len(palette) or all(
        tone in (index * GREY, tone_of(voc_colour(index))) for index, tone in palette.items()
    ):
        return True
    is_dense = sorted(palette) == list(range(len(palette)))
    return is_dense and (BLACK not in palette.values() or palette[0] == BLACK)


def _are_object_ids(masks: Masks) -> bool:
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


def _binary_coding(masks: Masks, inverted: bool = False) -> MaskCoding:
    return MaskCoding('binary', max(mask.level for mask in masks) / 2, inverted=inverted)


def _as_binary(masks: Masks) -> Meaning:
    mixed = [mask for mask in masks if 0 < mask.bright_area < 1 and not mask.is_cutout] or masks
    rim = statistics.fmean(mask.bright_rim for mask in mixed)
    area = statistics.fmean(mask.bright_area for mask in mixed)
    brightest = max(masks, key=lambda mask: mask.level)
    is_white = brightest.level > 200 and min(brightest.hue or [0]) > 0.9
    if not is_white or area <= 0.5 or rim <= 0.5 or area == 1:
        return Meaning(_binary_coding(masks), 2)
    inverted = rim >= GROUND_SHARE
    chosen, option = ('black', "'binary'") if inverted else ('white', "'inverted'")
    doubt = (
        f'White covers {area:.0%} of the masks and {rim:.0%} of their edges, and {chosen} is read '
        f'as the object. If that is the wrong way round, set mask_values={option}.'
    )
    return Meaning(_binary_coding(masks, inverted), 2, doubt=doubt)


def _as_ids(masks: Masks, ignore_value: int, guessed: bool = False) -> Meaning:
    used: set[int] = set()
    for mask in masks:
        if mask.ids is None:
            raise InputError(
                f'{mask.path} holds {_values_in(mask)}, which are no class numbers from 0 to 255: '
                "set mask_values to a list with each class's value or colour."
            )
        used.update(mask.ids)
    coding = MaskCoding('ids', ignore_value=ignore_value if ignore_value in used else None)
    count = max(used - {ignore_value, IGNORE} | {1}) + 1
    meaning, palette = Meaning(coding, count), _palette(masks)
    tones = [palette.get(index, tone_of(voc_colour(index))) for index in range(count)]
    if palette and len(set(tones)) == count and any(tone % GREY for tone in tones):
        meaning = meaning._replace(names=_names(tones), colours=list(map(colour_of, tones)))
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


def _as_objects(masks: Masks) -> Meaning:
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


def _as_colours(masks: Masks, ignore_value: Any) -> Meaning | None:
    """One class for each flat colour or grey level, unless they could mean something else."""
    if any(mask.lossy or mask.painted < 0.7 for mask in masks):
        return None
    users = Counter(tone for mask in masks for tone in mask.tones)
    soft, tones = any(mask.blends for mask in masks), sorted(users)
    if soft:  # a mask with few blends passes them off as thin lines
        sure = {tone for mask in masks if mask.blends for tone in mask.tones}
        tones = [tone for tone in tones if tone in sure or not _is_blend(tone, sure)]
    if len(tones) > IGNORE or (
        soft and any(_look_alike(one, other) for one in tones for other in tones if one < other)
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
    return Meaning(coding, len(tones), _names(tones), colours, doubt if soft else '')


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


def _names(tones: Sequence[int]) -> list[str]:
    names = [f'value_{value_of(tone)}' if tone > WHITE else f'#{tone:06X}' for tone in tones]
    return [BACKGROUND, *names[1:]] if tones[0] in (BLACK, CLEAR, WHITE) else names


def _values_in(mask: MaskSummary) -> str:
    if mask.lossy:
        return 'more than black and one bright colour, blurred by JPEG'
    if mask.palette:
        pairs = zip(mask.ids or (), mask.palette, strict=True)
        return first_few([f'{index}={colour_of(tone)}' for index, tone in pairs])
    if mask.ids is not None:
        return first_few(mask.ids, 8) + (f', up to {mask.ids[-1]}' if len(mask.ids) > 8 else '')
    flat = first_few([value_of(tone) for tone in sorted(mask.tones)], 4) or 'no flat colour'
    return flat + (f' and {mask.blends} blended colours' if mask.blends else '')


def _ambiguous(*masks: MaskSummary) -> NoReturn:
    unique = {mask.path: mask for mask in masks}.values()
    found = ', and '.join(f'{mask.path} holds {_values_in(mask)}' for mask in unique)
    raise InputError(
        f"Cannot tell what the mask values mean: {found}. Set the data set's mask_values to "
        f'{MASK_VALUE_CHOICES}.'
    )
