"""`mmpca export`: a trained model as ONNX, with free batch and image size."""

import logging
from pathlib import Path

from ..utils.atomic import atomic_path
from ..utils.errors import require_new_file, writing_to
from .model_source import command_model, refuse_more, require_semantic
from .options import add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('export', __doc__)
    add_model(parser)
    add_out(parser, 'model.onnx')
    parser.add_argument(
        '--int8',
        nargs='+',
        type=Path,
        metavar='PHOTOS',
        help='quantise, with ranges from these training photos or folders of them',
    )
    options = parser.parse_args(arguments)
    require_new_file(options.out, '.onnx')
    config, checkpoint, others = command_model(options.words, options.cfg_options)
    refuse_more(others)
    require_semantic(config)

    from ..engine.image_files import find_images
    from ..engine.onnx_export import export_onnx
    from ..engine.predictor import Predictor

    images = find_images(options.int8) if options.int8 else None
    predictor = Predictor(config, checkpoint, 'cpu')
    logging.getLogger('onnxscript').setLevel(logging.ERROR)  # it notes each node that it leaves
    # Only a file that has passed its checks gets the name.
    with writing_to(options.out), atomic_path(options.out) as draft:
        notes = export_onnx(predictor, draft, images)
    print(f'Wrote {options.out}. Try it with: mmpca predict {options.out} IMAGES', *notes, sep='\n')
