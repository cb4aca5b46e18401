"""The project's progress bar."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar('Item')


@dataclass
class progress(Generic[Item]):
    """Yields `items` while a bar on standard error counts them."""

    items: Iterable[Item]
    description: str
    total: int

    def __iter__(self) -> Iterator[Item]:
        yield from track(self.items, self.description, self.total, console=Console(stderr=True))

    def __length_hint__(self) -> int:
        return self.total
