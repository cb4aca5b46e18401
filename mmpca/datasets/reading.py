"""`read_data`: the one reader behind every data set."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..utils.classes import BACKGROUND, default_names, is_background
from ..utils.errors import InputError, first_few
from ..utils.palette import full_palette
from .formats import find_listing
from .formats.listing import Item, Listing, Search, colour_of
from .formats.split_lists import apply_own_split, ask_about_other_splits
from .groups import Group, group_images
from .image_coding import ImageSummary, learn_image_coding, summarise_image
from .labelling import Images, Labelling, LabelOptions, label_drawings, label_masks
from .masks.coding import IGNORE
from .masks.meaning import MaskValues
from .problems import DataErrors, Problems
from .samples import Data, Sample, range_problems
from .scan import Scan, composed, may_be_preview
from .splits import LEAK, testing_part
from .survey import Survey, collector_paused

HASH_RULE = 'a hash of each name, which holds out about a fifth and keeps related images together'
UNTRAINED = (
    '{n} class[ is|es are] in held-out images but in no training mask, and cannot be learnt: {}. '
    'Move some of those images to training.'
)
PLACE_OPTIONS = ('photo_folder', 'mask_folder', 'mask_suffix', 'ann_file')
OPTIONS = (*PLACE_OPTIONS, *LabelOptions._fields, 'partly_labelled', 'test_split', 'train_only')


def read_data(
    folder: str | Path,
    *,
    photo_folder: str | None = None,
    mask_folder: str | None = None,
    mask_suffix: str | None = None,
    ann_file: str | None = None,
    mask_values: MaskValues = 'auto',
    mask_frame: str = 'auto',
    check_aspect: bool = True,
    ignore_index: int | str | Sequence[int] = IGNORE,
    reduce_zero_label: bool = False,
    classes: Sequence[str] | None = None,
    partly_labelled: bool = False,
    test_split: str | Sequence[str] = 'auto',
    train_only: Sequence[str] = (),
) -> Data:
    """Read a data set in any supported format as class masks, and check every file.

    The options are needed only where the files are ambiguous, and then the error says which.

    Args:
        folder: The data set's folder.
        photo_folder, mask_folder: Where in it the images and the masks are.
        mask_suffix: The end of the masks' names, if an image has several.
        ann_file: The one COCO or CVAT file to read.
        mask_values: `auto`, `binary`, `inverted`, `nonzero`, `ids`, `instances`, `channels`, or
            a list of each class's value or colour.
        mask_frame: `auto`, `upright` or `stored`, for images with an EXIF rotation.
        check_aspect: Stop at a mask whose aspect ratio is not its image's.
        ignore_index: The value or colour that means "ignore". In labels it is always 255.
        reduce_zero_label: Ignore class 0 and move the others down, as in MMSeg.
        classes: Names for the mask values. For shapes, the classes to keep, in this order.
        partly_labelled: Leave out the images that have no mask, instead of stopping at them.
        test_split: The folder or annotation file to test on, or `hash` to make a split.
        train_only: The names of images that a split of our making must not hold out.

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
    train_only, parts = options.pop('train_only', ()), options.pop('test_split', 'auto')
    parts = tuple(map(str, parts if isinstance(parts, list | tuple) else [parts]))
    with collector_paused():
        scan = Scan(Path(folder).expanduser(), not is_placed, places['mask_suffix'])
        search = Search(scan, Survey(scan.root), Problems(), test_split=parts, **places)
        try:
            listing = find(search)
            if is_partial:
                listing.mask_place = None
            return _read(search, listing, LabelOptions(**options), set(map(str, train_only)))
        finally:
            search.survey.save()


def _with_triples(value: object) -> object:
    """Colours may be written as in class names and messages, `#RRGGBB`."""
    if isinstance(value, list | tuple):
        return tuple(map(_with_triples, value))
    return colour_of(value) or value


