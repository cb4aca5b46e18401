"""`mmpca predict`: masks, pictures, polygons and measurements for images and videos."""

from pathlib import Path

from ..utils.errors import writing_to
from .model_source import add_runtime, add_scale, command_predictor
from .options import add_device, add_model, add_out, command_parser

OUTPUTS = (
    'masks', 'overlays', 'cutouts', 'soft-cutouts', 'probabilities', 'objects', 'coco', 'labelme',
    'geojson',
)  # fmt: skip


def main(arguments: list[str]) -> None:
    parser = command_parser('predict', __doc__)
    add_model(parser, 'IMAGES_FOLDERS_OR_VIDEOS...')
    add_out(parser, 'predictions')
    add = parser.add_argument
    add('--outputs', nargs='+', choices=OUTPUTS, help='default: masks overlays cutouts')
    add(
        '--threshold',
        type=float,
        help="the least score of an object, or a pixel's least probability of being foreground",
    )
    add('--min-area', type=int, default=0, metavar='PIXELS', help='drop smaller objects')
    add_scale(parser)
    add_device(parser)
    add_runtime(parser)
    options = parser.parse_intermixed_args(arguments)
    predictor, words = command_predictor(options)

    from ..engine.image_files import fail_if_skipped, find_images
    from ..engine.outputs.prediction_files import PredictionFiles

    paths = find_images(list(map(Path, words)))
    files = PredictionFiles(
        predictor, paths, options.out, options.outputs, options.threshold, options.min_area
    )
    with writing_to(options.out):
        failures = files.write_all()
    if written := len(paths) - len(failures):
        print(f'Wrote the results for {written} of {len(paths)} files to {options.out}.')
    fail_if_skipped(failures, len(paths), 'files')
