"""`mmpca check`: what a data set holds and what is wrong with it; with a model, its bad labels."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..utils.atomic import atomic_path, write_atomic
from ..utils.errors import InputError, require_new_file, writing_to
from .options import add_data_options, add_device, data_options

if TYPE_CHECKING:
    from ..datasets.samples import Data

PRINTED_SUSPECTS = 10


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog='mmpca check', description=__doc__)
    add = parser.add_argument
    add('folder', type=Path, help='a data set in any supported format')
    add('-o', '--out', type=Path, help='the contact sheet (default: work_dirs/check/NAME.png)')
    add('--model', help='a model file: rank the training images by how wrong their labels look')
    add('--suspects', type=Path, help='a new .csv file for that ranking')
    add_device(parser)
    add_data_options(parser)
    options = parser.parse_args(arguments)
    if options.suspects and not options.model:
        raise InputError('--suspects needs a model to judge the labels by: add --model.')
    sheet = options.out or Path('work_dirs', 'check', f'{options.folder.resolve().name}.png')
    page = sheet.with_name(f'{sheet.stem}_suspects.html')
    if options.out:
        require_new_file(sheet, '.png')
    if options.out and options.model:
        require_new_file(page, '.html')
    if options.suspects and (options.suspects.exists() or options.suspects.suffix != '.csv'):
        raise InputError(f'{options.suspects} is no new .csv file: give --suspects another name.')

    from ..datasets.description import describe
    from ..visualization.contact_sheet import contact_sheet

    data = _read(options)
    print(describe(data))
    picture = contact_sheet(data)
    with writing_to(sheet), atomic_path(sheet) as draft:
        picture.save(draft, compress_level=3)
    print(f'\nContact sheet: {sheet}')
    if data.errors:
        raise InputError(f'{options.folder} cannot be trained on until the errors above are fixed.')
    if options.model:
        _check_labels(data, options, page)


def _read(options: argparse.Namespace) -> 'Data':
    from ..datasets.description import list_problems
    from ..datasets.problems import DataErrors
    from ..datasets.reading import survey_data

    try:
        if not options.model:
            return survey_data(options.folder, **data_options(options))
        from ..api.model_data import data_as_trained

        return data_as_trained(options.model, None, options.folder, data_options(options))
    except DataErrors as error:
        print(list_problems(error.lines, []))
        raise InputError(f'{options.folder} cannot be trained on: see above.') from None


def _check_labels(data: 'Data', options: argparse.Namespace, page: Path) -> None:
    from ..engine.predictor import load
    from ..utils.progress import progress
    from ..visualization.suspects import LabelCheck, write_suspects

    check = LabelCheck(load(options.model, options.device), data, options.model)
    samples = data.split('train')
    ranked = check.rank(progress(samples, 'Checking labels', len(samples)))
    faulty = [(sample, suspect) for sample, suspect in ranked if suspect.fault]
    print(f'\nSuspect annotations: {len(faulty)} of the {len(ranked)} training images.')
    for sample, suspect in faulty[:PRINTED_SUSPECTS]:
        print(f'  {sample.path}: {suspect.fault}. {suspect.reason}')
    if options.suspects:
        with writing_to(options.suspects):
            write_suspects(options.suspects, ranked)
        print(f'The whole ranking is in {options.suspects}')
    with writing_to(page):
        write_atomic(page, check.page(ranked))
    print(f'To look at them, open {page}')
