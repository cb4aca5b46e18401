"""`mmpca predict`: masks, pictures and polygons for images and videos, at their size."""

from pathlib import Path

from ..utils.errors import writing_to
from .model_source import command_predictor
from .options import add_device, add_model, add_out, command_parser

USUAL_OUTPUTS = ('masks', 'overlays', 'cutouts')
OUTPUTS = (*USUAL_OUTPUTS, 'soft-cutouts', 'probabilities', 'coco', 'labelme')


def main(arguments: list[str]) -> None:
    parser = command_parser('predict', __doc__)
    add_model(parser, 'IMAGES_FOLDERS_OR_VIDEOS...')
    add_out(parser, 'predictions')
    parser.add_argument(
        '--outputs',
        nargs='+',
        choices=OUTPUTS,
        default=USUAL_OUTPUTS,
        help=f'what to write (default: {" ".join(USUAL_OUTPUTS)})',
    )
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    predictor, words = command_predictor(options)

    from ..engine.image_files import fail_if_skipped, find_images
    from ..engine.outputs.prediction_files import PredictionFiles

    paths = find_images(list(map(Path, words)))
    files = PredictionFiles(predictor, paths, options.out, options.outputs)
    with writing_to(options.out):
        failures = files.write_all()
    total = len(files.jobs) + len(files.videos)
    print(f'Wrote the results for {total - len(failures)} photos to {options.out}.')
    fail_if_skipped(failures, total, 'photos')
