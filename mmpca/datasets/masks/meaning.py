"""Deciding, once for a whole data set, what its mask values mean."""

import contextlib
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NoReturn

from ...utils.classes import is_background
from ...utils.errors import InputError
from .as_binary import are_cutouts, binary_coding, obstacle_to_binary, require_sparse
from .as_colours import as_colours
from .as_numbers import are_object_ids, as_ids, as_objects, obstacle_to_ids, palettes_hold_ids
from .coding import IGNORE, Encoding, MaskCoding
from .file import BLACK, CLEAR, Value, colour_of, pack
from .summary import MAX_SPECK_PIXELS, Masks, MaskSummary

# The user's option: a word, or each class's value.
MaskValues = str | Sequence[Value | str]

MASK_VALUE_CHOICES = (
    "'binary' (the bright or opaque part is the object), 'inverted' (the dark part is), "
    "'nonzero' (all but 0 is), "
    "'ids' (values are class numbers, 255 is ignored), 'instances' (each value is one object), "
    "'channels' (each channel is a class), or a list with each class's value or colour"
)
# More half-bright pixels than this are objects of their own, too small to look flat.
MAX_DIM = 0.5
# The share of their pixels that class channels may have in common, along outlines.
MAX_OVERLAP = 0.02
# Specks of one value in more of the masks than this, or larger on average, are small objects.
MAX_STRAY_SHARE, MAX_STRAY_PIXELS = 0.25, 3


def decide_meaning(
    masks: Masks,
    mask_values: MaskValues = 'auto',
    ignore_value: int = IGNORE,
    named: int | None = None,
) -> Encoding:
    """The encoding of `masks`, or an error if they are ambiguous.

    `named` is the number of classes that the user named.
    """
    if not isinstance(mask_values, str):
        return _as_listed(masks, mask_values, ignore_value)
    if mask_values == 'nonzero':
        return Encoding(MaskCoding('binary'), 2)
    if mask_values in ('binary', 'inverted'):
        return binary_coding(masks, mask_values == 'inverted')
    if mask_values == 'ids':
        return as_ids(masks, ignore_value)
    if mask_values == 'instances':
        return as_objects(masks)
    if mask_values not in ('auto', 'objects', 'channels'):
        raise InputError(
            f"mask_values={mask_values!r} is unknown: use 'auto', {MASK_VALUE_CHOICES}."
        )
    if mask_values == 'channels' or _are_class_channels(masks):
        return _as_channels(masks)
    binary_obstacle = obstacle_to_binary(masks)
    if mask_values == 'objects':  # an instance data set's default: one value is parted by blobs
        if binary_obstacle or any(mask.dim > MAX_DIM for mask in masks):
            return as_objects(masks)
    elif any(mask.is_cutout for mask in masks) and are_cutouts(masks):
        return Encoding(MaskCoding('alpha'), 2)
    elif encoding := _as_several(masks, binary_obstacle, ignore_value, named):
        return encoding
    require_sparse(masks)
    return binary_coding(masks)


def _as_several(
    masks: Masks, binary_obstacle: Masks | None, ignore_value: int, named: int | None
) -> Encoding | None:
    """As classes or as objects. None if the masks are binary."""
    id_obstacle = obstacle_to_ids(masks, ignore_value, named)
    # Named classes, or an ignore value of the user's own, say that the values are numbers.
    expects_ids = (named or 2) > 2 or ignore_value != IGNORE
    if binary_obstacle and not expects_ids and are_object_ids(masks):
        return as_objects(masks)
    if not id_obstacle and (expects_ids or (binary_obstacle and palettes_hold_ids(masks))):
        return as_ids(masks, ignore_value)
    if binary_obstacle is None:
        return None
    if encoding := as_colours(masks, ignore_value):
        return encoding
    is_picture = id_obstacle is None or id_obstacle[0].ids is None or id_obstacle[0].lossy
    _ambiguous(*(binary_obstacle if is_picture or id_obstacle is None else id_obstacle))


def _as_listed(masks: Masks, listed: Sequence[Value | str], ignore_value: int) -> Encoding:
    values = tuple(tuple(v) if isinstance(v, list | tuple) else v for v in listed)
    known = {CLEAR, pack(ignore_value), *packed_values(values)}
    soft = any(mask.lossy or mask.blends for mask in masks) and all(
        mask.lossy or known.issuperset(mask.values) for mask in masks
    )
    ignored = None if ignore_value in values else ignore_value
    coding = MaskCoding('listed', values=values, ignore_value=ignored, soft=soft)
    colours = [colour_of(pack(v)) if isinstance(v, tuple) else None for v in values]
    is_coloured = any(len(set(colour)) > 1 for colour in colours if colour)
    return Encoding(coding, len(values), colours=colours if is_coloured else [])


def packed_values(listed: MaskValues) -> set[int]:
    return {pack(value) for value in listed if not isinstance(value, str)}


