"""Images and mask files: in folders under their usual names, or side by side."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, combinations
from pathlib import Path

from ...utils.errors import InputError
from ..scan import (
    IMAGE_WORDS,
    LOSSY,
    MASK_WORDS,
    SPLIT_WORDS,
    base_name,
    name_of,
    parent_of,
    role_of,
    split_named_in,
    words_in,
)
from .class_tables import add_legends
from .listing import Item, Listing, Search
from .pairing import File, SameName, choose_among_rasters, pair_files

OUTSIDE = '{n} other image[ is|s are] not where the images and masks are (left out): {}.'
# Only so many folders are tried as pairs, to explain a refusal.
MAX_FOLDERS = 5

# The files of each kind of folder. `train_masks` and `val/masks` are both of the kind `masks`.
Kinds = dict[str, list[File]]


def find_in_folders(search: Search) -> Listing | None:
    if search.photo_folder is not None and search.photo_folder == search.mask_folder:
        return find_beside(search)
    scan, (images, masks) = search.scan, _candidates(search)
    listing = pair_kinds(search, images, masks)
    if listing and search.photo_folder is None and search.mask_folder is None:
        used = {file.path for file in chain(*images.values(), *masks.values())}
        search.problems.warn(OUTSIDE, *(p for p in map(scan.path, scan.images) if p not in used))
    return listing and add_legends(search, listing)


def explain_mismatch(search: Search) -> None:
    """Stop if there are both images and masks, whose names do not pair."""
    images, masks = (list(chain(*kinds.values())) for kinds in _candidates(search))
    if images and masks:
        advice = ' If each mask shows one object or class, merge those of each image into one.'
        raise InputError(
            f'No image has a mask: names such as {images[0].path} and {masks[0].path} must be the '
            'same, but for the extension and a constant word.' + advice * (len(masks) > len(images))
        )


def folders_that_pair(search: Search) -> tuple[str, str] | None:
    """Two folders whose files have matching names, although neither is named for masks."""
    tops = defaultdict(list)
    for path in search.scan.images:
        named = (part for part in parent_of(path).split('/') if _without_splits(part))
        tops[next(named, '.')].append(path)
    for names in combinations(list(tops)[:MAX_FOLDERS], 2):
        first, second = (_files(search, tops[top], f'/{top}/') for top in names)
        with contextlib.suppress(InputError):
            if 2 * len(pair_files(first, second, None)) > max(len(first), len(second)):
                return names
    return None


def _candidates(search: Search) -> tuple[Kinds, Kinds]:
    """The images and the masks, by the user's options or else by the names of their folders."""
    images, masks, others = _sort_by_role(search, search.scan.images)
    images = _chosen(search, images, search.photo_folder) or {'': others}
    masks = _chosen(search, masks, search.mask_folder)
    # Where one folder holds the other, the inner one keeps its files.
    in_images, in_masks = ({f.path for f in chain(*kinds.values())} for kinds in (images, masks))
    if search.photo_folder is not None and in_images < in_masks:
        return images, {k: [f for f in fs if f.path not in in_images] for k, fs in masks.items()}
    return {k: [f for f in fs if f.path not in in_masks] for k, fs in images.items()}, masks


def _chosen(search: Search, kinds: Kinds, folder: str | None) -> Kinds:
    if folder is None:
        return kinds
    # `masks` may stand for `train_masks` and `test_masks`.
    is_kind = folder in kinds and not any(f'/{folder}/' in f'/{f}' for f in search.scan.files)
    return {folder: kinds[folder] if is_kind else files_in(search, folder)}


