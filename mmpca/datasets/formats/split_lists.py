"""The user's own split: lists of images, or a question where there may be one of another kind."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product, zip_longest

from ...utils.errors import InputError, first_few
from ..scan import (
    SPLIT_WORDS,
    FileIndex,
    base_name,
    name_of,
    parent_of,
    read_bytes,
    read_lines,
    role_of,
    split_named_in,
    words_in,
)
from .listing import Item, Listing, Search, only_one

LIST_WORDS = {'files', 'ids', 'images', 'list', 'set', 'split'}
HEADER = re.compile(r'((image|img|file)s?[_ ]?)?(id|name|path)?s?', re.IGNORECASE)
SPLIT_LIKE = re.compile(
    r'(train|test|valid|eval|hold|held|split|learn|unseen|entrain|entrena|prueba|trein).*'
    r'|(fold|part|set|subset)s?|val|dev|public|private|.*(训练|测试|验证).*'
)
# A split has up to this many parts.
MAX_PARTS = 3


def apply_own_split(search: Search, listing: Listing) -> bool:
    """Give the items the splits of the lists or of `test_split`. Returns whether there are any."""
    if search.test_split != ('auto',):
        return _apply_answer(search, listing)
    if not (paths := list_files(search, listing)):
        return False
    folders = set(map(parent_of, paths.values()))
    search.problems.warn(
        f'The split is that of {first_few(list(paths.values()))}, and not of {{}}.',
        *(path for _, path in _all_lists(search, listing) if parent_of(path) not in folders),
    )
    lists = {split: _read_list(path, listing.items) for split, path in paths.items()}
    held_out = 'test' if 'test' in lists else 'val'
    if shared := sorted(lists.get('train', set()) & lists.get(held_out, set())):
        raise InputError(
            f'{paths["train"]} and {paths[held_out]} both list '
            f'{first_few([listing.items[index].name for index in shared])}: keep each image in one '
            'of them, or the test score is too high.'
        )
    rest = 'train' if 'train' not in lists else 'test' if len(lists) == 1 else None
    for index, item in enumerate(listing.items):
        listed = [split for split in ('train', 'test', 'val') if index in lists.get(split, ())]
        # What no list names keeps the split of its folder, unless that split has a list.
        own = item.split if item.split not in lists else None
        # Where images may lack annotations, such an image is no test image unless it is listed.
        is_spare = rest == 'test' and not (item.is_annotated or listing.mask_place)
        item.split = listed[0] if listed else own or (None if is_spare else rest)
        if len(listed) > 1:
            search.problems.warn(
                f'{{n}} image[ is|s are] in {paths["val"]} and {paths[listed[0]]}, so not used '
                'for validation: {}.',
                item.name,
            )
    listing.split_rule = ' and '.join(base_name(path) for path in paths.values())
    if rest and len(set().union(*lists.values())) < len(listing.items):
        listing.split_rule += f'; the other images are for {rest}ing'
    return True


def list_files(search: Search, listing: Listing) -> dict[str, str]:
    """Each split's, in the first folder that has any."""
    lists, found = list(_all_lists(search, listing)), defaultdict(list)
    for split, path in lists:
        if parent_of(path) == parent_of(lists[0][1]):
            found[split].append(path)
    splits = (split for split in ('train', 'val', 'test') if split in found)
    return {split: only_one(found[split], f'the {split} images') for split in splits}


def _all_lists(search: Search, listing: Listing) -> Iterator[tuple[str, str]]:
    for folder, file in product(listing.list_folders, search.scan.with_suffix('.txt')):
        if parent_of(file).lower() == folder:
            words = [word for word in words_in(base_name(file)[:-4]) if word not in LIST_WORDS]
            if len(words) == 1 and words[0] in SPLIT_WORDS:
                yield SPLIT_WORDS[words[0]], search.scan.path(file)


def _read_list(path: str, items: Sequence[Item]) -> set[int]:
    """A line is an image's name or path, with or without its extension, and perhaps its mask's."""
    places = {item.photo: number for number, item in enumerate(items)}
    named = defaultdict(list)
    for item in items:
        named[item.name].append(item.photo)
    index, found = None, set()
    for line in read_lines(path):
        first_cell = re.split(r'[\s,;]', line)[0].strip('"')
        for written in (line, line.strip('"'), first_cell):
            images = named.get(written) or named.get(name_of(written)) or []
            if len(images) != 1:
                index = index or FileIndex(places)
                images = index.find(written, base_name(path))
            if images:
                break
        if len(images) == 1:
            found.add(places[images[0]])
        elif images or not (line[0] == '#' or (not found and HEADER.fullmatch(first_cell))):
            state = f'it fits {first_few(images, 2)}' if images else 'there is no such image'
            raise InputError(
                f"{path} lists {line!r}, but {state}: give one image's name or path on each line."
            )
    return found


