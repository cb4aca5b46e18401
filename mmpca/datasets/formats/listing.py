"""What every format's reader returns: images, each with its annotation, before any is decoded."""

import functools
import json
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...utils.errors import InputError
from ..masks.drawing import Drawing
from ..masks.legend import Legend
from ..problems import Problems
from ..scan import Scan, composed, read_bytes
from ..survey import Survey


class Search(NamedTuple):
    """What a reader is given. The last four are the user's options."""

    scan: Scan
    survey: Survey
    problems: Problems
    photo_folder: str | None = None
    mask_folder: str | None = None
    mask_suffix: str | None = None
    ann_file: str | None = None


@dataclass(slots=True)
class Item:
    """An image file.

    Attributes:
        name: What a split list calls it.
        split: The user's own, if the layout gives one.
        mask: Its mask file, and `legend` what the exporter says of the values.
        object_mask: A second mask, of instance ids.
        draw: Reads its shapes from `sources`, in a format with no mask files.
    """

    photo: str
    name: str
    split: str | None = None
    mask: str | None = None
    legend: Legend | None = None
    object_mask: str | None = None
    draw: Callable[[], Drawing] | None = None
    sources: Sequence[str] = ()


@dataclass
class Listing:
    """
    Attributes:
        split_rule: Where the items' splits come from, in words.
        classes: The names of drawn shapes, in order, and `colours` theirs if they have any.
        spare_classes: Names that are no classes unless the user asks for them.
        list_folders: Where to look for `train.txt` and the like.
        mask_place: Where masks were looked for, if an image without one is an error.
    """

    format: str
    items: list[Item]
    split_rule: str = 'the folders named after splits'
    classes: list[str] = field(default_factory=list)
    colours: dict[str, Sequence[int]] = field(default_factory=dict)
    spare_classes: Sequence[str] = ()
    list_folders: Sequence[str] = ('', 'splits', 'imagesets/segmentation')
    mask_place: str | None = None


@functools.lru_cache(maxsize=4096)
def class_name(written: Any) -> str:
    """With no stray spaces or control characters, so that files agree and a table stays one."""
    spaced = ' '.join(composed('' if written is None else str(written)).split())
    if not (name := ''.join(sign for sign in spaced if unicodedata.category(sign) != 'Cc')):
        raise ValueError('a class has no name')
    return name


def id_of(value: Any) -> str:
    """Tools write 7, "7" and 7.0."""
    return str(value).strip().removesuffix('.0')


def read_json(path: str) -> Any:
    try:
        return json.loads(read_bytes(path))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path} is not valid JSON ({error}): export it again.') from None


def json_has(path: str, *keys: str) -> bool:
    """Whether the file mentions `keys`, which tells its format even if it is damaged."""
    content = read_bytes(path).replace(b'\0', b'')  # UTF-16 too
    return all(f'"{key}"'.encode() in content for key in keys)


@contextmanager
def parsing(path: str, format_name: str) -> Iterator[None]:
    """Turn what a wrong structure raises into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f'it lacks the key or id {error.args[0]}' if isinstance(error, KeyError) else error
        raise InputError(f'{path} is not valid {format_name} ({cause}): export it again.') from None
