"""Pairing image files with mask files by name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ...utils.errors import InputError

USUAL_SUFFIX = '_mask'
TOKEN = re.compile(r'[A-Z]?[a-z]+|[A-Z]+|\d+|.')
# Affixes are looked for in this many names, and have up to this many tokens.
SAMPLE, MAX_TOKENS = 200, 8


class File(NamedTuple):
    """`place` is its folder, less the parts that say "images", "masks" or a split."""

    path: str
    split: str | None
    place: str
    stem: str


Names = dict[tuple[str, str], File]


def pair_files(
    photos: Sequence[File], masks: Sequence[File], suffix: str | None
) -> dict[File, File]:
    """Each photo's mask: in the same place, or failing that wherever its name is unique."""
    best: dict[File, File] = {}
    for by_split, by_place in ((True, True), (True, False), (False, True), (False, False)):
        if not by_split and all(any(file.split for file in side) for side in (photos, masks)):
            break
        pairs: dict[File, File] = {}
        try:
            photo_groups, mask_groups = (_names(f, by_split, by_place) for f in (photos, masks))
        except InputError:
            if by_split and by_place:
                raise
            continue
        for split, names in photo_groups.items():
            pairs |= _pair(names, mask_groups.get(split, {}), suffix)
        best = max(best, pairs, key=len)
        if best:
            break
    return best


def _names(files: Sequence[File], by_split: bool, by_place: bool) -> dict[str | None, Names]:
    groups: dict[str | None, Names] = {}
    for file in files:
        names = groups.setdefault(file.split if by_split else None, {})
        other = names.setdefault((file.place if by_place else '', file.stem), file)
        if other is not file:
            raise InputError(
                f'{other.path} and {file.path} have the same stem: rename or remove one.'
            )
    return groups


def _pair(photos: Names, masks: Names, suffix: str | None) -> dict[File, File]:
    if suffix is not None:
        masks = _stripped(masks, '', suffix, fold=False)
    pairs = {}
    for (place, stem), photo in photos.items():
        plain, marked = masks.get((place, stem)), masks.get((place, stem + USUAL_SUFFIX))
        if (place, stem + USUAL_SUFFIX) in photos:  # then `x_mask` is that photo's
            marked = None
        if plain and marked and suffix is None:
            raise _two_masks(photo, plain, marked)
        if mask := plain or marked:
            pairs[photo] = mask
    if 2 * len(pairs) > min(len(photos), len(masks)) or not masks:
        return pairs
    return max(pairs, _pair_by_affixes(photos, masks), key=len)


def _pair_by_affixes(photos: Names, masks: Names) -> dict[File, File]:
    """With the constant prefix and suffix, on either side, that pair the most files."""
    share = min(len(photos), len(masks)) / 2
    photo_options, mask_options = (
        {affixes: _stripped(names, *affixes) for affixes in _common_affixes(names, share)}
        for names in (photos, masks)
    )
    best: dict[File, File] = {}
    rival = None
    for (photo_affixes, cores), (mask_affixes, others) in product(
        photo_options.items(), mask_options.items()
    ):
        shared = cores.keys() & others.keys()
        # `a_1` and `a_2` are two images, not an image and its mask.
        are_numbers = all(
            re.fullmatch(r'[\W_]*\d+', ''.join(a)) for a in (photo_affixes, mask_affixes)
        )
        if len(shared) < max(len(best), 1 + are_numbers):
            continue
        pairs = {cores[core]: others[core] for core in shared}
        if len(pairs) > len(best):
            best, rival = pairs, None
        elif clash := [photo for photo in pairs if best.get(photo, pairs[photo]) != pairs[photo]]:
            rival = min(clash), pairs[min(clash)]
    if rival:
        raise _two_masks(rival[0], best[rival[0]], rival[1])
    return best


def _common_affixes(names: Names, least: float) -> Iterator[tuple[str, str]]:
    """The shortest first."""
    stems = [stem for _, stem in names][:: 1 + len(names) // SAMPLE]
    prefixes, suffixes = Counter({'': len(stems)}), Counter({'': len(stems)})
    for tokens in map(TOKEN.findall, stems):
        for count in range(1, min(len(tokens), MAX_TOKENS) + 1):
            prefixes[''.join(tokens[:count])] += 1
            suffixes[''.join(tokens[-count:])] += 1
    least *= len(stems) / len(names)
    common = [
        [text for text, count in side.items() if count > least] for side in (prefixes, suffixes)
    ]
    yield from sorted(product(common[0], common[1]), key=lambda pair: len(pair[0] + pair[1]))


def _stripped(names: Names, prefix: str, suffix: str, fold: bool = True) -> Names:
    cores = {}
    for (place, stem), file in names.items():
        if stem.startswith(prefix) and stem.endswith(suffix) and len(stem) >= len(prefix + suffix):
            core = stem[len(prefix) : len(stem) - len(suffix)]
            if core.strip('_-. ') or (place and not core):
                cores[place, core.casefold() if fold else core] = file
    return cores


def _two_masks(photo: File, first: File, second: File) -> InputError:
    return InputError(
        f'{photo.path} has two masks, {first.path} and {second.path}: remove one, or set '
        'mask_suffix to the ending of the right ones.'
    )
