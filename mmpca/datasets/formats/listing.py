"""What every format's reader returns: images, each with its annotation, before any is decoded."""

import functools
import json
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...utils.errors import InputError
from ...utils.palette import rgb_of
from ..masks.drawing import Drawing
from ..masks.file import Colour
from ..masks.legend import Legend
from ..problems import Problems
from ..scan import LOSSY, Scan, composed, is_image, parent_of, read_bytes, read_lines, role_of
from ..survey import Survey

# A file's own structure, which `parsing` guards.
JsonObject = dict[str, Any]


class Search(NamedTuple):
    """What a reader is given. The last five are the user's options."""

    scan: Scan
    survey: Survey
    problems: Problems
    photo_folder: str | None = None
    mask_folder: str | None = None
    mask_suffix: str | None = None
    ann_file: str | None = None
    test_split: tuple[str, ...] = ('auto',)

    def images(self) -> list[str]:
        """Those that shapes may have been drawn on."""
        folder = self.photo_folder
        return self.scan.images if folder is None else self.scan.images_in(folder)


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

    @property
    def is_annotated(self) -> bool:
        return bool(self.mask or self.draw)


@dataclass
class Listing:
    """
    Attributes:
        split_rule: Where the items' splits come from, in words.
        classes: The names of drawn shapes, in order, and `colours` theirs if they have any. For
            masks, the names in the file `class_list`, which does not give their values.
        spare_classes: Names that are no classes unless the user asks for them.
        has_background: False if pixels outside all shapes are unlabelled.
        list_folders: Where to look for `train.txt` and the like.
        mask_place: Where masks were looked for, if an image without one is an error.
        unpaired: Files that may be the masks of such images, under other names or in other formats.
    """

    format: str
    items: list[Item]
    split_rule: str = 'the folders named after splits'
    classes: list[str] = field(default_factory=list)
    colours: dict[str, Sequence[int]] = field(default_factory=dict)
    class_list: str | None = None
    spare_classes: Sequence[str] = ()
    has_background: bool = True
    list_folders: Sequence[str] = ('', 'splits', 'imagesets/segmentation')
    mask_place: str | None = None
    unpaired: Sequence[str] = ()


class Category(NamedTuple):
    """A spare one is no class, unless another file or the user has it."""

    name: str
    colour: Sequence[int] | None = None
    is_spare: bool = False


class Entry(NamedTuple):
    """`image` is as the file writes it, and `mask` the path of a picture that `draw` reads."""

    image: str
    draw: Callable[[], Drawing]
    split: str | None = None
    mask: str | None = None


class Export(NamedTuple):
    """The content of one file that annotates many images."""

    format: str
    categories: list[Category]
    entries: list[Entry]
    has_background: bool = True


@functools.lru_cache(maxsize=4096)
def class_name(written: str | float | None) -> str:
    """With no stray spaces or control characters, so that files agree and a table stays one."""
    spaced = ' '.join(composed('' if written is None else str(written)).split())
    if not (name := ''.join(sign for sign in spaced if unicodedata.category(sign) != 'Cc')):
        raise ValueError('a class has no name')
    return name


def id_of(value: object) -> str:
    """Tools write 7, "7" and 7.0."""
    return str(value).strip().removesuffix('.0')


def colour_of(value: Any) -> Colour | None:
    """From `#RRGGBB` or three numbers. None for anything else."""
    with suppress(ValueError):
        red, green, blue = rgb_of(value)
        return red, green, blue
    return None


def without_namesakes(search: Search, found: dict[str, list[str]]) -> dict[str, list[str]]:
    """The files `found` for each name, less an `x.png` that may be a mask of the `x.jpg` named.

    Files of another extension count only if all images were converted.
    """
    renamed = {
        name: files[0]
        for name, files in found.items()
        if files and is_image(name) and not files[0].lower().endswith((name[-4:].lower(), *LOSSY))
    }
    are_masks = any(role_of(parent_of(image)) == 'mask' for image in renamed.values())
    if are_masks or len(renamed) < sum(map(bool, found.values())):
        return found | {name: [] for name in renamed}
    search.problems.warn(
        '{n} image[ has|s have] another extension than the annotations say: {}.', *renamed.values()
    )
    return found


def locate_images(search: Search, found: dict[str, list[str]], source: str) -> dict[str, str]:
    """The one file for each name in `source`. A name with none or several is refused."""
    where = search.scan.root / (search.photo_folder or '')
    for name, files in found.items():
        if not files:
            fix = f'is not in {where}: put the images there, or set photo_folder'
        elif len(files) > 1:
            first, second, *_ = (parent_of(each) or '.' for each in files)
            fix = f'is in both {first} and {second}: set photo_folder to the right one'
        else:
            continue
        search.problems.refuse(f'{source} lists {{}}, which {fix}.', name)
    return {name: files[0] for name, files in found.items() if len(files) == 1}


def only_one(paths: Sequence[str], what: str) -> str:
    """The first of some text files, which must all say the same."""
    for other in paths[1:]:
        if read_lines(other) != read_lines(paths[0]):
            raise InputError(
                f'{paths[0]} and {other} both name {what}, and differ: keep only the right one.'
            )
    return paths[0]


def read_json(path: str) -> Any:
    try:
        return json.loads(read_bytes(path))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path} is not valid JSON ({error}): export it again.') from None


def mentions(path: str, *texts: str) -> bool:
    """Whether the file has all `texts`, which tells its format even if it is damaged."""
    content = read_bytes(path).replace(b'\0', b'')  # UTF-16 too
    return all(text.encode() in content for text in texts)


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
