"""Dividing images into training, validation and test, with no image's copy on another side."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..utils.errors import InputError, first_few
from .formats.listing import Item, Listing, Search
from .scan import SPLIT_WORDS, FileIndex, base_name, name_of, parent_of, read_lines, words_in

TEST_PERCENT = 20
HASH_RULE = 'a hash of each name, which holds out about a fifth and keeps copies together'
LIST_WORDS = {'files', 'ids', 'images', 'list', 'set', 'split'}
LEAK = (
    'Your split leaks: {n} image[ has|s have] a duplicate or an augmented copy in another split, '
    'so scores will be too high: {}. Keep the copies of an image in one split.'
)
# Roboflow names each augmented copy NAME.rf.HASH.
AUGMENTED = re.compile(r'(.+?)\.rf\.[0-9a-zA-Z]+')


def apply_lists(search: Search, listing: Listing) -> bool:
    """Split by `train.txt`, `val.txt` and `test.txt`. Returns whether there are any."""
    paths = list_files(search, listing)
    if not paths:
        return False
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
        is_spare = rest == 'test' and not (item.mask or item.draw or listing.mask_place)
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
    texts = search.scan.with_suffix('.txt')
    for folder in listing.list_folders:
        paths: dict[str, str] = {}
        for file in sorted((f for f in texts if parent_of(f).lower() == folder), key=len):
            words = [word for word in words_in(base_name(file)[:-4]) if word not in LIST_WORDS]
            if len(words) == 1 and words[0] in SPLIT_WORDS:
                paths.setdefault(SPLIT_WORDS[words[0]], search.scan.path(file))
        if paths:
            return {split: paths[split] for split in ('train', 'val', 'test') if split in paths}
    return {}


def _read_list(path: str, items: Sequence[Item]) -> set[int]:
    """A line is an image's name or path, with or without its extension, and perhaps its mask's."""
    places = {item.photo: number for number, item in enumerate(items)}
    named = defaultdict(list)
    for item in items:
        named[item.name].append(item.photo)
    index, found = None, set()
    for line in read_lines(path):
        for written in (line, line.strip('"'), re.split(r'[\s,;]', line)[0].strip('"')):
            photos = named.get(written) or named.get(name_of(written)) or []
            if len(photos) != 1:
                index = index or FileIndex(places)
                photos = index.find(written, base_name(path))
            if photos:
                break
        if len(photos) != 1:
            state = f'it fits {first_few(photos, 2)}' if photos else 'there is no such image'
            raise InputError(
                f"{path} lists {line!r}, but {state}: give one image's name or path on each line, "
                'in UTF-8.'
            )
        found.add(places[photos[0]])
    return found


def copy_keys(name: str, digest: str) -> tuple[str, ...]:
    """Images that share one of these are copies of each other."""
    source = '.rf.' in name and AUGMENTED.match(base_name(name))
    return (digest, f'/{source[1]}') if source else (digest,)


def group_items(items: Sequence[Item], digests: Sequence[str]) -> list[str]:
    """For each item, the path of the first of those that are copies of one image."""
    leaders = list(range(len(items)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    seen: dict[str, int] = {}
    # The shortest name leads, so that adding `x - Copy` does not move `x`.
    ranks = [(len(item.name), item.name, index) for index, item in enumerate(items)]
    for index, (item, digest) in enumerate(zip(items, digests, strict=True)):
        for key in copy_keys(item.name, digest):
            if (other := seen.setdefault(key, index)) != index:
                first, second = sorted((leader(index), leader(other)), key=ranks.__getitem__)
                leaders[second] = first
    return [items[leader(index)].photo for index in range(len(items))]


def finish_splits(
    search: Search, listing: Listing, items: Sequence[Item], groups: Sequence[str], listed: bool
) -> None:
    """Give every item a split, and report the copies that the user's own splits divide."""
    given = {item.split for item in items}
    if not listed and not given & {'val', 'test'}:
        _hold_out(items, groups)
        listing.split_rule = HASH_RULE
    elif 'test' not in given:
        listing.split_rule += '; with no test split, the validation images are the test split'
        for item in items:
            item.split = 'test' if item.split == 'val' else item.split
    sides: dict[str, dict[str | None, str]] = defaultdict(dict)
    for item, group in zip(items, groups, strict=True):
        sides[group].setdefault(item.split, item.photo)
    search.problems.warn(
        LEAK,
        *(
            ' = '.join(f'{photo} ({split})' for split, photo in photos.items())
            for photos in sides.values()
            if len(photos) > 1
        ),
    )


def _hold_out(items: Sequence[Item], groups: Sequence[str]) -> None:
    names = {item.photo: item.name for item in items}
    # Images in a folder named train stay there, unless all are.
    fixed = {group for item, group in zip(items, groups, strict=True) if item.split}
    free = {group: names[group] for group in groups if group not in fixed}
    free = free or {group: names[group] for group in groups}
    held_out = set()
    if len(set(groups)) > 1:
        for key in (base_name, str):  # every case's image may have the same stem
            held_out = {group for group, name in free.items() if _percent(key(name)) < TEST_PERCENT}
            if 0 < len(held_out) < len(set(groups)):
                break
        else:
            ranked = sorted(free, key=lambda group: (_percent(free[group]), group))
            held_out = set(ranked[: max(1, round(len(ranked) * TEST_PERCENT / 100))])
    for item, group in zip(items, groups, strict=True):
        item.split = 'test' if group in held_out else 'train'


def _percent(name: str) -> int:
    digest = hashlib.sha256(name.encode(errors='surrogateescape')).digest()
    return int.from_bytes(digest[:8], 'big') % 100


def tuning_groups(groups: Iterable[str], step: float) -> set[str]:
    """Whole groups that hold about every `step`-th sample, starting with the first."""
    chosen, seen, count = set(), set(), 0
    for index, group in enumerate(groups):
        if group not in seen and count * step <= index:
            chosen.add(group)
        seen.add(group)
        count += group in chosen
    return chosen if chosen != seen else set()
