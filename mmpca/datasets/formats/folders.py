"""Images and mask files: in folders under their usual names, or side by side."""

import functools
import os
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from ...utils.errors import InputError, first_few
from ..scan import SPLIT_WORDS, base_name, name_of, parent_of, split_named_in, words_in
from .class_tables import add_legends
from .listing import Item, Listing, Search
from .pairing import File, pair_files

MASK_WORDS = {
    'ann', 'anno', 'annot', 'annotation', 'annotations', 'anns', 'groundtruth', 'groundtruths',
    'gt', 'gts', 'label', 'labels', 'lbl', 'manual', 'mask', 'masks', 'seg', 'segmentation',
    'segmentations', 'segs', 'target', 'targets', 'trimaps', 'truth', 'truths',
}  # fmt: skip
PHOTO_WORDS = {
    'frames', 'image', 'images', 'img', 'imgs', 'input', 'inputs', 'original', 'originals',
    'photo', 'photos', 'pictures', 'raw', 'rgb',
}  # fmt: skip
OUTSIDE = '{n} other image[ is|s are] not where the images and masks are (left out): {}.'
LOSSY = ('.jpg', '.jpeg', '.jfif', '.heic')

# The files of each kind of folder. `train_masks` and `val/masks` are both of the kind `masks`.
Kinds = dict[str, list[File]]


def find_in_folders(search: Search) -> Listing | None:
    if search.photo_folder is not None and search.photo_folder == search.mask_folder:
        return find_beside(search)
    scan, (photos, masks) = search.scan, _candidates(search)
    listing = pair_kinds(search, photos, masks)
    if listing and search.photo_folder is None and search.mask_folder is None:
        used = {file.path for files in masks.values() for file in files}
        used |= {item.photo for item in listing.items}
        search.problems.warn(
            OUTSIDE,
            *(path for path in map(scan.path, scan.images) if path not in used),
        )
    return listing and add_legends(search, listing)


def explain_mismatch(search: Search) -> None:
    """Stop if there are folders of both images and masks, whose names do not pair."""
    photo, mask = (next(chain(*kinds.values()), None) for kinds in _candidates(search))
    if photo and mask:
        raise InputError(
            f'No image has a mask: names such as {photo.path} and {mask.path} must be the same, '
            'but for the extension and a constant prefix or suffix.'
        )


def _candidates(search: Search) -> tuple[Kinds, Kinds]:
    """The photos and the masks, by the user's options or else by the names of their folders."""
    photos, masks, others = _sort_by_role(search, search.scan.images)
    if search.mask_folder is not None:
        masks = {search.mask_folder: files_in(search, search.mask_folder)}
    if search.photo_folder is not None:
        photos = {search.photo_folder: files_in(search, search.photo_folder)}
    taken = {file.path for files in masks.values() for file in files}
    photos = photos or {'': others}
    return {
        kind: [f for f in files if f.path not in taken] for kind, files in photos.items()
    }, masks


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
        photos = sorted(set(files) - set(masks))
        # A case's folder may also hold an overlay or a preview.
        single = {place for place, count in Counter(f[1:3] for f in masks).items() if count == 1}
        cases = single & {file[1:3] for file in photos if file.stem.lower() in PHOTO_WORDS}
        extras = {f for f in photos if f[1:3] in cases and f.stem.lower() not in PHOTO_WORDS}
        photos = [file for file in photos if file not in extras]
        if masks and (listing := pair_kinds(search, {'': photos}, {'': masks})):
            search.problems.warn(OUTSIDE, *sorted(file.path for file in extras))
            listing.format = 'masks beside their images'
            return add_legends(search, listing)
    return None


