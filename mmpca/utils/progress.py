"""The project's progress bar."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from tqdm import tqdm

Item = TypeVar('Item')
LAYOUT = '{desc} |{bar:30}| {n_fmt}/{total_fmt}, {remaining} left{postfix}'


class Bar(tqdm):
    monitor_interval = 0  # that thread would make it unsafe to fork a data loader's workers


def progress_bar(description: str, total: int, done: int = 0) -> Bar:
    """A bar on standard error. It is drawn only in a terminal or a notebook, and then removed."""
    return Bar(
        desc=description,
        total=total,
        initial=done,
        leave=False,
        mininterval=0.5,
        miniters=1,
        bar_format=LAYOUT,
        disable=not (sys.stderr.isatty() or 'ipykernel' in sys.modules),
    )


@dataclass
class progress(Generic[Item]):
    """Yields `items` while a bar counts them."""

    items: Iterable[Item]
    description: str
    total: int

    def __iter__(self) -> Iterator[Item]:
        with progress_bar(self.description, self.total) as bar:
            for item in self.items:
                yield item
                bar.update()

    def __length_hint__(self) -> int:
        return self.total
