"""Tables as Markdown and CSV, in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path

from .atomic import atomic_path

Cell = str | float | None


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [_line(header), '|' + '---|' * len(header), *map(_line, rows)]
    return '\n'.join(lines) + '\n'


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    # The byte order mark makes spreadsheets read accents.
    with (
        atomic_path(path) as draft,
        draft.open('w', newline='', encoding='utf-8-sig', errors='replace') as file,
    ):
        csv.writer(file).writerows([header, *(map(_csv_cell, row) for row in rows)])


def _csv_cell(value: Cell) -> str:
    if value is None or isinstance(value, Integral):
        return '' if value is None else str(value)
    if not isinstance(value, str):
        return f'{value:.6g}' if 0 < abs(value) < 0.001 else f'{value:.6f}'
    # A spreadsheet would run such a name as a formula.
    return f"'{value}" if value.lstrip().startswith(('=', '+', '-', '@')) else value


def _line(cells: Sequence[str]) -> str:
    # An underscore inside a word is no markup.
    markup = r'[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])'
    texts = (re.sub(markup, r'\\\g<0>', ' '.join(cell.split())) for cell in cells)
    return f'| {" | ".join(texts)} |'
