"""`mmpca predict`: a mask, an overlay and a cut-out for each photo, at its size."""

from pathlib import Path

from ..errors import writing_to
from .options import add_device, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('predict', __doc__)
    add_model(parser)
    parser.add_argument('photos', nargs='+', type=Path, help='files, or folders to search')
    add_out(parser, 'predictions')
    add_device(parser)
    options = parser.parse_args(arguments)

    from ..config_files import read_config
    from ..engine.detector import predictor_for
    from ..engine.image_files import fail_if_skipped, find_images
    from ..output_names import unique_stems
    from ..visualization.prediction_files import check_outputs, write_predictions

    photos = find_images(options.photos)
    stems = dict(zip(photos, unique_stems(photos), strict=True))
    check_outputs(stems, options.out)
    config = read_config(options.config, options.cfg_options)
    predictor = predictor_for(config, options.checkpoint, options.device)
    with writing_to(options.out):
        failures = write_predictions(predictor, stems, options.out)
    print(f'Wrote the pictures of {len(photos) - len(failures)} photos to {options.out}.')
    fail_if_skipped(failures, len(photos), 'photos')
