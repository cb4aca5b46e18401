"""`mmpca predict`: a mask, an overlay and a cut-out for each image, at its size."""

from pathlib import Path

from ..errors import writing_to
from ..output_names import unique_stems
from .model_source import command_model
from .options import add_device, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('predict', __doc__)
    add_model(parser, 'IMAGES_OR_FOLDERS...')
    add_out(parser, 'predictions')
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    config, checkpoint, paths = command_model(options.words, options.cfg_options, 'the images')

    from ..engine.detector import predictor_for
    from ..engine.image_files import fail_if_skipped, find_images
    from ..visualization.prediction_files import PredictionFiles

    photos = find_images(list(map(Path, paths)))
    files = PredictionFiles(dict(zip(photos, unique_stems(photos), strict=True)), options.out)
    predictor = predictor_for(config, checkpoint, options.device)
    with writing_to(options.out):
        failures = files.write_all(predictor)
    print(f'Wrote the pictures of {len(photos) - len(failures)} photos to {options.out}.')
    fail_if_skipped(failures, len(photos), 'photos')
