"""From the annotations of a listing to classes, and each image's labels."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..utils.classes import BACKGROUND, is_background
from ..utils.errors import InputError, first_few
from .formats.listing import Item, Listing, Search, parsing
from .image_coding import ImageSummary, slices_as_channels
from .images import read_header
from .masks.coding import IGNORE, Encoding, MaskCoding
from .masks.drawing import IGNORE_NAME, fitting_frames, rasterise
from .masks.file import distinct, pack, shown, unpack
from .masks.frame import (
    MAX_ASPECT_DIFFERENCE,
    allowed_frames,
    decide_frame,
    same_aspect,
    size_in_frame,
)
from .masks.legend import Legend, coding_by_legend
from .masks.meaning import MaskValues, decide_meaning, no_data_class, packed_values, stray_values
from .masks.regions import Region
from .masks.summary import MaskSummary, mask_files, summarise_mask
from .survey import Job, or_raise


class LabelOptions(NamedTuple):
    """As in `read_data`."""

    mask_values: MaskValues = 'auto'
    mask_frame: str = 'auto'
    check_aspect: bool = True
    ignore_index: int = IGNORE
    reduce_zero_label: bool = False
    classes: Sequence[str] | None = None


class Labelled(NamedTuple):
    """One page. `counts` has the pixels of each label that it holds."""

    coding: MaskCoding
    counts: Sequence[Sequence[int]]
    regions: Sequence[Region] | None = None
    order: Sequence[int] = ()


class Labelling(NamedTuple):
    """`pages` has those of each image that could be read. `names` is empty if there are none."""

    pages: dict[str, list[Labelled]]
    coding: MaskCoding
    num_classes: int
    names: Sequence[str]
    colours: Sequence[Sequence[int] | None]


# By the image's path, a summary of each slice.
Images = dict[str, list[ImageSummary]]
MasksByImage = dict[str, list[MaskSummary]]


def label_masks(
    search: Search, items: list[Item], images: Images, options: LabelOptions
) -> Labelling:
    masks = _summaries(search, items, images)
    elsewhere = _with_other_extent(search, images, masks) if options.check_aspect else set()
    frame = _frame(search, images, masks, options, elsewhere)
    items = [item for item in items if item.photo in masks]
    if not items:
        search.problems.raise_errors()
    is_auto = options.mask_values in ('auto', 'objects')
    for item in items:
        item.legend = item.legend if is_auto else None
    strays = _remove_strays(search, items, masks, options)
    by_legend: dict[Legend | None, list[MaskSummary]] = defaultdict(list)
    for item in items:
        by_legend[item.legend] += masks[item.photo]
    # Where objects have masks of their own, these are of classes.
    asked = 'auto' if is_auto and items[0].object_mask else options.mask_values
    codings: dict[Legend | None, MaskCoding]
    if None in by_legend:
        encoding = decide_meaning(by_legend[None], asked, options.ignore_index, _named(options))
        codings = {None: encoding.coding}
    else:
        codings, encoding = _by_legends(by_legend, options)
    if encoding.warning:
        search.problems.warn('{}', encoding.warning)
    no_data = None
    if not options.reduce_zero_label and options.ignore_index != 0:
        entries = items[0].legend.entries if items[0].legend else ()
        declared = options.classes or [entry.name for entry in entries if entry.number == 0]
        no_data = no_data_class(list(chain(*masks.values())), encoding, asked, declared)
    codings = {
        legend: dataclasses.replace(
            coding,
            reduce_zero_label=options.reduce_zero_label,
            frame=frame,
            guessed=is_auto and legend is None,
            no_data_class=no_data,
            strays=(*coding.strays, *strays),
        )
        for legend, coding in codings.items()
    }
    own = {
        i.photo: _coding_for(codings[i.legend], images[i.photo], i.photo in elsewhere)
        for i in items
    }
    pages = _count_labels(search, items, images, own)
    return Labelling(pages, next(iter(codings.values())), *encoding[1:4])


def _coding_for(
    coding: MaskCoding, slices: list[ImageSummary], other_extent: bool = False
) -> MaskCoding:
    """The data set's coding, for one image."""
    lacks_data = any(each.lacks_data for each in slices)
    if not (lacks_data or other_extent):
        return coding
    return dataclasses.replace(coding, other_extent=other_extent, image_lacks_data=lacks_data)


