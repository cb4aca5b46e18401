"""`mmpca export`: a trained model as ONNX, with free batch and image size."""

from pathlib import Path

from ..errors import require_new_file, writing_to
from ..whole_files import draft_of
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
    from ..engine.loading import build_model
    from ..engine.onnx_export import calibration_photos, export_onnx, quantise
    from ..engine.predictor import Predictor

    model, photos = build_model(config, checkpoint), []
    if options.int8:
        predictor = Predictor(config, checkpoint, 'cpu')
        photos = list(calibration_photos(predictor, find_images(options.int8)))

    # Only a file that has passed its check gets the name.
    with writing_to(options.out), draft_of(options.out) as draft:
        full = draft.with_name('float32.onnx') if photos else draft
        export_onnx(model, full)
        if photos:
            quantise(full, draft, photos)
    print(
        f'Wrote {options.out}. Its input `images` is uint8 RGB (N, H, W, 3): resize photos as the '
        "config's test pipeline does, and the file does the rest."
    )
