"""From the annotations of a listing to classes, and each image's labels."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..utils.errors import InputError, first_few
from .formats.listing import Item, Listing, Search, parsing
from .image_coding import PhotoFacts, pages_as_bands
from .images import open_pages
from .masks.coding import IGNORE, MaskCoding
from .masks.drawing import IGNORE_NAME, fitting_frames, rasterise
from .masks.file import MaskFile, distinct
from .masks.frame import (
    MAX_ASPECT_DIFFERENCE,
    allowed_frames,
    decide_frame,
    same_aspect,
    size_in_frame,
)
from .masks.legend import BACKGROUND, Legend, coding_by_legend, is_background
from .masks.meaning import decide_meaning
from .masks.regions import Region
from .masks.summary import MaskSummary, summarise_mask
from .survey import Job, or_raise


class LabelOptions(NamedTuple):
    """As in `read_data`."""

    mask_values: Any = 'auto'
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


Photos = dict[str, list[PhotoFacts]]


def label_masks(
    search: Search, items: list[Item], photos: Photos, options: LabelOptions
) -> Labelling:
    masks = _summaries(search, items, photos)
    frame = _frame(search, photos, masks, options)
    items = [item for item in items if item.photo in masks]
    if not items:
        search.problems.raise_errors()
    by_legend: dict[Legend | None, list[MaskSummary]] = defaultdict(list)
    is_auto = options.mask_values in ('auto', 'objects')
    for item in items:
        item.legend = item.legend if is_auto else None
        by_legend[item.legend] += masks[item.photo]
    named = options.classes and len(options.classes) + options.reduce_zero_label
    codings: dict[Legend | None, MaskCoding]
    if None in by_legend:
        # Where objects have masks of their own, these are of classes.
        asked = 'auto' if is_auto and items[0].object_mask else options.mask_values
        meaning = decide_meaning(by_legend[None], asked, options.ignore_index, named or None)
        if meaning.doubt and not options.reduce_zero_label:
            search.problems.warn('{}', meaning.doubt)
        codings, count = {None: meaning.coding}, meaning.num_classes
        names, colours = meaning.names, meaning.colours
    else:
        codings, names, colours = _by_legends(by_legend, options)
        count = len(names)
    changes: dict[str, Any] = dict(
        reduce_zero_label=options.reduce_zero_label,
        frame=frame,
        guessed=is_auto and None in codings,
    )
    codings = {legend: dataclasses.replace(each, **changes) for legend, each in codings.items()}
    keys = {legend: repr(coding) for legend, coding in codings.items()}
    jobs = [
        Job(
            [str(i.mask)], functools.partial(_count, str(i.mask), codings[i.legend]), keys[i.legend]
        )
        for i in items
    ]
    pages = {
        item.photo: [Labelled(codings[item.legend], counts) for counts in result]
        for item, result in zip(items, or_raise(search.survey.run('labels', jobs)), strict=True)
    }
    return Labelling(pages, next(iter(codings.values())), count, names, colours)


def _summaries(search: Search, items: list[Item], photos: Photos) -> dict[str, list[MaskSummary]]:
    found, problems = {}, search.problems
    results = search.survey.of_files('masks', summarise_mask, [str(item.mask) for item in items])
    for item, result in zip(items, results, strict=True):
        if isinstance(result, InputError):
            problems.failed(item.mask, str(result))
            continue
        if len(result) == 1 < len(photos[item.photo]):
            photos[item.photo] = pages_as_bands(photos[item.photo])
        if len(result) != len(photos[item.photo]):
            problems.refuse(
                'A stack and its mask differ in their number of pages: {}. Give each slice a page '
                'of the mask or, if the pages are bands, keep up to 16 of them.',
                f'{item.photo} has {len(photos[item.photo])} and {item.mask} has {len(result)}',
            )
        else:
            found[item.photo] = [MaskSummary(*page) for page in result]
    copies = [
        mask.path
        for photo, (mask, *_) in found.items()
        # A blank image may equal its blank mask, and BareMaskDataset has no images.
        if mask.digest == photos[photo][0].digest
        and len(mask.tones) + mask.blends > 1
        and mask.path != photo
    ]
    if copies:
        problems.refuse(
            '{n} mask[ is|s are] the same file as the image, so there is nothing to learn: {}. '
            'Check photo_folder and mask_folder.',
            *copies,
        )
        problems.raise_errors()  # their values would only be misread
    return found


def _frame(
    search: Search, photos: Photos, masks: dict[str, list[MaskSummary]], options: LabelOptions
) -> str:
    """Also takes out of `masks` those that do not cover their image."""
    allowed, turned = allowed_frames(options.mask_frame), []
    for path, pages in list(masks.items()):
        for photo, mask in zip(photos[path], pages, strict=True):
            is_turned = photo.orientation != 1 and not mask.oriented
            if not is_turned and photo.size == mask.size:
                continue
            sizes = {frame: size_in_frame(photo, frame if is_turned else '') for frame in allowed}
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
                    (path, photo.orientation, fitting if options.check_aspect else allowed)
                )
    return decide_frame(turned, allowed[0])


def _by_legends(
    by_legend: dict[Any, list[MaskSummary]], options: LabelOptions
) -> tuple[dict[Legend | None, MaskCoding], list[str], list[Any]]:
    """Each split may have its own table, so classes are matched by name."""
    read = {
        legend: coding_by_legend(masks, legend, options.ignore_index)
        for legend, masks in by_legend.items()
    }
    colours = {entry.name: entry.colour for _, entries in read.values() for entry in entries}
    names = sorted(colours, key=lambda name: not is_background(name))
    if options.classes and set(names) <= set(options.classes):
        names = list(options.classes)
    codings = {}
    for legend, (coding, entries) in read.items():
        own = [entry.name for entry in entries]
        if own != names[: len(own)]:
            values = dict(zip(own, coding.values or range(len(own)), strict=True))
            ordered = tuple(values.get(name, 'absent') for name in names)
            coding = dataclasses.replace(coding, kind='listed', values=ordered)
        codings[legend] = coding
    return codings, names, [colours.get(name) for name in names]


def _count(path: str, coding: MaskCoding) -> list[list[tuple[int, int]]]:
    with open_pages(path) as pages:
        found = []
        for index in range(len(pages)):
            labels = coding.labels(MaskFile.of(pages.read(index), path), path)
            found.append(
                [(n, int(np.count_nonzero(labels == n))) for n in distinct(labels).tolist()]
            )
    return found


def label_drawings(
    search: Search, listing: Listing, items: list[Item], photos: Photos, options: LabelOptions
) -> Labelling:
    own = [name for name in listing.classes if not is_background(name)]
    names = _chosen_classes(own, listing, options.classes, items[0].sources[-1])
    labels = {name: label for label, name in enumerate(names)} | {IGNORE_NAME: -1}
    dropped = sorted(set(own) - set(names))
    frame = _drawing_frame(search, items, photos, options.mask_frame)
    coding = MaskCoding('regions', reduce_zero_label=options.reduce_zero_label)

    def work(item: Item) -> dict[str, Any]:
        if len(photos[item.photo]) > 1:
            raise InputError(f'{item.photo} is a stack of pages, which needs a stack of masks.')
        assert item.draw is not None
        paths = item.photo, item.sources[0]
        return rasterise(item.draw(), photos[item.photo][0], frame, dropped, paths)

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
        height, width = photos[item.photo][0].size
        counts.append((0, height * width - sum(result['areas'])))
        shift = options.reduce_zero_label
        counts = [(label - shift, area) for label, area in counts if label >= shift]
        pages[item.photo] = [Labelled(coding, counts, regions, result['order'])]
    labels_drawn = {region.label for [page] in pages.values() for region in page.regions or ()}
    if labels_drawn == {-1}:
        search.problems.refuse(
            '{} has only boxes: export polygons or masks instead.', items[0].sources[0]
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


def _drawing_frame(search: Search, items: list[Item], photos: Photos, mask_frame: str) -> str:
    allowed = allowed_frames(mask_frame)
    sideways = [item for item in items if photos[item.photo][0].orientation >= 5]

    def work(item: Item) -> list[str]:
        assert item.draw is not None
        with parsing(item.sources[0], 'shapes'):
            return fitting_frames(item.draw(), photos[item.photo][0], allowed)

    jobs = [Job([i.photo, *i.sources], functools.partial(work, i), mask_frame) for i in sideways]
    results = or_raise(search.survey.run('rotations', jobs))
    turned = [
        (i.photo, photos[i.photo][0].orientation, r) for i, r in zip(sideways, results, strict=True)
    ]
    return decide_frame(turned, allowed[0])