def _read(search: Search, listing: Listing, options: LabelOptions, train_only: set[str]) -> Data:
    problems = search.problems
    is_listed = apply_own_split(search, listing)
    is_split = is_listed or any(
        i.split in ('val', 'test') and i.is_annotated for i in listing.items
    )
    items = _annotated(search, listing, is_listed, is_split)
    if not is_split:
        ask_about_other_splits(search, items)
    images = _summaries(search, items)
    items = [item for item in items if item.photo in images]
    if not items:
        problems.raise_errors()
        raise InputError(
            ' '.join([f'{search.scan.root} has no annotated image.', *problems.warnings[:1]])
        )
    if not listing.has_background and options.mask_values != 'objects':
        options = options._replace(reduce_zero_label=True)
    if items[0].mask:
        labelling = label_masks(search, items, images, options)
    else:
        labelling = label_drawings(search, listing, items, images, options)
    items = [item for item in items if item.photo in labelling.pages]
    if not items:
        problems.raise_errors()
    labelling = _with_listed_names(search, listing, labelling, options)
    classes = _class_names(search, labelling, options)
    # A stack's first slice is often blank.
    middles = [images[item.photo][len(images[item.photo]) // 2].fingerprint for item in items]
    groups = group_images([item.name for item in items], middles)
    samples = [
        sample
        for item, group in zip(items, groups, strict=True)
        for sample in _samples(item, group, images[item.photo], labelling, len(classes))
    ]
    kept = frozenset(sample.group for sample in samples if sample.name in train_only)
    split_rule = _finish_split(search, listing, samples, is_split, kept)
    # One annotation file is one split, whatever its name.
    training = {each.image_file for each in samples if each.split == 'train' or search.ann_file}
    image_coding = learn_image_coding(
        [(item.photo, summary) for item in items for summary in images[item.photo]],
        [summary for item in items if item.photo in training for summary in images[item.photo]],
    )
    palette = full_palette(len(classes), labelling.colours[options.reduce_zero_label :]).tolist()
    data = Data(
        search.scan.root, listing.format, split_rule, classes, palette, samples, labelling.coding,
        image_coding, bool(labelling.names or options.classes), is_split=is_split, train_only=kept,
    )  # fmt: skip
    if not search.ann_file:
        _report_missing_classes(data, problems)
    data.unlabelled = [
        item.photo
        for item in listing.items
        if not (item.is_annotated or item.split in ('val', 'test') or _is_preview(search, item))
    ]
    data.problems = problems.warnings + range_problems(samples, image_coding)
    data.errors = problems.errors
    return data


def _annotated(search: Search, listing: Listing, is_listed: bool, is_split: bool) -> list[Item]:
    """The items that are in a split and have an annotation. The others are counted."""
    problems, items = search.problems, []
    labelled = {item.split for item in listing.items if item.is_annotated}
    fix = (
        'add one with the same stem (all black if there is no object), or set partly_labelled to '
        'leave the image out'
    )
    if listing.unpaired:
        fix = f'if {listing.unpaired[0]} is one, make it a PNG with the stem of its image; or {fix}'
    for item in listing.items:
        if _is_preview(search, item):
            problems.warn('{n} image[ seems|s seem] to be a preview (left out): {}.', item.photo)
        elif is_split and not item.split and (is_listed or 'train' in labelled):
            problems.warn('{n} image[ is|s are] in no split (left out): {}.', item.photo)
        elif item.is_annotated:
            items.append(item)
        elif listing.mask_place and (is_listed or item.split in labelled):
            problems.refuse(
                f'There is no mask in {listing.mask_place} for {{}}: {fix}.', item.photo
            )
        else:
            problems.warn('{n} image[ has|s have] no annotation (left out): {}.', item.photo)
    folders = {os.path.dirname(item.photo) for item in items}
    problems.warn(
        '{n} file[ is|s are] in a format that is not read (left out): {}. Export as PNG or TIFF.',
        *(path for path in search.scan.unread() if os.path.dirname(path) in folders),
    )
    return items


def _is_preview(search: Search, item: Item) -> bool:
    return not item.is_annotated and may_be_preview(search.scan.relative(item.photo))


def _summaries(search: Search, items: list[Item]) -> Images:
    paths, images = [item.photo for item in items], {}
    results = search.survey.of_files('images', summarise_image, paths)
    for path, result in zip(paths, results, strict=True):
        if isinstance(result, InputError):
            search.problems.failed(path, str(result))
        else:
            images[path] = [ImageSummary(*page) for page in result]
    search.problems.warn(
        '{n} image[ has|s have] an alpha channel that varies and is not used: {}. If it holds '
        'measurements, save the images as TIFF.',
        *(path for path, pages in images.items() if pages[0].has_unused_band),
    )
    return images


def _with_listed_names(
    search: Search, listing: Listing, labelling: Labelling, options: LabelOptions
) -> Labelling:
    """A plain list names numbered classes, if their number shows where it starts."""
    names, count = listing.classes, labelling.num_classes
    if not listing.class_list or labelling.names or options.classes:
        return labelling
    if count == len(names) + 1 and not any(map(is_background, names)):
        names = [BACKGROUND, *names]
    kind, has_background = labelling.coding.kind, is_background(names[0])
    fits = count == len(names) and (has_background or kind == 'ids')
    if (fits and kind != 'listed') or (kind == 'ids' and count < len(names) and has_background):
        return labelling._replace(names=names, num_classes=len(names))
    search.problems.warn(
        '{} does not say which of its names has which mask value, and is not used: add the '
        'values, as in "1 cat".',
        listing.class_list,
    )
    return labelling


def _class_names(search: Search, labelling: Labelling, options: LabelOptions) -> list[str]:
    shift, coding = options.reduce_zero_label, labelling.coding
    count, names = labelling.num_classes - shift, list(labelling.names[shift:])
    given = list(options.classes or [])
    if not given or coding.kind == 'regions' or given == names:
        return names or default_names(count)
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
    return given


def _samples(
    item: Item, group: Group, slices: list[ImageSummary], labelling: Labelling, count: int
) -> list[Sample]:
    samples = []
    for page, (image, labelled) in enumerate(zip(slices, labelling.pages[item.photo], strict=True)):
        pixels = [0] * count
        for label, area in labelled.counts:
            if label < count:
                pixels[label] += area
        samples.append(
            Sample(
                item.photo, item.mask or item.sources[0], item.name, item.split or 'train',
                page if len(slices) > 1 else None, (image.size[0], image.size[1]), group.name,
                labelled.coding, pixels, labelled.regions, labelled.order,
                item.object_mask, image.fingerprint, group.copies, image.brightness,
            )
        )  # fmt: skip
    return samples


def _finish_split(
    search: Search, listing: Listing, samples: list[Sample], is_split: bool, kept: frozenset[str]
) -> str:
    """Make a test split if there is none, and report copies in two splits. Returns the rule."""
    rule = listing.split_rule if is_split else HASH_RULE
    if not is_split:
        for sample, is_test in zip(
            samples, testing_part(search.scan.root, samples, kept), strict=True
        ):
            sample.split = 'test' if is_test else 'train'
    elif not any(sample.split == 'test' for sample in samples):
        rule += '; with no test split, the validation images are the test split'
        for sample in samples:
            sample.split = 'test' if sample.split == 'val' else sample.split
    sides: dict[str, dict[str, str]] = {}
    for sample in samples:
        sides.setdefault(sample.copy_group, {}).setdefault(sample.split, sample.image_file)
    for files in (files for files in sides.values() if len(files) > 1):
        search.problems.warn(LEAK, ' = '.join(f'{f} ({split})' for split, f in files.items()))
    return rule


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
        cause = '' if data.is_split else ' (none that differs from the others can be spared)'
        problems.warn(
            f'There is no test image in {{}}{cause}, so a model cannot be scored: add other '
            'images, or list some in test.txt.',
            data.root,
        )
