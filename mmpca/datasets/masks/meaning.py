"""Deciding, once for a whole data set, what its mask values mean."""

from typing import Any, NoReturn

from ...utils.errors import InputError
from .as_binary import are_cutouts, as_binary, binary_coding, obstacle_to_binary
from .as_colours import as_colours
from .as_numbers import are_object_ids, as_ids, as_objects, obstacle_to_ids, palettes_hold_ids
from .coding import IGNORE, MaskCoding
from .file import CLEAR, tone_of
from .summary import MaskSummary
from .verdict import Masks, Meaning, values_in

MASK_VALUE_CHOICES = (
    "'binary' (the bright or opaque part is the object), 'inverted' (the dark part is), "
    "'nonzero' (all but 0 is), "
    "'ids' (values are class numbers, 255 is ignored), 'instances' (each value is one object), "
    "or a list with each class's value or colour"
)
# More half-bright pixels than this are objects of their own, too small to look flat.
MAX_DIM = 0.5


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
        return Meaning(binary_coding(masks, mask_values == 'inverted'), 2)
    if mask_values == 'ids':
        return as_ids(masks, ignore_value)
    if mask_values == 'instances':
        return as_objects(masks)
    if mask_values == 'objects':  # an instance data set's default: one tone is parted by blobs
        has_levels = obstacle_to_binary(masks) or any(mask.dim > MAX_DIM for mask in masks)
        return as_objects(masks) if has_levels else as_binary(masks)
    if mask_values != 'auto':
        raise InputError(
            f"mask_values={mask_values!r} is unknown: use 'auto', {MASK_VALUE_CHOICES}."
        )

    if any(mask.is_cutout for mask in masks) and are_cutouts(masks):
        return Meaning(MaskCoding('alpha'), 2)
    binary_obstacle = obstacle_to_binary(masks)
    id_obstacle = obstacle_to_ids(masks, ignore_value, named)
    # Named classes, or an ignore value of the user's own, say that the values are numbers.
    expects_ids = (named or 2) > 2 or ignore_value != IGNORE
    if binary_obstacle and not expects_ids and are_object_ids(masks):
        doubt = (
            'Each mask gives every object a value of its own, so all objects are one class. If '
            "the values are classes, set mask_values='ids'."
        )
        return as_objects(masks)._replace(doubt=doubt)
    if not id_obstacle and (expects_ids or (binary_obstacle and palettes_hold_ids(masks))):
        return as_ids(masks, ignore_value, guessed=not expects_ids)
    if binary_obstacle is None:
        return as_binary(masks)
    if meaning := as_colours(masks, ignore_value):
        return meaning
    is_picture = id_obstacle is None or id_obstacle[0].ids is None or id_obstacle[0].lossy
    _ambiguous(*(binary_obstacle if is_picture or id_obstacle is None else id_obstacle))


def _ambiguous(*masks: MaskSummary) -> NoReturn:
    unique = {mask.path: mask for mask in masks}.values()
    found = ', and '.join(f'{mask.path} holds {values_in(mask)}' for mask in unique)
    raise InputError(
        f"Cannot tell what the mask values mean: {found}. Set the data set's mask_values to "
        f'{MASK_VALUE_CHOICES}.'
    )
