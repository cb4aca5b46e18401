"""A model's `num_classes`: taking it from the data or from trained weights, and checking it."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from ..utils.config_parts import Part
from ..utils.errors import InputError, first_few
from .masks.coding import MaskCoding

if TYPE_CHECKING:
    from torch import nn

# The parts of a model that hold heads. A two-step model's segmentor always has two classes.
CONTAINERS = ('detector', 'roi_head')


def set_num_classes(model: Part, count: int, keep: Collection[str] = ()) -> None:
    """Set each head of a model's config, unless its dotted key is in `keep` and has a number."""
    for name, head in _heads(model):
        if head.get('num_classes') is None or not (
            f'{name}.num_classes' in keep or _is_set_up_for_its_number(head)
        ):
            head['num_classes'] = count


def copy_num_classes(trained: Part, model: Part, keep: Collection[str] = ()) -> None:
    """Give a model's config the numbers of the one that was trained, which came from its data."""
    counts = {name: head.get('num_classes') for name, head in _heads(trained)}
    for name, head in _heads(model):
        is_kept = f'{name}.num_classes' in keep and head.get('num_classes') is not None
        if isinstance(counts.get(name), int) and not is_kept:
            head['num_classes'] = counts[name]


def check_num_classes(model: 'nn.Module', metainfo: Mapping[str, Any]) -> None:
    """Stop unless a built segmentor or detector has the classes of a data set."""
    if hasattr(model, 'decode_head'):
        _check_segmentor(cast(int, model.num_classes), metainfo)
    elif not hasattr(model, 'segmentor'):  # a two-step model may keep only some of its classes
        _check_detector(model, metainfo)


def _heads(part: Part, name: str = 'model') -> Iterator[tuple[str, Part]]:
    """The heads that predict classes, by their dotted keys. A cascade has lists of them."""
    for key, value in part.items():
        if key in CONTAINERS or (key.endswith('_head') and key != 'rpn_head'):
            is_list = isinstance(value, list | tuple)
            for index, each in enumerate(value if is_list else [value]):
                place = f'{name}.{key}.{index}' if is_list else f'{name}.{key}'
                if isinstance(each, dict) and key in CONTAINERS:
                    yield from _heads(each, place)
                # A decode head may leave its number out. Another without one has no classes.
                elif isinstance(each, dict) and ('num_classes' in each or key == 'decode_head'):
                    yield place, each


def _is_set_up_for_its_number(head: Part) -> bool:
    losses = head.get('loss_decode') or []
    losses = [losses] if isinstance(losses, dict) else losses
    return 'out_channels' in head or any(loss.get('class_weight') for loss in losses)


def _check_segmentor(count: int, metainfo: Mapping[str, Any]) -> None:
    if 'mask_coding' not in metainfo:  # upstream's data sets do not look at their masks
        return
    found, coding = len(metainfo['classes']), MaskCoding(**metainfo['mask_coding'])
    # Numbered classes may lack their last few in a small data set.
    may_have_more = coding.kind == 'ids' and found > 2
    if count < found or (count > found and not may_have_more):
        objects = " If each value is one object, set mask_values='instances'."
        raise InputError(
            f'The model has num_classes={count}, but the masks have {found} classes ({coding}): '
            f"set model.decode_head.num_classes={found}, or the data set's mask_values or "
            f'ignore_index.{objects if coding.kind == "ids" else ""}'
        )


def _check_detector(model: 'nn.Module', metainfo: Mapping[str, Any]) -> None:
    # In panoptic data, the boxes and masks are of the things alone.
    classes = metainfo.get('thing_classes') or metainfo.get('classes')
    if not classes:
        return
    for name, module in model.named_modules():
        count = getattr(module, 'num_classes', len(classes))
        is_head = name.rpartition('.')[2] in ('bbox_head', 'mask_head')
        has_no_classes = getattr(module, 'class_agnostic', False) or 'RPN' in type(module).__name__
        if is_head and count != len(classes) and not has_no_classes:
            raise InputError(
                f'The data has {len(classes)} classes ({first_few(classes)}), but the model has '
                f'{count}: set model.{name}.num_classes={len(classes)}.'
            )
