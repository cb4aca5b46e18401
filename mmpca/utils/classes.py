"""Class names, and whether class 0 is a background."""

from collections.abc import Sequence

BACKGROUND = 'background'


def default_names(count: int) -> list[str]:
    return [BACKGROUND, 'foreground'] if count == 2 else [f'class_{n}' for n in range(count)]


def is_background(name: str) -> bool:
    return name.strip('_').lower() == BACKGROUND


def has_background(names: Sequence[str]) -> bool:
    """Whether class 0 is a background: it is unless, among three or more, it has another name."""
    return len(names) <= 2 or is_background(names[0]) or names[0] == 'class_0'


def foreground_labels(names: Sequence[str]) -> range:
    return range(has_background(names), len(names))
