"""The files beside masks that name their values: tables in JSON, CSV or text, and plain lists."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Sequence

from ...utils.classes import BACKGROUND, is_background
from ...utils.errors import InputError
from ..masks.drawing import IGNORE_NAME
from ..masks.legend import Legend, LegendEntry, voc_colour
from ..scan import base_name, read_lines
from .listing import (
    JsonObject,
    Listing,
    Search,
    class_name,
    colour_of,
    mentions,
    only_one,
    parsing,
    read_json,
)

ROBOFLOW_TABLE = '_classes.csv'
# Tools write these, so one that cannot be read is an error. Other names may hold anything.
KNOWN_FILES = {
    ROBOFLOW_TABLE, 'class_dict.csv', 'class_names.txt', 'dataset_meta.json', 'label_names.txt',
    'labelmap.txt',
}  # fmt: skip
TABLE_NAME = re.compile(
    r'([-_ 2]|categor(y|ies)|class(es)?|codes|colou?rs?|dict|ids?|index|labels?|legend|list|machine'
    r'|map(ping)?|masks?|names?|obj|palette|rgb|seg|to)+\.(csv|json|tsv|txt)|dataset(_meta)?\.json'
)
ABOUT_CLASSES = re.compile('categor|class|codes|colou?r|dataset|label|legend|palette')
NUMBER = re.compile(r'\d{1,9}(\.0*)?')
NUMBER_KEYS = ('value', 'index', 'id', 'label', 'code', 'number')
NUMBER_TITLE = re.compile('class|code|id|index|label|num|val')
COLOUR_KEY = re.compile('colou?r|rgb', re.IGNORECASE)
CHANNEL_NAMES = ('r', 'g', 'b', 'red', 'green', 'blue')
LABEL_MAP_LINE = re.compile(r'(.+?)\s*:\s*(?:(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(?::.*)?|:+)')

Row = tuple[str, int | None, object]  # a name, its number and its colour


def add_legends(search: Search, listing: Listing) -> Listing:
    """Give each mask the table in its own folder, or in the nearest one above it."""
    # The tables are of classes, and say nothing of instance ids.
    if 'SegmentationObject' in (search.mask_folder or ''):
        return listing
    tables: dict[str, list[Legend]] = defaultdict(list)
    lists: list[str] = []
    for file in search.scan.with_suffix('.csv', '.json', '.tsv', '.txt'):
        path, name = search.scan.path(file), base_name(file).lower()
        if not (TABLE_NAME.fullmatch(name) and ABOUT_CLASSES.search(name)):
            continue
        try:
            with parsing(path, 'as a list of classes'):
                rows = _rows(path, name)
                if any(row[1:] != (None, None) for row in rows):
                    legend = _legend(path, rows)
                    tables[os.path.dirname(path)].append(legend)
                else:
                    listing.classes = [class_name(row[0]) for row in rows]
                    lists.append(path)
        except InputError:
            is_nnunet = name == 'dataset.json' and mentions(path, 'labels', 'background')
            if is_nnunet or name in KNOWN_FILES:
                raise
            search.problems.warn('{} is not read, as it is no valid table of classes.', path)
        if name == ROBOFLOW_TABLE:
            listing.format = "Roboflow's masks"
    if lists and not tables:
        listing.class_list = only_one(lists, 'the classes')
    everywhere = [legend for legends in tables.values() for legend in legends]
    for item in (item for item in listing.items if item.mask and tables):
        folder = os.path.dirname(item.mask or '')
        while folder not in tables and folder != (above := os.path.dirname(folder)):
            folder = above
        item.legend = _agreed(tables.get(folder) or everywhere, str(item.mask))
    return listing


def _agreed(legends: Sequence[Legend], mask: str) -> Legend:
    """One with colours, if there is any: it serves for numbers too."""
    first = max(legends, key=lambda legend: any(entry.colour for entry in legend.entries))
    for other in (legend for legend in legends if legend is not first):
        if {entry[:2] for entry in other.entries} != {entry[:2] for entry in first.entries}:
            raise InputError(
                f'{first.source} and {other.source} name different classes: put the right one, '
                f'and no other, beside {mask}.'
            )
    return first


def _legend(path: str, rows: Sequence[Row]) -> Legend:
    entries = [
        LegendEntry(class_name(name), place if number is None else number, colour_of(colour))
        for place, (name, number, colour) in enumerate(rows)
    ]
    if any(colour and not colour_of(colour) for *_, colour in rows):
        raise InputError(f'{path} has a colour that is not three numbers up to 255: correct it.')
    if len({entry.number for entry in entries}) < len(entries):
        raise InputError(f'{path} gives two classes one value: give each its own.')
    ignored = [e.number for e in entries if e.name.strip('_').lower() in ('ignore', 'ignored')]
    return Legend(path, tuple(entries), tuple(ignored))


def _rows(path: str, name: str) -> list[Row]:
    if name.endswith('.json'):
        rows = _json_rows(path)
    elif name.endswith('sv'):
        lines = read_lines(path)
        delimiter = max(',;\t', key=lambda sign: sum(sign in line for line in lines))
        rows = _table_rows(
            path, list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        )
    else:
        rows = _text_rows(path, name)
    if not rows:
        raise InputError(f'{path} names no class: export it again.')
    return rows


def _text_rows(path: str, name: str) -> list[Row]:
    lines = [line for line in read_lines(path) if not re.match('#(?![0-9a-fA-F]{6})', line)]
    lines = lines[lines[:1] == [IGNORE_NAME] :]  # LabelMe numbers that one −1
    if name == 'label_names.txt':  # of one image, so a colour is no class's own
        return [(BACKGROUND if is_background(s) else s, n, None) for n, s in enumerate(lines)]
    if name == 'class_names.txt':
        return [(line, number, voc_colour(number)) for number, line in enumerate(lines)]
    if all(matches := list(map(LABEL_MAP_LINE.fullmatch, lines))):  # name:red,green,blue::
        return [
            (m[1], n, list(map(int, m.group(2, 3, 4))) if m[2] else voc_colour(n))
            for n, m in enumerate(filter(None, matches))
        ]
    if name == 'labelmap.txt' and any(':' in line for line in lines):
        wrong = lines[matches.index(None)]
        raise InputError(f'{path} has the line {wrong!r}: write each as name:red,green,blue::')
    values = r'(?:(?:\d+|#[0-9a-fA-F]{6})(?:[\s,;:=()\[\]]+|$))'
    forms = (
        rf'(?P<before>{values})(?P<name>.+?)[\s,;:=(\[]+(?P<after>{values}{{3,}})',
        rf'(?P<before>{values}+)(?P<name>.+)(?P<after>)',
        rf'(?P<before>)(?P<name>.+?)[\t,;:=][\s(\[]*(?P<after>{values}+)',
        rf'(?P<before>)(?P<name>.+?)[\s(\[]+(?P<after>{values}+)',
    )
    for form in forms:
        found = [match for line in lines if (match := re.fullmatch(form, line))]
        # With only a space between, `class 1` and `class 2` are names.
        are_names = form is forms[-1] and len({m['name'] for m in found}) < max(2, len(found))
        if len(found) == len(lines) and not are_names:
            cells = [
                [*re.findall(r'#?\w+', f'{m["before"]} {m["after"]}'), m['name']] for m in found
            ]
            return _table_rows(path, cells)
    return [(line, None, None) for line in lines]


def _table_rows(path: str, table: list[list[str]]) -> list[Row]:
    """A name with a number, a colour or both. A header may say where the channels are."""
    rows: list[Row] = []
    header: list[str] = []
    for row in ([cell.strip() for cell in row] for row in table):
        cells = list(filter(None, row))
        numbers = _numbers_in(row, header)
        colours = list(filter(None, map(_colour_in, cells)))
        names = [cell for cell in cells if not (NUMBER.fullmatch(cell) or _colour_in(cell))]
        if not cells or (names == cells and not rows):  # a title or the header
            titles = [cell[0] if cell in CHANNEL_NAMES else cell for cell in map(str.lower, row)]
            header = titles if {*'rgb'} <= {*titles} else header
            continue
        if len(cells) == len(numbers) == 2:  # a class may be called "1"
            numbers, names = numbers[:1], cells[1:]
        number = numbers.pop(0) if len(numbers) in (1, 4) else None
        colours += [numbers] if len(numbers) == 3 else []
        if not names or len(numbers) not in (0, 3) or not (number is not None or colours):
            raise InputError(
                f'{path} has the row {", ".join(cells)!r}: give each class one row, with its name '
                'and its pixel value or colour.'
            )
        rows.append((names[0], number, colours[0] if colours else None))
    return rows


def _numbers_in(row: list[str], header: list[str]) -> list[int]:
    """The class's number if it has one, and then red, green and blue, without an opacity."""
    numbers = {place: int(float(cell)) for place, cell in enumerate(row) if NUMBER.fullmatch(cell)}
    channels = [header.index(letter) for letter in 'rgb' if header]
    if not channels:
        return list(numbers.values())[: 4 if len(numbers) == 5 else None]
    if not numbers.keys() >= {*channels}:
        return []
    titles = {n: header[n] for n in numbers if n < len(header) and n not in channels}
    others = [place for place, title in titles.items() if title not in ('a', 'alpha')]
    # Pandas gives its first column, of row numbers, no title.
    others.sort(key=lambda place: (not NUMBER_TITLE.search(titles[place]), bool(titles[place])))
    return [numbers[place] for place in others[:1] + channels]