def _named(options: LabelOptions) -> int | None:
    return len(options.classes) + options.reduce_zero_label if options.classes else None


def _summaries(search: Search, items: list[Item], images: Images) -> MasksByImage:
    found, problems = {}, search.problems
    results = search.survey.of_files('masks', summarise_mask, [str(item.mask) for item in items])
    for item, result in zip(items, results, strict=True):
        if isinstance(result, InputError):
            problems.failed(item.mask, str(result))
            continue
        slices = [MaskSummary(*page) for page in result]
        if len(images[item.photo]) == 1 < len(slices):
            slices = _slices_as_classes(search, slices)
        elif len(slices) == 1 < len(images[item.photo]):
            images[item.photo] = slices_as_channels(images[item.photo])
        if len(slices) == len(images[item.photo]):
            found[item.photo] = slices
        else:
            problems.refuse(
                'An image and its mask differ in their number of pages: {}. Give each slice a page '
                'of the mask. If the pages are channels, of which an image has up to 16, save the '
                'file with the axes CYX.',
                f'{item.photo} has {len(images[item.photo])} and {item.mask} has {len(slices)}',
            )
    copies = [
        mask.path
        for image, (mask, *_) in found.items()
        # A blank image may equal its blank mask, and BareMaskDataset has no images.
        if mask.digest == images[image][0].digest
        and len(mask.values) + mask.blends > 1
        and mask.path != image
    ]
    if copies:
        problems.refuse(
            '{n} mask[ is|s are] the same file as the image, so there is nothing to learn: {}. '
            'Check photo_folder and mask_folder.',
            *copies,
        )
        problems.raise_errors()  # their values would only be misread
    return found


def _slices_as_classes(search: Search, slices: list[MaskSummary]) -> list[MaskSummary]:
    """A mask with grey slices, for one image, has a channel for each class."""
    joined = functools.partial(summarise_mask, joined=True)
    [result] = search.survey.of_files('class channels', joined, [slices[0].path])
    is_joined = not isinstance(result, InputError) and MaskSummary(*result[0]).channels
    return [MaskSummary(*result[0])] if is_joined else slices


def _remove_strays(
    search: Search, items: list[Item], masks: MasksByImage, options: LabelOptions
) -> list[int]:
    """Report the values of stray pixels, and summarise their masks again without them."""
    if isinstance(options.mask_values, str) and options.mask_values not in ('auto', 'ids'):
        return []
    entries = [e for legend in {i.legend for i in items} if legend for e in legend.entries]
    declared = packed_values(options.mask_values) | {pack(options.ignore_index)}
    declared |= {pack(number) for number in range(_named(options) or 0)}
    declared |= {pack(value) for e in entries for value in (e.number, e.colour or e.number)}
    strays = stray_values(list(chain(*masks.values())), declared)
    for image, slices in masks.items():
        if held := sorted({value for mask in slices for value, _ in mask.specks} & set(strays)):
            path = slices[0].path
            masks[image] = summarise_mask(path, len(slices) == 1, strays)
            search.problems.warn(
                '{n} mask[ has|s have] stray pixels, which are ignored and make no class: {}. To '
                'keep such a value, list it with the others in mask_values.',
                f'{first_few([shown(unpack(value)) for value in held])} in {path}',
            )
    return strays


