"""Pairing image files with mask files by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ...utils.errors import InputError
from ..scan import IMAGE_WORDS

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


class SameName(InputError):
    """Files in two folders would pair equally well."""

    def __init__(self, first: File, second: File) -> None:
        self.files = first, second
        super().__init__(f'{first.path} and {second.path} have the same stem: rename one.')


def pair_files(
    images: Sequence[File], masks: Sequence[File], suffix: str | None
) -> dict[File, File]:
    """Each image's mask: in the same place, or failing that wherever its name is unique."""
    question = None
    for by_split, by_place in ((True, True), (True, False), (False, True), (False, False)):
        if not by_split and all(any(file.split for file in side) for side in (images, masks)):
            break
        twins: list[tuple[File, File]] = []
        image_groups, mask_groups = (_names(f, by_split, by_place, twins) for f in (images, masks))
        pairs: dict[File, File] = {}
        for split, names in image_groups.items():
            pairs |= _pair(names, mask_groups.get(split, {}), suffix)
        if pairs and not twins:
            return pairs
        if pairs:
            question = question or SameName(*twins[0])
    if question:
        raise question
    return {}


def _names(
    files: Sequence[File], by_split: bool, by_place: bool, twins: list[tuple[File, File]]
) -> dict[str | None, Names]:
    groups: dict[str | None, Names] = {}
    for file in files:
        names = groups.setdefault(file.split if by_split else None, {})
        other = names.setdefault((file.place if by_place else '', file.stem), file)
        if other is not file:
            twins.append((other, file))
    return groups


def _pair(images: Names, masks: Names, suffix: str | None) -> dict[File, File]:
    if suffix is not None:
        masks = _stripped(masks, '', suffix, fold=False)
    pairs = {}
    for (place, stem), image in images.items():
        plain, marked = masks.get((place, stem)), masks.get((place, stem + USUAL_SUFFIX))
        if (place, stem + USUAL_SUFFIX) in images:  # then `x_mask` is that image's
            marked = None
        if plain and marked and suffix is None:
            raise _two_masks(image, plain, marked)
        if mask := plain or marked:
            pairs[image] = mask
    if 2 * len(pairs) > min(len(images), len(masks)) or not masks:
        return pairs
    return max(pairs, _pair_by_affixes(images, masks), _pair_by_words(images, masks), key=len)


def _pair_by_words(images: Names, masks: Names) -> dict[File, File]:
    """Less the words, anywhere in a name, that all of one side has and none of the other."""
    words = [{key: TOKEN.findall(key[1]) for key in names} for names in (images, masks)]
    cores: list[dict[tuple[str, ...], File]] = []
    for names, own, other in zip((images, masks), words, words[::-1], strict=True):
        common = set.intersection(*map(set, own.values())).difference(*other.values())
        kept = (
            [word for word in found if word.isdigit() or (word.isalpha() and word not in common)]
            for found in own.values()
        )
        cores.append({(key[0], *core): names[key] for key, core in zip(own, kept, strict=True)})
    shared = cores[0].keys() & cores[1].keys()
    is_clear = len(shared) > 1 and [*map(len, cores)] == [len(images), len(masks)]
    return {cores[0][core]: cores[1][core] for core in shared} if is_clear else {}


def _pair_by_affixes(images: Names, masks: Names) -> dict[File, File]:
    """With the constant prefix and suffix, on either side, that pair the most files."""
    share = min(len(images), len(masks)) / 2
    image_options, mask_options = (
        {affixes: _stripped(names, *affixes) for affixes in _common_affixes(names, share)}
        for names in (images, masks)
    )
    best: dict[File, File] = {}
    rival = None
    for (image_affixes, cores), (mask_affixes, others) in product(
        image_options.items(), mask_options.items()
    ):
        shared = cores.keys() & others.keys()
        # `a_1` and `a_2` are two images, not an image and its mask.
        are_numbers = all(
            re.fullmatch(r'[\W_]*\d+', ''.join(a)) for a in (image_affixes, mask_affixes)
        )
        if len(shared) < max(len(best), 1 + are_numbers):
            continue
        pairs = {cores[core]: others[core] for core in shared}
        if len(pairs) > len(best):
            best, rival = pairs, None
        elif clash := [image for image in pairs if best.get(image, pairs[image]) != pairs[image]]:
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


def _two_masks(image: File, first: File, second: File) -> InputError:
    return InputError(
        f'{image.path} has two masks, {first.path} and {second.path}: set mask_suffix to the '
        'ending of the right ones. If each shows one class, merge them into one mask.'
    )


def choose_among_rasters(pairs: dict[File, File], unpaired: Sequence[File]) -> list[File]:
    """Pair a mask that fits `x_rgb` and `x_dem` with the one named as an image, or else ask.

    Returns the others.
    """
    counts = Counter(word for image in pairs for _, word in _without_a_word(image.stem))
    constant = {word for word, count in counts.items() if count > max(1, len(pairs) / 2)}
    spare = defaultdict(list)
    for file in unpaired:
        for core, word in _without_a_word(file.stem):
            spare[file.split, file.place, core].append((word, file))
    left_out, questions = [], []
    for image, mask in list(pairs.items()) if spare else ():
        marks = dict(_without_a_word(mask.stem))
        for core, word in ((image.stem, ''), *_without_a_word(image.stem)):
            # The word must say the image's kind: the `cat` of `cat_1` is in the mask's name too.
            is_shared = core == mask.stem or marks.get(core, word) != word
            if (
                is_shared
                and (not word or word in constant)
                and (rivals := spare.get((image.split, image.place, core)))
            ):
                files = [(word, image), *rivals]
                named = [file for word, file in files if word.lower() in ('', *IMAGE_WORDS)]
                if len(named) == 1:
                    pairs[named[0]] = pairs.pop(image)
                    left_out += [file for _, file in files if file is not named[0]]
                else:
                    questions.append((mask, image, rivals[0][1]))
                break
    if 2 * len(questions) > len(pairs):
        mask, first, second = questions[0]
        raise InputError(
            f'{mask.path} fits two images, {first.path} and {second.path}: keep one kind in the '
            'data set, or save them as the channels of one TIFF.'
        )
    return left_out


def _without_a_word(stem: str) -> list[tuple[str, str]]:
    """The stem less its last word, and less its first, each with that word."""
    parts = re.split('([-_. ])', stem)
    return [(''.join(parts[:-2]), parts[-1]), (''.join(parts[2:]), parts[0])][: len(parts)]
