"""The files that name mask values: Roboflow's `_classes.csv`, CVAT's `labelmap.txt`, and kin."""

import csv
import os
import re

from ...utils.errors import InputError
from ..masks.drawing import IGNORE_NAME
from ..masks.legend import Legend, LegendEntry, voc_colour
from ..scan import base_name, read_lines
from .listing import Listing, Search, class_name, parsing

ROBOFLOW_TABLE = '_classes.csv'
NUMBER = re.compile(r'\d{1,9}(\.0*)?')
CHANNEL_NAMES = ('r', 'g', 'b', 'red', 'green', 'blue')


def add_legends(search: Search, listing: Listing) -> Listing:
    """Give each mask the table in its own folder, or in the nearest one above it."""
    readers = {
        ROBOFLOW_TABLE: read_csv_table,
        'class_dict.csv': read_csv_table,
        'labelmap.txt': read_label_map,
        'class_names.txt': read_class_names,
    }
    legends = {}
    for file in search.scan.named(*readers):
        path, name = search.scan.path(file), base_name(file).lower()
        with parsing(path, 'as a list of classes'):
            legends[os.path.dirname(path)] = readers[name](path)
        if name == ROBOFLOW_TABLE:
            listing.format = "Roboflow's masks"
    # Those tables are of classes, and say nothing of instance ids.
    if legends and 'SegmentationObject' not in (search.mask_folder or ''):
        for item in listing.items:
            folder = os.path.dirname(item.mask or '')
            while folder not in legends and folder != (above := os.path.dirname(folder)):
                folder = above
            item.legend = legends.get(folder) or next(iter(legends.values()))
    return listing


def read_csv_table(path: str) -> Legend:
    """Rows of a name with a number, or with red, green and blue, in the order of the header."""
    lines = read_lines(path)
    delimiter = max(',;\t', key=lambda sign: sum(sign in line for line in lines))
    entries: list[LegendEntry] = []
    channels = [0, 1, 2]
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        cells = [cell.strip() for cell in row if cell.strip()]
        numbers = [int(float(cell)) for cell in cells if NUMBER.fullmatch(cell)]
        names = [cell for cell in cells if not NUMBER.fullmatch(cell)]
        if not cells or not (numbers or entries):  # a title or the header
            letters = [cell[0] for cell in map(str.lower, cells) if cell in CHANNEL_NAMES]
            channels = list(map(letters.index, 'rgb')) if sorted(letters) == [*'bgr'] else channels
            continue
        if len(cells) == len(numbers) == 2:  # a class may be called "1"
            numbers, names = numbers[:1], cells[1:]
        if not names or len(numbers) not in (1, 3) or max(numbers) > 255:
            raise InputError(
                f'{path} has the row {delimiter.join(row)!r}: give each class one row, with its '
                'name and its pixel value or colour.'
            )
        if len(numbers) == 1:
            entries.append(LegendEntry(class_name(names[0]), numbers[0]))
        else:
            red, green, blue = (numbers[channel] for channel in channels)
            entries.append(LegendEntry(class_name(names[0]), len(entries), (red, green, blue)))
    return _legend(path, entries)


def read_label_map(path: str) -> Legend:
    """Lines of `name:red,green,blue:parts:actions`."""
    entries = []
    for number, line in enumerate(line for line in read_lines(path) if line[0] != '#'):
        match = re.fullmatch(r'(.+?)\s*:\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(:.*)?|([^:]+):+', line)
        if not match or (match[1] and max(map(int, match.group(2, 3, 4))) > 255):
            raise InputError(f'{path} has the line {line!r}: write each as name:red,green,blue::')
        colour = (int(match[2]), int(match[3]), int(match[4])) if match[1] else voc_colour(number)
        entries.append(LegendEntry(class_name(match[1] or match[6]), number, colour))
    return _legend(path, entries)


def read_class_names(path: str) -> Legend:
    """A name on each line, as LabelMe's converters write them beside masks in VOC's colours."""
    names = [class_name(line) for line in read_lines(path) if line != IGNORE_NAME]
    return _legend(path, [LegendEntry(name, n, voc_colour(n)) for n, name in enumerate(names)])


def _legend(path: str, entries: list[LegendEntry]) -> Legend:
    if not entries:
        raise InputError(f'{path} names no class: export it again, or remove it.')
    return Legend(path, tuple(entries))
