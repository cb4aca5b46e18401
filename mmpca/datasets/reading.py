"""`read_data`: the one reader behind every data set."""

import colorsys
import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..utils.errors import InputError, first_few
from .formats import find_listing
from .formats.listing import Item, Listing, Search
from .image_coding import PhotoFacts, learn_photo_coding, summarise_photo
from .labelling import Labelling, LabelOptions, Photos, label_drawings, label_masks
from .masks.coding import IGNORE
from .problems import DataErrors, Problems
from .samples import Data, Sample
from .scan import Scan, composed
from .splits import apply_lists, copy_keys, finish_splits, group_items
from .survey import Survey, collector_paused

BINARY_PALETTE = [[0, 0, 0], [255, 64, 160]]
UNTRAINED = (
    '{n} class[ is|es are] in held-out images but in no training mask, and cannot be learnt: {}. '
    'Move some of those images to training.'
)
PLACE_OPTIONS = ('photo_folder', 'mask_folder', 'mask_suffix', 'ann_file')
OPTIONS = (*PLACE_OPTIONS, *LabelOptions._fields, 'partly_labelled')


def read_data(
    folder: str | Path,
    *,
    photo_folder: str | None = None,
    mask_folder: str | None = None,
    mask_suffix: str | None = None,
    ann_file: str | None = None,
    mask_values: Any = 'auto',
    mask_frame: str = 'auto',
    check_aspect: bool = True,
    ignore_index: Any = IGNORE,
    reduce_zero_label: bool = False,
    classes: Sequence[str] | None = None,
    partly_labelled: bool = False,
) -> Data:
    """Read a data set in any supported format as class masks, and check every file.

    The options are needed only where the files are ambiguous, and then the error says which.

    Args:
        folder: The data set's folder.
        photo_folder, mask_folder: Where in it the images and the masks are.
        mask_suffix: The end of the masks' names, if an image has several.
        ann_file: The one COCO file to read.
        mask_values: `auto`, `binary`, `inverted`, `nonzero`, `ids`, `instances`, or a list of
            each class's value or colour.
        mask_frame: `auto`, `upright` or `stored`, for images with an EXIF rotation.
        check_aspect: Stop at a mask whose aspect ratio is not its image's.
        ignore_index: The value or colour that means "ignore". In labels it is always 255.
        reduce_zero_label: Ignore class 0 and move the others down, as in MMSeg.
        classes: Names for the mask values. For shapes, the classes to keep, in this order.
        partly_labelled: Leave out the images that have no mask, instead of stopping at them.

    Returns:
        The classes and the `train`, `val` and `test` samples. Its `problems` are also logged.

    Raises:
        InputError: With the files and the fix, if the data cannot be read without guessing.

    Example:
        >>> data = mmpca.read_data('my_data')
        >>> data.classes
        ['background', 'cat', 'dog']
        >>> data.train[0].photo().shape, data.train[0].labels().shape
        ((480, 640, 3), (480, 640))
    """
    data = survey_data(**locals())
    require_no_errors(data)
    for line in data.problems:
        logging.getLogger('mmpca').warning(line)
    return data


def require_no_errors(data: Data) -> None:
    if data.errors:
        raise DataErrors(data.errors)


def data_folder(data_root: str | Path | None = None) -> Path:
    """`data_root`, or `MMPCA_DATA`, read here as `import os` would make a config lazy."""
    if data_root is None:
        data_root = os.environ.get('MMPCA_DATA') or 'data'
    return Path(data_root).expanduser()


