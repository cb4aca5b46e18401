"""Naming one output for each input, so that none replaces another."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem; where stems clash, its whole name (`a.jpg`), and if need be a number."""
    stem_counts = Counter(_folded(path.stem) for path in paths)
    taken = {stem for stem, count in stem_counts.items() if count == 1}
    stems = []
    for path in paths:
        stem = path.stem
        if stem_counts[_folded(stem)] > 1:
            stem, number = path.name, 1
            while _folded(stem) in taken:
                number += 1
                stem = f'{path.name}-{number}'
            taken.add(_folded(stem))
        stems.append(stem)
    return stems


def _folded(name: str) -> str:
    """macOS and Windows take names that differ only in case or accent encoding for one file."""
    return unicodedata.normalize('NFC', name).casefold()