def _with_other_extent(search: Search, images: Images, masks: MasksByImage) -> set[str]:
    """The images whose masks, by the georeferencing of both, cover other ground."""

    def differs(mask: str, image: str) -> bool:
        from .geo import has_other_extent

        return has_other_extent(read_header(mask), read_header(image))

    pairs = [(masks[path][0].path, path) for path in masks if images[path][0].is_georeferenced]
    jobs = [Job(pair, functools.partial(differs, *pair)) for pair in pairs]
    results = or_raise(search.survey.run('extents', jobs))
    return {image for (_, image), result in zip(pairs, results, strict=True) if result}


def _frame(
    search: Search, images: Images, masks: MasksByImage, options: LabelOptions, elsewhere: set[str]
) -> str:
    """Also takes out of `masks` those that do not cover their image."""
    allowed, turned = allowed_frames(options.mask_frame), []
    for path, pages in list(masks.items()):
        for image, mask in zip(images[path], pages, strict=True):
            is_turned = image.orientation != 1 and not mask.oriented
            if path in elsewhere or (not is_turned and tuple(image.size) == tuple(mask.size)):
                continue
            sizes = {frame: size_in_frame(image, frame if is_turned else '') for frame in allowed}
            fitting = [frame for frame in allowed if same_aspect(sizes[frame], mask.size)]
            if not fitting and options.check_aspect:
                search.problems.refuse(
                    f'{{}}: their aspect ratios differ by over {MAX_ASPECT_DIFFERENCE:.0%}. Save '
                    'the mask for the whole image, or set check_aspect=False if it is the same '
                    'scene stretched.',
                    '{} is {}×{} and its image {} is {}×{}'.format(
                        mask.path, *mask.size[::-1], path, *sizes[allowed[0]][::-1]
                    ),
                )
                del masks[path]
                break
            if is_turned:
                turned.append(
                    (path, image.orientation, fitting if options.check_aspect else allowed)
                )
    return decide_frame(turned, allowed[0])


def _by_legends(
    by_legend: dict[Legend | None, list[MaskSummary]], options: LabelOptions
) -> tuple[dict[Legend | None, MaskCoding], Encoding]:
    """Each split may have its own table, so classes are matched by name."""
    read = {
        legend: coding_by_legend(masks, legend, options.ignore_index)
        for legend, masks in by_legend.items()
        if legend
    }
    colours = {entry.name: entry.colour for _, entries in read.values() for entry in entries}
    names = sorted(colours, key=lambda name: not is_background(name))
    if options.classes and set(names) <= set(options.classes):
        names = list(options.classes)
    codings: dict[Legend | None, MaskCoding] = {}
    for legend, (coding, entries) in read.items():
        own = [entry.name for entry in entries]
        if own != names[: len(own)]:
            values = dict(zip(own, coding.values or range(len(own)), strict=True))
            ordered = tuple(values.get(name, 'absent') for name in names)
            coding = dataclasses.replace(coding, kind='listed', values=ordered)
        codings[legend] = coding
    first = next(iter(codings.values()))
    return codings, Encoding(first, len(names), names, [colours.get(name) for name in names])


def _count_labels(
    search: Search, items: list[Item], images: Images, codings: dict[str, MaskCoding]
) -> dict[str, list[Labelled]]:
    def count(item: Item) -> list[list[tuple[int, int]]]:
        coding, is_single, found = codings[item.photo], len(images[item.photo]) == 1, []
        for page, file in enumerate(mask_files(str(item.mask), is_single, coding.strays)):
            labels = coding.labels_on(file, item.photo, None if is_single else page)
            present = distinct(labels).tolist()
            found.append([(n, int(np.count_nonzero(labels == n))) for n in present])
        return found

    jobs = [
        Job([str(i.mask), i.photo], functools.partial(count, i), repr(codings[i.photo]))
        for i in items
    ]
    pages = {
        item.photo: [Labelled(codings[item.photo], counts) for counts in result]
        for item, result in zip(items, or_raise(search.survey.run('labels', jobs)), strict=True)
    }
    unlabelled = [
        item.mask
        for item in items
        if codings[item.photo].other_extent
        and all(label == IGNORE for label, _ in pages[item.photo][0].counts)
    ]
    search.problems.refuse(
        'By the georeferencing, {n} mask[ has|s have] another extent, with no labels under the '
        'image: {}. Correct it, or set check_aspect=False if each shows the scene of its image.',
        *unlabelled,
    )
    return pages


