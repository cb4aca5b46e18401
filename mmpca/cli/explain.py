"""`mmpca explain`: a page on which to read and edit the coefficients behind a prediction."""

from pathlib import Path

from ..utils.atomic import atomic_paths
from ..utils.errors import refuse_to_replace, require_new_file, writing_to
from .model_source import command_model, refuse_more, require_semantic
from .options import add_device, add_model, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('explain', __doc__)
    add_model(parser, 'IMAGE')
    parser.add_argument('-o', '--out', type=Path, help="default: the image's stem, with .html")
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    config, checkpoint, paths = command_model(options.words, options.cfg_options, 'an image')
    refuse_more(paths[1:])
    require_semantic(config)

    from ..datasets.images import read_photo
    from ..engine.explanation import explain
    from ..engine.predictor import Predictor
    from ..visualization.explorer import explorer_page
    from ..visualization.figures import coefficients_figure

    photo = Path(paths[0])
    page = options.out or Path(f'{photo.stem}.html')
    require_new_file(page, '.html')
    maps = page.with_name(f'{page.stem}_coefficients.png')
    refuse_to_replace(maps)
    explanation = explain(Predictor(config, checkpoint, options.device), read_photo(photo))
    with writing_to(page), atomic_paths(page, maps) as drafts:
        drafts[0].write_text(explorer_page(explanation, photo.name), encoding='utf-8')
        coefficients_figure(explanation).savefig(drafts[1])
    print(f'Wrote {page}, to open in a browser, and {maps}')