def _colour_in(cell: str) -> Sequence[int] | None:
    """`#FF8000`, or `(255, 128, 0)` in one cell."""
    is_triple = re.fullmatch(r'[(\[]?\s*\d+[\s,]+\d+[\s,]+\d+\s*[)\]]?', cell)
    return colour_of(list(map(int, re.findall(r'\d+', cell))) if is_triple else cell)


def _json_row(entry: JsonObject) -> Row:
    colour = next((value for key, value in entry.items() if COLOUR_KEY.search(key)), None)
    if 'title' in entry:  # Supervisely's id is its database's
        return entry['title'], None, colour
    numbers = {key.lower(): value for key, value in entry.items() if type(value) is int}
    keys = [key for end in NUMBER_KEYS for key in sorted(numbers, key=len) if key.endswith(end)]
    if numbers and not (keys or colour):
        raise ValueError('no key is named as a value')
    return entry['name'], numbers[keys[0]] if keys else None, colour


def _json_rows(path: str) -> list[Row]:
    """nnU-Net's `labels`, Datumaro's `label_map`, a list of classes, or names with their values."""
    content = table = read_json(path)
    if 'annotations' in content:
        raise ValueError('its categories are those of shapes')
    if isinstance(content, dict):
        keys = 'label_map', 'labels', 'classes', 'categories', 'id2label', 'label2id'
        table = next((content[key] for key in keys if content.get(key)), content)
    if isinstance(table, list):
        return [(each, None, None) if isinstance(each, str) else _json_row(each) for each in table]
    if all(key.isdigit() and isinstance(name, str) for key, name in table.items()):
        colours = dict(enumerate(content.get('segmentation_colors') or ()))
        # Datumaro says which class is the background.
        background = str(content.get('background_label'))
        numbers = sorted(table, key=lambda key: (key != background, int(key)))
        return [(table[key], int(key), colours.get(int(key))) for key in numbers]
    # nnU-Net's regions are unions of values, and this says which value each stands for.
    if order := content.get('regions_class_order'):
        regions = [name for name, value in table.items() if value != 0 and name != 'ignore']
        table = table | dict(zip(regions, order, strict=True))
    if all(map(colour_of, table.values())):
        return [(name, None, colour) for name, colour in table.items()]
    return [(name, int(table[name]), None) for name in sorted(table, key=lambda n: int(table[n]))]