def label_drawings(
    search: Search, listing: Listing, items: list[Item], images: Images, options: LabelOptions
) -> Labelling:
    own = [name for name in listing.classes if not is_background(name)]
    names = _chosen_classes(own, listing, options.classes, items[0].sources[-1])
    labels = {name: label for label, name in enumerate(names)} | {IGNORE_NAME: -1}
    dropped = sorted(set(own) - set(names))
    frame = _drawing_frame(search, items, images, options.mask_frame)
    coding = MaskCoding('regions', reduce_zero_label=options.reduce_zero_label)

    def work(item: Item) -> object:
        if len(images[item.photo]) > 1:
            raise InputError(f'{item.photo} is a stack of pages, which needs a stack of masks.')
        assert item.draw is not None
        paths = item.photo, item.sources[0]
        return rasterise(item.draw(), images[item.photo][0], frame, dropped, paths)

    key = repr((frame, dropped))
    jobs = [Job([item.photo, *item.sources], functools.partial(work, item), key) for item in items]
    pages = {}
    for item, result in zip(items, search.survey.run('shapes', jobs), strict=True):
        if isinstance(result, InputError):
            search.problems.failed(item.photo, str(result))
            continue
        for template, example in result['notes']:
            search.problems.warn(template, example)
        regions = [Region(labels.get(name, 0), *rest) for name, *rest in result['regions']]
        counts = [
            (regions[i].label, area)
            for i, area in zip(result['order'], result['areas'], strict=True)
        ]
        height, width = images[item.photo][0].size
        counts.append((0, height * width - sum(result['areas'])))
        shift = options.reduce_zero_label
        counts = [(label - shift, area) for label, area in counts if label >= shift]
        pages[item.photo] = [
            Labelled(_coding_for(coding, images[item.photo]), counts, regions, result['order'])
        ]
    labels_drawn = {region.label for [page] in pages.values() for region in page.regions or ()}
    if labels_drawn == {-1}:
        search.problems.refuse(
            '{} has only boxes, lines or points: export polygons or masks instead.',
            items[0].sources[-1],
        )
    return Labelling(
        pages, coding, len(names), names, [listing.colours.get(name) for name in names]
    )


def _chosen_classes(
    own: list[str], listing: Listing, wanted: Sequence[str] | None, source: str
) -> list[str]:
    """With the background first. Wanted names that the files lack are classes with no object."""
    if not wanted:
        return [BACKGROUND, *own]
    names = list(dict.fromkeys(wanted))
    unknown = [
        name
        for name in names
        if name not in (*own, *listing.spare_classes) and not is_background(name)
    ]
    if unknown and not set(own) <= set(names):
        raise InputError(
            f'{source} has no category {first_few(unknown)}: set classes to some of '
            f'{first_few(own, 10)}.'
        )
    return names if is_background(names[0]) else [BACKGROUND, *names]


def _drawing_frame(search: Search, items: list[Item], images: Images, mask_frame: str) -> str:
    allowed = allowed_frames(mask_frame)
    sideways = [item for item in items if images[item.photo][0].orientation >= 5]

    def work(item: Item) -> list[str]:
        assert item.draw is not None
        with parsing(item.sources[0], 'shapes'):
            return fitting_frames(item.draw(), images[item.photo][0], allowed)

    jobs = [Job([i.photo, *i.sources], functools.partial(work, i), mask_frame) for i in sideways]
    results = or_raise(search.survey.run('rotations', jobs))
    turned = [
        (i.photo, images[i.photo][0].orientation, r) for i, r in zip(sideways, results, strict=True)
    ]
    return decide_frame(turned, allowed[0])
