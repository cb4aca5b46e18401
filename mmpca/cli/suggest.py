"""`mmpca suggest`: the images to label next, with the model's masks for you to correct."""

from pathlib import Path

from ..utils.errors import InputError, writing_to
from .model_source import add_scale, command_predictor
from .options import add_device, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('suggest', __doc__)
    add_model(parser, 'IMAGES_OR_FOLDERS...')
    parser.add_argument('-n', '--count', type=int, default=10, help='default: %(default)s')
    add_out(parser, 'suggestions')
    add_scale(parser)
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.count < 1:
        raise InputError(f'--count must be 1 or more, not {options.count}.')
    predictor, words = command_predictor(options)

    from ..engine.image_files import fail_if_skipped, find_images
    from ..engine.outputs.prediction_files import PredictionFiles
    from ..engine.suggestions import candidate_of, most_uncertain
    from ..utils.progress import progress

    paths, candidates, failures = find_images(list(map(Path, words))), [], []
    for path in progress(paths, 'Ranking', len(paths)):
        try:
            candidates.append(candidate_of(predictor, path))
        except InputError as error:
            failures.append(str(error))
    if chosen := most_uncertain(candidates, options.count, predictor.spec.image_fingerprints):
        files = PredictionFiles(predictor, chosen, options.out, ('labelme', 'coco', 'overlays'))
        with writing_to(options.out):
            failures += files.write_all()
        print('The model is least sure of these. Label them next:', *chosen, sep='\n')
        print(f'Their model-labelled masks, to correct in LabelMe or CVAT, are in {options.out}.')
    fail_if_skipped(failures, len(paths), 'images')
