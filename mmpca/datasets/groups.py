"""Which images belong together, and so must be on one side of a split."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from .fingerprints import DIGEST_LENGTH, alike_pairs
from .scan import base_name

# Roboflow names each augmented copy NAME.rf.HASH.
AUGMENTED = re.compile(r'(.+?)\.rf\.[0-9a-zA-Z]+')
NUMBERED = re.compile(r'(.*?)(\d{1,18})(\D*)')
PART_OF = re.compile(r'(?<![a-z])(aug|crop|frame|patch|slice|tile|view)s?[-_ ]?\d', re.IGNORECASE)
WORD = re.compile(r'\d{4}[-_]\d\d[-_]\d\d(?!\d)|[^-_ /()]+')
# A year, a magnification or a class's number does not say where an image comes from.
NO_IDENTIFIER = re.compile(r'\D*|(19|20)\d\d|\d+x|(class|label)\d+|\d+\.\D+', re.IGNORECASE)
# A start of names that is commoner than this names the data set, and not one source in it.
MAX_SOURCE_SHARE, MAX_DECLARED_SHARE = 0.5, 0.9


class Group(NamedTuple):
    """`copies` is the same for images that look nearly alike, and `name` for those of a source."""

    name: str
    copies: str


def group_images(names: Sequence[str], fingerprints: Sequence[str]) -> list[Group]:
    """Each image's group. An image that has nothing to do with the others keeps its own name."""
    originals = [m[1] if (m := AUGMENTED.match(base_name(name))) else None for name in names]
    links = [*alike_pairs(fingerprints, _consecutive(names)), *_equal_pairs(originals)]
    digests = [each[:DIGEST_LENGTH] for each in fingerprints]
    sources = _sources([name.partition('.rf.')[0] for name in names])
    # A source's name holds whichever of its images come and go.
    distinct = {(s, o or d) for s, o, d in zip(sources, originals, digests, strict=True)}
    members = Counter(source for source, _ in distinct)
    labels = [s if members[s] > 1 else name for s, name in zip(sources, names, strict=True)]
    groups = _least_of_linked(labels, [*links, *_equal_pairs(sources)])
    return list(map(Group, groups, _least_of_linked(digests, links)))


def _consecutive(names: Sequence[str]) -> list[tuple[int, int]]:
    """Neighbours among the names that differ only in their last number."""
    matches = enumerate(NUMBERED.fullmatch(name.partition('.rf.')[0]) for name in names)
    order = sorted(((m[1], m[3]), int(m[2]), index) for index, m in matches if m)
    return [(one[2], next_one[2]) for one, next_one in pairwise(order) if one[0] == next_one[0]]


def _sources(names: Sequence[str]) -> list[str]:
    """`car7` for `car7_01` and `beach` for `beach_frame12`, but `horse001` for itself."""
    starts = [_starts(name) for name in names]
    counts = Counter(start for found in starts for start in found)
    return [
        next((start for start, share in found.items() if counts[start] < share * len(names)), name)
        for name, found in zip(names, starts, strict=True)
    ]


def _starts(name: str) -> dict[str, float]:
    """The starts of `name` that may be a source, shortest first, with the share each may have."""
    words = (word for word in WORD.finditer(name) if not NO_IDENTIFIER.fullmatch(word[0]))
    starts = {name[: word.end()]: MAX_SOURCE_SHARE for word in words}
    if (part := PART_OF.search(name)) and (whole := name[: part.start()].rstrip('-_ ./')):
        starts[whole] = MAX_DECLARED_SHARE
    return dict(sorted(starts.items()))


def _equal_pairs(keys: Sequence[str | None]) -> Iterator[tuple[int, int]]:
    first: dict[str, int] = {}
    return ((first.setdefault(key, index), index) for index, key in enumerate(keys) if key)


def _least_of_linked(labels: Sequence[str], links: Iterable[tuple[int, int]]) -> list[str]:
    """The shortest label leads, so that adding `x - Copy` does not move `x`."""
    leaders = list(range(len(labels)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for link in links:
        first, second = sorted(map(leader, link), key=lambda i: (len(labels[i]), labels[i]))
        leaders[second] = first
    return [labels[leader(index)] for index in range(len(labels))]
