"""`mmpca suggest`: the images to label next, with the model's masks for you to correct."""

from pathlib import Path

from ..utils.errors import InputError, writing_to
from .model_source import command_model, require_semantic
from .options import add_device, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('suggest', __doc__)
    add_model(parser, 'IMAGES_OR_FOLDERS...')
    parser.add_argument('-n', '--count', type=int, default=10, help='default: %(default)s')
    add_out(parser, 'suggestions')
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.count < 1:
        raise InputError(f'--count must be 1 or more, not {options.count}.')
    config, checkpoint, words = command_model(options.words, options.cfg_options, 'the images')
    require_semantic(config)

    from ..engine.image_files import fail_if_skipped, find_images
    from ..engine.predictor import Predictor
    from ..engine.suggestions import most_typical, summary_of
    from ..utils.progress import progress
    from ..visualization.prediction_files import PredictionFiles

    paths, summaries, failures = find_images(list(map(Path, words))), {}, []
    predictor = Predictor(config, checkpoint, options.device)
    for path in progress(paths, 'Comparing', len(paths)):
        try:
            summaries[path] = summary_of(predictor, path)
        except InputError as error:
            failures.append(str(error))
    if summaries:
        chosen = [
            list(summaries)[index] for index in most_typical(summaries.values(), options.count)
        ]
        files = PredictionFiles(predictor, chosen, options.out, ('labelme', 'coco', 'overlays'))
        with writing_to(options.out):
            failures += files.write_all()
        print('Label these next, in this order:', *chosen, sep='\n')
        print(f'Their model-labelled masks, to correct in LabelMe or CVAT, are in {options.out}.')
    fail_if_skipped(failures, len(paths), 'photos')
