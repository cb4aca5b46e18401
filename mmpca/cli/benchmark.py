"""`mmpca benchmark`: the accuracy, speed and size of models, side by side."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..utils.errors import InputError, first_few, refuse_to_replace, writing_to
from .options import add_device, add_out, command_parser, new_run_folder

if TYPE_CHECKING:
    import torch

    from ..benchmarking.comparison import Comparison
    from ..benchmarking.contestants import Entry
    from ..training.result import Evaluation


def main(arguments: list[str]) -> None:
    parser = command_parser('benchmark', __doc__)
    parser.usage = f'{parser.prog} MODEL... [FOLDER] [options]'
    add = parser.add_argument
    add('models', nargs='+', help='model files or configs; then any data set to score them on')
    add('--checkpoints', nargs='+', help='one for each config to score it, or -')
    add_out(parser, new_run_folder('benchmark'))
    add('--size', type=int, default=384, help='side of the timed image (default: 384)')
    add('--batch-size', type=int, default=4, help='for throughput and training (default: 4)')
    add('--rounds', type=int, default=20, help='timings of each task (default: 20)')
    add('--seconds', type=float, default=10, help='the most for one task (default: 10)')
    add('--precision', choices=('float32', 'bfloat16', 'float16'), help="default: the device's")
    add_device(parser)
    options = parser.parse_args(arguments)
    if min(options.size, options.rounds, options.seconds) <= 0 or options.batch_size < 2:
        raise InputError(
            '--size, --rounds and --seconds must be positive, and --batch-size at least 2.'
        )
    has_folder = len(options.models) > 1 and Path(options.models[-1]).is_dir()
    options.folder = options.models.pop() if has_folder else None

    from ..api.running import start_log
    from ..benchmarking.contestants import read_entries
    from ..benchmarking.results import Results, result_files
    from ..benchmarking.speed import Contestant, Terms, measure_costs
    from ..utils.devices import choose_device
    from ..utils.output_names import unique_stems
    from ..utils.precision import best_dtype

    refuse_to_replace(*result_files(options.out))
    device = choose_device(options.device)
    precision = options.precision or str(best_dtype(device)).removeprefix('torch.')
    terms = Terms(
        str(device), precision, options.size, options.batch_size, options.rounds, options.seconds
    )
    start_log('ERROR')
    found = read_entries(options.models, options.checkpoints, options.cfg_options)
    entries = dict(zip(unique_stems([entry.path for entry in found]), found, strict=True))
    contestants = {
        name: Contestant(entry, terms, _timed_image(entry, options))
        for name, entry in entries.items()
    }
    with writing_to(options.out):
        options.out.mkdir(parents=True, exist_ok=True)
    comparison = _compare(entries, options)
    tests = {}
    for name, entry in entries.items():
        try:
            tests[name] = _test(name, entry, options)
        except InputError:
            if not (lacking := comparison and comparison.classes_lacking(name)):
                raise
            print(f'{name} lacks {first_few(lacking)}, so it is scored only in the comparison.')
    start_log('ERROR')
    results = Results(terms, entries, measure_costs(contestants, terms), tests, comparison)
    print(f'\n{results.as_markdown()}')
    if comparison:
        print(comparison.conclusion)
    with writing_to(options.out):
        print('Wrote', *results.write(options.out))


def _test(name: str, entry: 'Entry', options: argparse.Namespace) -> 'Evaluation | None':
    """By `mmpca test` itself, so that the two cannot disagree."""
    from ..api.testing import test

    if entry.checkpoint is None or not _has_data(entry, options):
        return None
    changes = dict(options.cfg_options or {}) if entry.is_model_file else {}
    if options.precision:
        hook = dict(type='mmseg.PrecisionHook', precision=options.precision)
        changes['default_hooks.precision'] = hook
    model, checkpoint = entry.arguments
    print(f'\nTesting {name}')
    place = dict(work_dir=options.out / name, device=options.device)
    return test(model, options.folder, checkpoint=checkpoint, cfg_options=changes, **place).test


def _timed_image(entry: 'Entry', options: argparse.Namespace) -> 'torch.Tensor | None':
    """A test image, for a model whose time depends on the objects that it finds."""
    from ..api.model_data import scored_dataset
    from ..benchmarking.batches import typical_image
    from ..utils.config_parts import has_object_head, is_for_mmdet

    if not (has_object_head(entry.config) or is_for_mmdet(entry.config)):
        return None
    try:
        if _has_data(entry, options):
            return typical_image(scored_dataset(*entry.arguments, options.folder), options.size)
    except InputError:  # the test reports it
        pass
    print(f'{entry.path.stem} is timed on noise, which has no objects: give it weights and data.')
    return None


def _has_data(entry: 'Entry', options: argparse.Namespace) -> bool:
    from ..training.testing import has_test_data

    if entry.checkpoint is None:
        return False
    is_known = options.folder or not entry.is_model_file
    return bool(is_known or has_test_data(Path(entry.checkpoint.source)))


def _compare(entries: dict[str, 'Entry'], options: argparse.Namespace) -> 'Comparison | None':
    """Two trained models, on the images of the one with more classes, or else of the second."""
    from ..api.model_data import data_as_trained
    from ..benchmarking.comparison import Comparison
    from ..datasets.seen_images import TRAINED, unseen
    from ..engine.predictor import Predictor
    from ..training.testing import is_folder_of_run

    weights = {name: entry.checkpoint for name, entry in entries.items() if entry.checkpoint}
    if len(weights) != 2:
        return None
    try:
        predictors = {n: Predictor(entries[n].config, weights[n], options.device) for n in weights}
        sources = [name for name in weights if _has_data(entries[name], options)]
        if not sources:
            raise InputError('Give the folder of a data set after the models.')
        source = max(reversed(sources), key=lambda name: len(predictors[name].classes))
        data = data_as_trained(*entries[source].arguments, options.folder, {})
        if any(set(each.classes) - set(data.classes) for each in predictors.values()):
            raise InputError(f'Their classes are not all in {data.root}.')
        is_new = options.folder and not is_folder_of_run(data.root, Path(weights[source].source))
        samples = data.split('all' if is_new and not data.is_split else 'test')
        for name, each in weights.items():
            if not each.dataset_meta.get(TRAINED):
                print(f'{name} does not record its training images, so none can be left out.')
            samples = [samples[index] for index in unseen(data, samples, each.dataset_meta)]
        return Comparison(predictors, data, samples)
    except InputError as error:
        print(f'The two models are not compared class by class. {error}')
        return None