def survey_data(
    folder: str | Path, find: Callable[[Search], Listing] = find_listing, **options: Any
) -> Data:
    """As `read_data`, but faults that leave the rest readable are kept in `errors`."""
    places = {key: options.pop(key, None) for key in PLACE_OPTIONS}
    places = {key: None if value is None else str(value) for key, value in places.items()}
    if options.get('classes'):
        options['classes'] = [composed(str(name)) for name in options['classes']]
    for key in {'mask_values', 'ignore_index'} & options.keys():
        options[key] = _with_triples(options[key])
    is_placed = any(places[key] for key in ('photo_folder', 'mask_folder', 'ann_file'))
    is_partial = options.pop('partly_labelled', False)
    with collector_paused():
        scan = Scan(Path(folder).expanduser(), descend=not is_placed)
        search = Search(scan, Survey(scan.root), Problems(), **places)
        try:
            listing = find(search)
            if is_partial:
                listing.mask_place = None
            return _read(search, listing, LabelOptions(**options))
        finally:
            search.survey.save()


def _with_triples(value: Any) -> Any:
    """Colours may be written as in class names and messages, `#RRGGBB`."""
    if isinstance(value, str) and re.fullmatch('#[0-9A-Fa-f]{6}', value):
        return tuple(bytes.fromhex(value[1:]))
    return tuple(map(_with_triples, value)) if isinstance(value, list | tuple) else value


def _read(search: Search, listing: Listing, options: LabelOptions) -> Data:
    problems = search.problems
    is_listed = apply_lists(search, listing)
    items = _annotated(search, listing, is_listed)
    folders = {os.path.dirname(item.photo) for item in items}
    problems.warn(
        '{n} file[ is|s are] in a format that is not read (left out): {}. Save as PNG or TIFF.',
        *(path for path in search.scan.unread() if os.path.dirname(path) in folders),
    )
    photos = _photo_facts(search, items)
    items = [item for item in items if item.photo in photos]
    if not items:
        problems.raise_errors()
        raise InputError(
            ' '.join([f'{search.scan.root} has no annotated image.', *problems.warnings[:1]])
        )
    if items[0].mask:
        labelling = label_masks(search, items, photos, options)
    else:
        labelling = label_drawings(search, listing, items, photos, options)
    items = [item for item in items if item.photo in labelling.pages]
    if not items:
        problems.raise_errors()
    groups = group_items(items, [photos[item.photo][0].digest for item in items])
    finish_splits(search, listing, items, groups, is_listed)
    classes, palette = _classes(search, labelling, options)
    samples = [
        sample
        for item, group in zip(items, groups, strict=True)
        for sample in _samples(item, group, photos[item.photo], labelling, len(classes))
    ]
    # One COCO file is one split, whatever its name.
    training = [item for item in items if item.split == 'train' or search.ann_file]
    photo_coding = learn_photo_coding(
        [(item.photo, facts) for item in items for facts in photos[item.photo]],
        [facts for item in training for facts in photos[item.photo]],
    )
    data = Data(
        search.scan.root, listing.format, listing.split_rule, classes, palette, samples,
        labelling.coding, photo_coding, bool(labelling.names or options.classes),
    )  # fmt: skip
    if not search.ann_file:
        _report_missing_classes(data, problems)
    data.unlabelled = [
        item.photo
        for item in listing.items
        if not (item.mask or item.draw) and item.split not in ('val', 'test')
    ]
    data.problems, data.errors = problems.warnings, problems.errors
    return data


def _annotated(search: Search, listing: Listing, is_listed: bool) -> list[Item]:
    """The items that are in a split and have an annotation. The others are counted."""
    problems, items = search.problems, []
    labelled = {item.split for item in listing.items if item.mask or item.draw}
    has_own_split = is_listed or bool(labelled & {'val', 'test'})
    for item in listing.items:
        is_annotated = item.mask or item.draw
        if has_own_split and not item.split and (is_listed or 'train' in labelled):
            problems.warn('{n} image[ is|s are] in no split (left out): {}.', item.photo)
        elif is_annotated:
            item.split = item.split or ('train' if has_own_split else None)
            items.append(item)
        elif listing.mask_place and (is_listed or item.split in labelled):
            problems.refuse(
                f'There is no mask in {listing.mask_place} for {{}}: add one with the same stem '
                '(all black if there is no object), or set partly_labelled to leave the image out.',
                item.photo,
            )
        else:
            problems.warn('{n} image[ has|s have] no annotation (left out): {}.', item.photo)
    return items


