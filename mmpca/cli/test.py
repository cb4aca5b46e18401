"""`mmpca test`: score a model. It takes all flags of MMSeg's or MMDet's test.py."""

import itertools
from pathlib import Path

from ..utils.errors import refuse_to_replace
from ..utils.model_format import names_model
from ..utils.output_folder import OutputFolder
from .check import add_data_options, data_options
from .model_source import command_model, refuse_more
from .options import add_model, command_parser
from .stock_tools import run_stock_tool

# The stock flags with a value must be known here, or the value would be taken for the folder.
VALUE_FLAGS = {
    '--work-dir': 'the folder for the log and the report',
    '--out': 'write the predicted labels to this folder',
    '--show-dir': 'write pictures of the predictions to this folder',
    '--wait-time': 'seconds to show each picture, with --show',
    '--launcher': 'pytorch, slurm or mpi',
}


def main(arguments: list[str]) -> None:
    parser = command_parser('test', __doc__)
    add_model(parser, '[FOLDER]')
    for flag, purpose in VALUE_FLAGS.items():
        parser.add_argument(flag, dest=flag, metavar='VALUE', help=purpose)
    parser.add_argument('--tta', action='store_true', help='test-time augmentation')
    parser.add_argument('--show', action='store_true', help='show each prediction in a window')
    parser.add_argument('--local_rank', '--local-rank', help='set by launchers')
    add_data_options(parser)
    options = parser.parse_args(arguments)
    given = {flag: value for flag in VALUE_FLAGS if (value := getattr(options, flag)) is not None}
    flags = [word for pair in given.items() for word in pair]
    if options.cfg_options:
        after = arguments[next(i for i, w in enumerate(arguments) if w.startswith('--cfg')) :]
        flags += [after[0], *itertools.takewhile(lambda word: word[:1] != '-', after[1:])]
    flags += [f'--{name}' for name in ('tta', 'show') if getattr(options, name)]

    first, changes = options.words[0], options.cfg_options or {}
    config, checkpoint, folders = command_model(
        options.words, {} if names_model(first) else changes
    )
    refuse_more(folders[1:])

    from ..modelfile.description import reader_of
    from ..modelfile.sources import adopt_class_counts
    from ..models.weights import dataset_meta_in
    from ..training.testing import config_to_test, fit_to_test, point_at
    from ..utils.config_files import is_for_mmdet
    from ..utils.config_options import change_config

    data = data_options(options)
    if names_model(first):
        config = config_to_test(config, Path(first), folders[0] if folders else None, data)
        change_config(config, changes)
    elif folders:
        point_at(config, folders[0], data)
    else:
        reader_of(config).update(data)
    if '--out' in given and is_for_mmdet(config):
        refuse_to_replace(Path(given['--out']))
    elif '--out' in given:
        OutputFolder(Path(given['--out']))  # MMSeg's own metrics would overwrite anything there
    adopt_class_counts(config.model, checkpoint)
    fit_to_test(config, dataset_meta_in(checkpoint.content))
    run_stock_tool('test', [first, checkpoint.source, *flags], config)