def find_beside(search: Search) -> Listing | None:
    """Masks lie among their images, and differ by a word, a suffix or the extension."""
    folder = search.photo_folder
    files = _files(search, search.scan.images) if folder is None else files_in(search, folder)
    names = {(file.split, file.place, file.stem) for file in files}
    lossy = {file[1:] for file in files if file.path.lower().endswith(LOSSY)}

    def has_mask_word(file: File) -> bool:
        words = [word for word in words_in(file.stem) if not word.isdigit()]
        return bool(words) and not MASK_WORDS.isdisjoint({words[0], words[-1]})

    def extends_a_name(file: File) -> bool:
        ends = (end for end, letter in enumerate(file.stem) if letter in '_-.')
        return any((file.split, file.place, file.stem[:end]) in names for end in ends)

    tests = [
        lambda file: file.stem.endswith('_mask') and extends_a_name(file),
        has_mask_word,
        lambda file: file[1:] in lossy and not file.path.lower().endswith(LOSSY),
        extends_a_name,
    ]
    if (suffix := search.mask_suffix) is not None:
        tests = [lambda file: file.stem.endswith(suffix)]
    for is_mask in tests:
        masks = list(filter(is_mask, files))
        # An orphan is a mask too, if it is named like them.
        if is_mask is tests[0] and masks and suffix is None:
            stems = {file.stem.removesuffix('_mask') for file in masks}
            masks = [f for f in files if f.stem.endswith('_mask') and f.stem not in stems]
        images = sorted(set(files) - set(masks))
        if masks and (listing := pair_kinds(search, {'': images}, {'': masks})):
            listing.format = 'masks beside their images'
            return add_legends(search, listing)
    return None


def pair_kinds(search: Search, images: Kinds, masks: Kinds) -> Listing | None:
    """None if no image has a mask."""
    pairs: dict[File, File] = {}
    owners: dict[File, File] = {}
    used: list[File] = []
    left_out: list[File] = []
    for kind in sorted(images, key=lambda kind: kind != 'images'):
        found: dict[File, File] = {}
        for files in masks.values():
            try:
                paired = pair_files(images[kind], files, search.mask_suffix)
            except SameName as error:
                if len({os.path.dirname(file.path) for file in error.files}) == 1:
                    raise InputError(str(error)) from None
                raise _ask('masks' if error.files[0] in files else 'images', *error.files) from None
            for image, mask in paired.items():
                if found.setdefault(image, mask) is not mask:
                    raise _ask('masks', found[image], mask)
        rival = next((image for image, mask in found.items() if mask in owners), None)
        if rival and 'images' not in images:
            raise _ask('images', owners[found[rival]], rival)
        if rival or not found:
            left_out += images[kind]
            continue
        others = set(choose_among_rasters(found, [f for f in images[kind] if f not in found]))
        left_out += sorted(others)
        pairs |= found
        owners |= {mask: image for image, mask in found.items()}
        used += [file for file in images[kind] if file not in others]
    if not pairs:
        return None
    search.problems.warn(OUTSIDE, *(file.path for file in left_out))
    spare = [file for file in chain(*masks.values()) if file not in owners]
    _refuse_further_masks(pairs, [*spare, *left_out, *(f for f in used if f not in pairs)])
    orphans = [file.path for file in spare if file.stem.endswith(search.mask_suffix or '')]
    search.problems.warn('{n} mask[ has|s have] no image (left out): {}.', *orphans)
    by_case = len({file.stem for file in used}) == 1 < len(used)
    items = []
    for image in sorted(used, key=lambda file: file.path.split('/')):
        own = pairs.get(image)
        name = image.place if by_case and image.place else f'{image.place}/{image.stem}'.lstrip('/')
        split = image.split or (own.split if own else None)
        items.append(Item(image.path, name, split, own.path if own else None))
    folders = {os.path.dirname(mask.path) for mask in owners}
    place = os.path.commonpath([min(folders), max(folders)]) or '.'
    orphans += [path for path in search.scan.unread() if os.path.dirname(path) in folders]
    return Listing('folders of images and masks', items, mask_place=place, unpaired=orphans)


def _refuse_further_masks(pairs: dict[File, File], unpaired: list[File]) -> None:
    """Such as `x_mask_1` beside `x_mask`, whose object would become background."""
    marked = {mask[1:]: mask for image, mask in pairs.items() if mask.stem != image.stem}
    for file in unpaired:
        stem = re.sub(r'(?<=[a-z])[-_ ]?\d+$', '', file.stem)
        if mask := marked.get((file.split, file.place, stem)):
            raise InputError(
                f'{mask.path} and {file.path} are masks of one image: merge them into the first, '
                'unless they are two versions, of which the data set must hold one.'
            )


def files_in(search: Search, folder: str) -> list[File]:
    """Under a path, or in all folders of that name, such as `1st_manual` in each split's."""
    scan = search.scan
    inside = [file for file in scan.images if f'/{folder}/' in f'/{file}']
    if inside and not (scan.root / folder).is_dir():
        return _files(search, inside, f'/{folder}/')
    if not (paths := scan.images_in(folder)):
        raise InputError(f'{scan.root / folder} holds no images: put them there.')
    return _files(search, paths, '/' + Path(folder, '_').as_posix()[:-1])