def _are_class_channels(masks: Masks) -> bool:
    if len({len(mask.channels) for mask in masks}) > 1 or not masks[0].channels:
        return False
    areas = [sum(column) for column in zip(*(mask.channels for mask in masks), strict=True)]
    if sum(map(bool, areas)) < 2 and (len(areas) == 3 or masks[0].has_alpha):
        return False  # one colour, or a black cut-out
    if sum(areas) > (1 + MAX_OVERLAP) * sum(mask.covered for mask in masks):
        mask = max(masks, key=lambda mask: sum(mask.channels) - mask.covered)
        raise InputError(
            f'The {len(areas)} channels of {mask.path} overlap, and a pixel has one class. Set '
            "mask_values='channels' to lay the smaller on the larger, or 'nonzero' to join them. "
            'If they are slices, save the images and the masks with the axes ZYX.'
        )
    return True


def _as_channels(masks: Masks) -> Encoding:
    """If the channels leave pixels out, those are the background."""
    count = max(len(mask.channels) for mask in masks)
    for mask in masks:
        if len(mask.channels) < max(count, 2):
            raise InputError(
                f'{mask.path} does not have a channel for each class: save all masks alike, or '
                'leave mask_values out.'
            )
    left_out = [
        1 - mask.covered / (mask.size[0] * mask.size[1]) - mask.no_data_share * (mask.no_data != 0)
        for mask in masks
    ]
    first = int(statistics.fmean(left_out) > 0.001)
    return Encoding(MaskCoding('channels', first_class=first), first + count)


def stray_values(masks: Masks, declared: Collection[int]) -> list[int]:
    """The packed values that are only ever specks, in few masks, and that nothing declares."""
    specks = defaultdict(list)
    for value, area in (speck for mask in masks for speck in mask.specks):
        specks[value].append(area)
    if not specks or not obstacle_to_binary(masks) or all(mask.channels for mask in masks):
        return []
    with contextlib.suppress(InputError):
        if are_object_ids(masks):
            return []
    real = set(declared)
    for mask in masks:
        real |= set(mask.values) - {value for value, _ in mask.specks}
        pairs = zip(mask.ids or (), mask.palette, strict=False)
        real |= {value for index, value in pairs if pack(index) in declared}
    return sorted(
        value
        for value, areas in specks.items()
        if value not in real
        and len(areas) <= max(1, MAX_STRAY_SHARE * len(masks))
        and sum(areas) <= max(MAX_SPECK_PIXELS, MAX_STRAY_PIXELS * len(areas))
    )


def no_data_class(
    masks: Masks, encoding: Encoding, mask_values: MaskValues, declared_names: Sequence[str]
) -> int | None:
    """The class that the masks' no-data value stands for, if any.

    GIS programs declare the background of a rasterised layer as no-data, unless told otherwise.
    """
    coding = encoding.coding
    partial = next((mask for mask in masks if mask.no_data_share), None)
    if partial is None or coding.kind == 'alpha':
        return None
    if coding.kind == 'channels':
        return 0 if partial.no_data == 0 and coding.first_class else None
    has_zero = any(mask.has_zero for mask in masks)
    said = (
        int(partial.no_data) if partial.no_data is not None and 0 < partial.no_data < 2**31 else 0
    )
    if not isinstance(mask_values, str):
        labels = {pack(v): n for n, v in enumerate(mask_values) if not isinstance(v, str)}
        stands_in = None if has_zero else labels.get(BLACK)
        return labels.get(pack(said), stands_in) if said else stands_in
    is_named = partial.no_data == 0 and any(map(is_background, declared_names[:1]))
    if is_named or (coding.kind in ('binary', 'instances') and not has_zero):
        return 0  # objects need a background
    share = statistics.fmean(mask.no_data_share for mask in masks)
    is_blank = said and not any(mask.level for mask in masks)
    if (
        mask_values == 'auto'
        and coding.kind != 'instances'
        and (is_blank or (share > 0.5 and not has_zero))
    ):
        values = [0, said] if is_blank else list(coding.values or range(encoding.num_classes))
        other = "mask_values='nonzero'" if is_blank else 'reduce_zero_label=True'
        raise InputError(
            f'Cannot tell what no-data means in masks such as {partial.path}, where it covers '
            f'{share:.0%}. Set mask_values={values} if it is a class, such as the background, or '
            f'{other} if it is unlabelled.'
        )
    return None


def _ambiguous(*masks: MaskSummary) -> NoReturn:
    unique = {mask.path: mask for mask in masks}.values()
    found = ', and '.join(f'{mask.path} holds {mask.holdings()}' for mask in unique)
    raise InputError(
        f"Cannot tell what the mask values mean: {found}. Set the data set's mask_values to "
        f'{MASK_VALUE_CHOICES}.'
    )
