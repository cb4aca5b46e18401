"""`mmpca test`: score a model on images that it has not seen."""

from ..utils.model_format import names_model
from .model_source import add_scale
from .options import (
    add_data_options,
    add_device,
    add_launcher,
    add_model,
    command_parser,
    keywords_of,
)


def main(arguments: list[str]) -> None:
    parser = command_parser('test', __doc__)
    add_model(parser, '[FOLDER]')
    add = parser.add_argument
    add('--work-dir', help='for the log and the report')
    add('--out', help="write the predicted labels to this folder, or a detector's to a .pkl file")
    add('--show-dir', help='write pictures of the predictions to this folder')
    add('--show', action='store_true', help='show each prediction in a window')
    add('--wait-time', type=float, help='seconds to show each picture (default: 2)')
    add('--tta', action='store_true', help='test-time augmentation')
    add_scale(parser)
    add_device(parser)
    add_launcher(parser)
    add_data_options(parser)
    keywords = keywords_of(parser.parse_intermixed_args(arguments))
    words = keywords.pop('words')
    names = ['model', 'folder'] if names_model(words[0]) else ['model', 'checkpoint', 'folder']
    if len(words) > len(names):
        parser.error(f'did not expect the argument {words[len(names)]}')

    from ..api.testing import test

    test(**dict(zip(names, words, strict=False)), **keywords)
