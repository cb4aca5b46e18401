"""What `mmpca check` prints about a data set."""

import statistics
import textwrap
from collections.abc import Sequence

from .samples import Data, Sample

MAX_CLASS_ROWS = 20
MAX_ERRORS = 20
WIDTH = 100


def describe(data: Data) -> str:
    facts = {
        'Folder': data.root,
        'Format': f'{data.format}; {data.coding}',
        'Images': f'{data.photo_coding}; {_sizes(data.samples)}',
        'Splits': f'{data.counts()}, by {data.split_rule}',
    }
    lines = [_wrapped(f'{name:8}', str(text)) for name, text in facts.items()]
    return '\n'.join(
        [*lines, '', *_class_table(data), '', list_problems(data.errors, data.problems)]
    )


def list_problems(errors: Sequence[str], warnings: Sequence[str]) -> str:
    lines = [_wrapped('Error   ', line) for line in errors]
    if len(errors) > MAX_ERRORS:
        lines[MAX_ERRORS:] = [f'Error   and {len(errors) - MAX_ERRORS} more']
    lines += [_wrapped('Warning ', line) for line in warnings]
    return '\n'.join(lines) or 'No problems found.'


def _wrapped(label: str, text: str) -> str:
    return label + f'\n{" " * len(label)}'.join(
        textwrap.wrap(text, WIDTH - len(label), break_long_words=False, break_on_hyphens=False)
    )


def _sizes(samples: Sequence[Sample]) -> str:
    sizes = sorted((sample.size for sample in samples), key=lambda size: (size[0] * size[1], size))
    small, usual, large = (f'{w}×{h}' for h, w in (sizes[0], sizes[len(sizes) // 2], sizes[-1]))
    text = f'all {usual}' if small == large else f'from {small} to {large}, median {usual}'
    stacks = {sample.image_file for sample in samples if sample.page is not None}
    return text + (f'; the slices of {len(stacks)} stacks' if stacks else '')


def _class_table(data: Data) -> list[str]:
    """Each class's share of a split's pixels, and of its images."""
    splits = [(name, samples) for name, samples in data.splits() if samples]
    columns = [list(zip(*(s.class_pixels for s in samples), strict=True)) for _, samples in splits]
    totals = [sum(map(sum, column)) or 1 for column in columns]
    by_area = sorted(range(len(data.classes)), key=lambda n: -sum(sum(c[n]) for c in columns))
    shown = sorted(by_area[:MAX_CLASS_ROWS] if len(by_area) > MAX_CLASS_ROWS + 1 else by_area)
    width = max(len('Class'), *(len(data.classes[label]) for label in shown))
    lines = [
        f'{"Class":{width + 4}}' + ''.join(f'{n + " pixels":>15}{"images":>8}' for n, _ in splits)
    ]
    for label in shown:
        cells = (
            f'{_share(sum(column[label]) / total):>15}'
            f'{_share(statistics.fmean(map(bool, column[label]))):>8}'
            for column, total in zip(columns, totals, strict=True)
        )
        lines.append(f'{label:3} {data.classes[label]:{width}}' + ''.join(cells))
    if hidden := len(data.classes) - len(shown):
        lines.append(f'    and {hidden} classes with fewer pixels')
    return lines


def _share(share: float) -> str:
    return '-' if not share else '<0.1%' if share < 0.001 else f'{share:.1%}'
