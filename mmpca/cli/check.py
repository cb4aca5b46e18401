"""`mmpca check`: what a data set holds, what is wrong with it, and a contact sheet."""

import argparse
import re
from pathlib import Path
from typing import Any

from ..utils.atomic import atomic_path
from ..utils.errors import InputError, require_new_file, writing_to
from .options import add_mask_values


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog='mmpca check', description=__doc__)
    parser.add_argument('folder', type=Path, help='a data set in any supported format')
    parser.add_argument(
        '-o', '--out', type=Path, help='the sheet (default: work_dirs/check/NAME.png)'
    )
    add_data_options(parser)
    options = parser.parse_args(arguments)
    if options.out:
        require_new_file(options.out, '.png')
    from ..datasets.description import describe, list_problems
    from ..datasets.problems import DataErrors
    from ..datasets.reading import survey_data
    from ..visualization.contact_sheet import contact_sheet

    try:
        data = survey_data(options.folder, **data_options(options))
    except DataErrors as error:
        print(list_problems(error.lines, []))
        raise InputError(f'{options.folder} cannot be trained on: see above.') from None
    print(describe(data))
    out = options.out or Path('work_dirs', 'check', f'{options.folder.resolve().name}.png')
    sheet = contact_sheet(data)
    with writing_to(out), atomic_path(out) as draft:
        sheet.save(draft, compress_level=3)
    print(f'\nContact sheet: {out}')
    if data.errors:
        raise InputError(
            f'{options.folder} cannot be trained on until the errors above are mended.'
        )


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """The options of `read_data`, which are needed only where a message asks for one."""
    add = parser.add_argument
    add('--photo-folder', help='where in the folder the images are')
    add('--mask-folder', help='where in the folder the masks are')
    add('--mask-suffix', help="the end of the masks' names")
    add('--ann-file', help='the one COCO file to read')
    add_mask_values(parser)
    add('--mask-frame', choices=('upright', 'stored'), help='for images with an EXIF rotation')
    add('--no-check-aspect', dest='check_aspect', action='store_false', default=None,
        help='allow masks that are stretched')  # fmt: skip
    add('--ignore-index', type=_value_or_colour, help='the value or #RRGGBB that means "ignore"')
    add('--reduce-zero-label', action='store_true', default=None, help='ignore class 0')
    add('--partly-labelled', action='store_true', default=None, help='skip images with no mask')
    add('--classes', nargs='+', help='names for the mask values, or the classes of shapes to keep')


def data_options(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    from ..datasets.reading import OPTIONS

    given = {key: getattr(options, key) for key in OPTIONS}
    return {key: value for key, value in given.items() if value not in (None, 'auto')}


def _value_or_colour(text: str) -> int | str:
    return text if re.fullmatch('#[0-9A-Fa-f]{6}', text) else int(text)
