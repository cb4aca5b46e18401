"""`mmpca explain`: a page on which to read and edit the coefficients behind a prediction."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..utils.atomic import atomic_paths
from ..utils.errors import InputError, refuse_to_replace, require_new_file, writing_to
from .model_source import add_scale, command_predictor, refuse_more, split_model
from .options import add_device, add_model, command_parser

if TYPE_CHECKING:
    import numpy as np


def main(arguments: list[str]) -> None:
    parser = command_parser('explain', __doc__)
    add_model(parser, 'IMAGE')
    add = parser.add_argument
    add('-o', '--out', type=Path, help="default: the image's stem, with .html")
    add('--data', type=Path, help="the data set with the image's annotation (default: the model's)")
    add('--at', nargs=2, type=int, metavar=('X', 'Y'), help='the pixel to start at')
    add_scale(parser)
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    _, _, [image, *more] = split_model(options.words, 'an image')
    refuse_more(more)
    path = Path(image)
    stem = '{}_at_{}_{}'.format(path.stem, *options.at) if options.at else path.stem
    page = options.out or Path(f'{stem}.html')
    require_new_file(page, '.html')
    maps = page.with_name(f'{page.stem}_coefficients.png')
    refuse_to_replace(maps)

    from ..engine.explanation import explain
    from ..visualization.explorer import explorer_page
    from ..visualization.figures import coefficients_figure

    explanation = explain(command_predictor(options)[0], path)
    height, width = explanation.prediction.labels.shape
    if options.at and not (0 <= options.at[0] < width and 0 <= options.at[1] < height):
        raise InputError(f'--at must lie in the image, which is {width}×{height} pixels.')
    point = (options.at[1], options.at[0]) if options.at else None
    text = explorer_page(explanation, path, _annotation(options, path), point, _command(options))
    with writing_to(page), atomic_paths(page, maps) as drafts:
        drafts[0].write_text(text, encoding='utf-8', errors='replace')
        coefficients_figure(explanation).savefig(drafts[1])
    print(f'Wrote {page}, to open in a browser, and {maps}')


def _annotation(options: argparse.Namespace, path: Path) -> 'np.ndarray | None':
    from ..api.model_data import data_as_trained
    from ..training.testing import is_folder_of_run

    model, checkpoint, _ = split_model(options.words)
    parents = path.resolve().parents
    if options.data is None and not any(is_folder_of_run(each, Path(model)) for each in parents):
        return None
    for sample in data_as_trained(model, checkpoint, options.data, {}).samples:
        if sample.path.samefile(path):
            return sample.labels()
    if options.data:
        raise InputError(f'{options.data} has no annotation of {path}: leave out --data.')
    return None


def _command(options: argparse.Namespace) -> str:
    """For the same page at another place."""
    from ..visualization.pages import command_line, explain_command

    *model, image = options.words
    flags = ['--scale', str(options.scale)] if options.scale else []
    if options.cfg_options:
        flags += ['--cfg-options', *(f'{k}={v}' for k, v in options.cfg_options.items())]
    return f'{explain_command(model, Path(image), options.data)} {command_line(*flags)}'.rstrip()