def pair_kinds(search: Search, photos: Kinds, masks: Kinds) -> Listing | None:
    """None if no photo has a mask."""
    pairs: dict[File, File] = {}
    owners: dict[File, File] = {}
    used: list[File] = []
    for kind in sorted(photos, key=lambda kind: kind != 'images'):
        found: dict[File, File] = {}
        for files in masks.values():
            for photo, mask in pair_files(photos[kind], files, search.mask_suffix).items():
                if found.setdefault(photo, mask) is not mask:
                    raise _ask('masks', 'mask_folder', found[photo], mask)
        if rival := next((photo for photo, mask in found.items() if mask in owners), None):
            if 'images' in photos:
                continue
            raise _ask('images', 'photo_folder', owners[found[rival]], rival)
        pairs |= found
        owners |= {mask: photo for photo, mask in found.items()}
        used += photos[kind] if found else []
    if not pairs:
        return None
    orphans = [
        file.path
        for files in masks.values()
        for file in files
        if file not in owners and file.stem.endswith(search.mask_suffix or '')
    ]
    search.problems.warn('{n} mask[ has|s have] no image (left out): {}.', *orphans)
    by_case = len({file.stem for file in used}) == 1 < len(used)
    items = []
    for photo in sorted(used, key=lambda file: file.path.split('/')):
        own = pairs.get(photo)
        name = photo.place if by_case and photo.place else f'{photo.place}/{photo.stem}'.lstrip('/')
        items.append(
            Item(
                photo.path,
                name,
                photo.split or (own.split if own else None),
                own.path if own else None,
            )
        )
    paths = [mask.path for mask in pairs.values()]
    place = os.path.commonpath([os.path.dirname(min(paths)), os.path.dirname(max(paths))])
    return Listing('folders of images and masks', items, mask_place=place or '.')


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
            is_plain = all(w.isdigit() or w in MASK_WORDS | PHOTO_WORDS for w in others.split())
            if (found := split_named_in(part)) and (is_loose or is_plain):
                split, part = split or found, others
            rest.append(name_of(part))
        places[folder] = split, '/'.join(filter(None, rest))
    return places


def _sort_by_role(search: Search, paths: list[str]) -> tuple[Kinds, Kinds, list[File]]:
    """The photos, the masks, and the files in folders whose names say neither."""
    folders = {folder: folder.split('/') for folder in map(parent_of, paths)}
    # Below `images` and `masks`, names are the user's. Above them may be `lung_segmentation`.
    at_top = {'photo', 'mask'} <= {_role(parts[0]) for parts in folders.values()}
    wrappers = {
        tuple(parts[:index])
        for parts in folders.values()
        for index in range(1, len(parts))
        if not at_top and _role(parts[index]) == _role(parts[index - 1]) == 'mask'
    }
    kinds: dict[str, tuple[str | None, str]] = {}
    for folder, parts in folders.items():
        named = [
            i
            for i, part in enumerate(parts)
            if _role(part) and tuple(parts[: i + 1]) not in wrappers
        ]
        kinds[folder] = None, ''
        if named and not (at_top and named[0]):
            index = named[0 if at_top else -1]
            kinds[folder] = _role(parts[index]), _without_splits(parts[index])
            parts[index] = split_named_in(parts[index]) or ''
    places = _places(folders)
    found: dict[str | None, Kinds] = {'photo': {}, 'mask': {}, None: {'': []}}
    for path in paths:
        folder = parent_of(path)
        role, kind = kinds[folder]
        found[role].setdefault(kind, []).append(_file(search, path, *places[folder]))
    return found['photo'], found['mask'], found[None]['']


@functools.lru_cache(maxsize=4096)
def _role(folder_name: str) -> str | None:
    words = words_in(folder_name)
    if not MASK_WORDS.isdisjoint(words) or words == ('figure', 'ground'):
        return 'mask'
    return None if PHOTO_WORDS.isdisjoint(words) and words != ('jpegimages',) else 'photo'


def _without_splits(name: str) -> str:
    return ' '.join(word for word in words_in(name) if word not in SPLIT_WORDS)


def _ask(what: str, option: str, *files: File) -> InputError:
    folders = [Path(file.path).parent for file in files]
    names = [f"'{a}'" for pair in zip(*(f.parts for f in folders), strict=False)
             if pair[0] != pair[1] for a in pair][:2]  # fmt: skip
    return InputError(
        f'Both {folders[0]} and {folders[1]} could hold the {what}: set {option} to one of '
        f'{first_few(names or folders)}.'
    )