def splits_of_folders(paths: Iterable[str]) -> dict[str, str | None]:
    """The split, if any, that the folder of each of `paths` is named after."""
    places = _places({folder: folder.split('/') for folder in map(parent_of, paths)})
    return {folder: split for folder, (split, _) in places.items()}


def _files(search: Search, paths: Iterable[str], without: str = '/') -> list[File]:
    paths = list(paths)
    folders = {folder: f'/{folder}/'.replace(without, '/', 1) for folder in map(parent_of, paths)}
    places = _places({folder: inner.split('/') for folder, inner in folders.items()})
    return [_file(search, path, *places[parent_of(path)]) for path in paths]


def _file(search: Search, path: str, split: str | None, place: str) -> File:
    return File(search.scan.path(path), split, place, name_of(base_name(path)))


def _places(folders: dict[str, list[str]]) -> dict[str, tuple[str | None, str]]:
    """Each folder's split, and what is left of its parts without the words for splits."""
    # `test_tubes` is no split, unless there is also something like `train_tubes`.
    named = {split_named_in('/'.join(parts)) for parts in folders.values()} - {None}
    is_loose = 'train' in named and len(named) > 1
    places = {}
    for folder, parts in folders.items():
        split, rest = None, []
        for part in filter(None, parts):
            others = _without_splits(part)
            is_plain = all(w.isdigit() or w in MASK_WORDS | IMAGE_WORDS for w in others.split())
            if (found := split_named_in(part)) and (is_loose or is_plain):
                split, part = split or found, others
            rest.append(name_of(part))
        places[folder] = split, '/'.join(filter(None, rest))
    return places


def _sort_by_role(search: Search, paths: list[str]) -> tuple[Kinds, Kinds, list[File]]:
    """The images, the masks, and the files in folders whose names say neither."""
    folders = {folder: folder.split('/') for folder in map(parent_of, paths)}
    # Below `images` and `masks`, names are the user's. Above them may be `lung_segmentation`.
    at_top = {'image', 'mask'} <= {role_of(parts[0]) for parts in folders.values()}
    wrappers = {
        tuple(parts[:index])
        for parts in folders.values()
        for index in range(1, len(parts))
        if not at_top and role_of(parts[index]) == role_of(parts[index - 1]) == 'mask'
    }
    kinds: dict[str, tuple[str | None, str]] = {}
    for folder, parts in folders.items():
        named = [
            i
            for i, part in enumerate(parts)
            if role_of(part) and tuple(parts[: i + 1]) not in wrappers
        ]
        kinds[folder] = None, ''
        if named and not (at_top and named[0]):
            index = named[0 if at_top else -1]
            kinds[folder] = role_of(parts[index]), _without_splits(parts[index])
            parts[index] = split_named_in(parts[index]) or ''
    places = _places(folders)
    found: dict[str | None, Kinds] = {'image': {}, 'mask': {}, None: {'': []}}
    for path in paths:
        folder = parent_of(path)
        role, kind = kinds[folder]
        found[role].setdefault(kind, []).append(_file(search, path, *places[folder]))
    return found['image'], found['mask'], found[None]['']


def _without_splits(name: str) -> str:
    return ' '.join(word for word in words_in(name) if word not in SPLIT_WORDS)


def _ask(what: str, first: File, second: File) -> InputError:
    """Names each folder so that the answer holds for all splits."""
    folders = [Path(file.path).parent for file in (first, second)]
    start = len(Path(os.path.commonpath(folders)).parts)
    names = []
    for parts in (folder.parts[start:] or folder.parts[-1:] for folder in folders):
        end = max((index for index, part in enumerate(parts) if role_of(part)), default=0)
        is_of_split = split_named_in(parts[end]) and role_of(parts[end])
        names.append(_without_splits(parts[end]) if is_of_split else '/'.join(parts[: end + 1]))
    option = 'mask_folder' if what == 'masks' else 'photo_folder'
    advice = ' If each shows one class, merge them into one mask.' * (what == 'masks')
    return InputError(
        f'Both {folders[0]} and {folders[1]} could hold the {what}: set {option} to one of '
        f'{names[0]!r}, {names[1]!r}.{advice}'
    )