def _photo_facts(search: Search, items: list[Item]) -> Photos:
    paths, photos = [item.photo for item in items], {}
    for path, result in zip(
        paths, search.survey.of_files('images', summarise_photo, paths), strict=True
    ):
        if isinstance(result, InputError):
            search.problems.failed(path, str(result))
        else:
            photos[path] = [PhotoFacts(*page) for page in result]
    search.problems.warn(
        '{n} image[ has|s have] an alpha channel that varies and is not used: {}. If it is a band, '
        'save the images as TIFF.',
        *(path for path, pages in photos.items() if pages[0].has_unused_band),
    )
    return photos


def _classes(
    search: Search, labelling: Labelling, options: LabelOptions
) -> tuple[list[str], list[list[int]]]:
    shift, coding = options.reduce_zero_label, labelling.coding
    count, names = labelling.num_classes - shift, list(labelling.names[shift:])
    given = list(options.classes or [])
    if given and coding.kind != 'regions' and given != names:
        if count > len(given) or (coding.kind != 'ids' and count != len(given)):
            raise InputError(
                f'The masks in {search.scan.root} have {count} classes ({coding}), but '
                f'{len(given)} are named: correct metainfo.classes, mask_values or ignore_index.'
            )
        if coding.kind == 'listed' and coding.guessed and count > 2:
            raise InputError(
                f'Cannot tell which of {first_few(given)} is which of {first_few(coding.values)} '
                f'in {search.scan.root}: set mask_values to the colours, in the order of the names.'
            )
        names = given
    if not names:
        names = ['background', 'foreground'] if count == 2 else [f'class_{n}' for n in range(count)]
    own = list(labelling.colours[shift:])
    own += [None] * (len(names) - len(own))
    return names, [list(colour or _colour(n, len(names))) for n, colour in enumerate(own)]


def _colour(label: int, count: int) -> Sequence[int]:
    if count == 2 or not label:
        return BINARY_PALETTE[label]
    # Steps of the golden ratio keep neighbouring classes far apart in hue.
    hue, brightness = (0.3 + 0.618034 * label) % 1, (1.0, 0.8, 0.6)[(label - 1) // 8 % 3]
    return [round(255 * value) for value in colorsys.hsv_to_rgb(hue, 0.75, brightness)]


def _samples(
    item: Item, group: str, photo: list[PhotoFacts], labelling: Labelling, count: int
) -> list[Sample]:
    samples = []
    for page, (facts, labelled) in enumerate(zip(photo, labelling.pages[item.photo], strict=True)):
        pixels = [0] * count
        for label, area in labelled.counts:
            if label < count:
                pixels[label] += area
        samples.append(
            Sample(
                item.photo, item.mask or item.sources[0], item.name, str(item.split),
                page if len(photo) > 1 else None, (facts.size[0], facts.size[1]), group,
                copy_keys(item.name, facts.digest), labelled.coding,
                pixels, labelled.regions, labelled.order, item.object_mask,
            )
        )  # fmt: skip
    return samples


def present_classes(data: Data, samples: Sequence[Sample]) -> list[str]:
    columns = zip(*(sample.class_pixels for sample in samples), strict=True)
    return [name for name, areas in zip(data.classes, columns, strict=False) if any(areas)]


def _report_missing_classes(data: Data, problems: Problems) -> None:
    if not data.train:
        return
    trained, held_out = (present_classes(data, part) for part in (data.train, data.val + data.test))
    problems.warn(UNTRAINED, *(name for name in held_out if name not in trained))
    if len(trained) < 2:
        problems.warn(
            'All training masks in {} hold one class, so there is nothing to learn.', data.root
        )
    if not data.test:
        problems.warn('There is no test image in {}, so a model cannot be scored.', data.root)
