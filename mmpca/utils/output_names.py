"""Naming one output for each input, so that none replaces another."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems clash, what tells the files apart is added.

    That is their folders (`day1__a`), or within a folder their extensions (`a.jpg`).
    """
    namesakes = defaultdict(list)
    for index, path in enumerate(paths):
        namesakes[_folded(path.stem)].append(index)
    taken = {stem for stem, indices in namesakes.items() if len(indices) == 1}
    stems = [path.stem for path in paths]
    for indices in (each for each in namesakes.values() if len(each) > 1):
        for index, wanted in zip(indices, _telling([paths[n] for n in indices]), strict=True):
            stem, number = wanted, 1
            while _folded(stem) in taken:
                number += 1
                stem = f'{wanted}-{number}'
            taken.add(_folded(stem))
            stems[index] = stem
    return stems


def paths_below_common_folder(paths: Sequence[Path]) -> list[tuple[str, ...]]:
    """The parts of each path that follow the deepest folder that holds them all."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    levels = zip(*(each[:-1] for each in parts), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [each[shared:] for each in parts]


def _telling(paths: Sequence[Path]) -> list[str]:
    # A Windows drive is a part too.
    names = [
        '__'.join(part.strip(':\\/') for part in each) for each in paths_below_common_folder(paths)
    ]
    stems = [os.path.splitext(name)[0] for name in names]
    counts = Counter(map(_folded, stems))
    return [
        stem if counts[_folded(stem)] == 1 else name
        for stem, name in zip(stems, names, strict=True)
    ]


def _folded(name: str) -> str:
    """macOS and Windows take names that differ only in case or accent encoding for one file."""
    return unicodedata.normalize('NFC', name).casefold()