def ask_about_other_splits(search: Search, items: Sequence[Item]) -> None:
    """Stop before the hash divides images that the user may have divided already."""
    if search.test_split != ('auto',) or search.ann_file:
        return
    for kind, labels in _divisions(search, items):
        parts = sorted(set(labels))
        if len(parts) > 1 and _may_be_split(kind, parts, len(items)):
            raise InputError(
                f'The {kind} {first_few([repr(part) for part in parts])} in {search.scan.root} may '
                "be a split: set test_split to the one to test on, or to 'hash' if they are none."
            )
    stems = {base_name(item.name) for item in items}
    sources = {source for item in items for source in item.sources}
    for file in search.scan.with_suffix('.txt', '.lst', '.csv', '.tsv', '.json'):
        path, words = search.scan.path(file), words_in(base_name(file))
        is_named = split_named_in(file) in ('val', 'test') or {'split', 'splits', 'fold'} & {*words}
        is_own = base_name(file).rpartition('.')[0] in stems
        is_alike = any(map(SPLIT_LIKE.fullmatch, words)) and not is_own
        if path in sources or not (is_named or is_alike or file.endswith('sv')):
            continue
        cells = set(re.split(r'\s*[\t\n\r",;/\\]\s*', read_bytes(path).decode(errors='replace')))
        is_table = len({SPLIT_WORDS.get(cell.lower()) for cell in cells} - {None}) > 1
        names = {name_of(word) for cell in cells for word in (cell, *cell.split())}
        if (is_named or is_table or (is_alike and stems - names)) and stems & names:
            raise InputError(
                f'{path} may give a split, in a form that is not read: list the test images in '
                f"{search.scan.path('test.txt')}, or set test_split to 'hash' to disregard it."
            )


def _divisions(search: Search, items: Sequence[Item]) -> Iterator[tuple[str, list[str]]]:
    """Ways to divide the items, with each one's part: its annotation file, a folder, or a word."""
    relative = search.scan.relative
    files = [relative(item.sources[-1]) for item in items if item.sources]
    if len(files) == len(items) >= 2 * len(set(files)):
        yield 'annotation files', files
    folders = [relative(item.photo).split('/')[:-1] for item in items]
    is_outermost = all(role_of(''.join(parts[-1:])) == 'image' for parts in folders)
    for names in zip_longest(*folders, fillvalue='.'):
        is_outermost &= all(role_of(name) != 'image' for name in names)
        yield 'data sets' if is_outermost else 'folders', list(names)
    yield 'names that start with', [(*words_in(base_name(i.photo)), '')[0] for i in items]


def _may_be_split(kind: str, parts: Sequence[str], count: int) -> bool:
    if kind == 'names that start with':
        return len({SPLIT_WORDS.get(part) for part in parts if len(part) > 2} - {None}) > 1
    if any(SPLIT_LIKE.fullmatch(word) for part in parts for word in words_in(part)):
        return True
    # Folders with numbers are cases or videos, and those with nothing but images are classes.
    is_whole = kind == 'data sets' and not re.search(r'\d', ''.join(parts))
    return (is_whole or kind == 'annotation files') and len(parts) <= min(MAX_PARTS, count / 2)


def _apply_answer(search: Search, listing: Listing) -> bool:
    for item in listing.items:
        item.split = None
    if search.test_split == ('hash',):
        return False
    items = [item for item in listing.items if item.is_annotated]
    for _, labels in _divisions(search, items):
        if set(search.test_split) < set(labels):
            for item in listing.items:
                item.split = 'train'
            for item, label in zip(items, labels, strict=True):
                item.split = 'test' if label in search.test_split else 'train'
            listing.split_rule = f'test_split, which holds out {first_few(search.test_split)}'
            return True
    raise InputError(
        f'test_split names {first_few(search.test_split)}, which is no folder or annotation file '
        f'that holds a part of the images in {search.scan.root}: correct it.'
    )
