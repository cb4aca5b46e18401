"""`mmpca explain`: a page on which to read and edit the coefficients behind a prediction."""

from pathlib import Path

from ..errors import refuse_to_replace, require_new_file, writing_to
from .options import add_device, add_model, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('explain', __doc__)
    add_model(parser)
    parser.add_argument('photo', type=Path)
    parser.add_argument('-o', '--out', type=Path, help="default: the photo's stem, with .html")
    add_device(parser)
    options = parser.parse_args(arguments)

    from ..config_files import read_segmentor_config
    from ..datasets.images import read_photo
    from ..engine.explanation import explain
    from ..engine.predictor import Predictor
    from ..visualization.explorer import explorer_page
    from ..visualization.figures import coefficients_figure

    page = options.out or Path(f'{options.photo.stem}.html')
    require_new_file(page, '.html')
    maps = page.with_name(f'{page.stem}_coefficients.png')
    refuse_to_replace(maps)
    photo = read_photo(options.photo)
    config = read_segmentor_config(options.config, options.cfg_options)
    explanation = explain(Predictor(config, options.checkpoint, options.device), photo)
    with writing_to(page):
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(explorer_page(explanation, options.photo.name), encoding='utf-8')
        coefficients_figure(explanation).savefig(maps)
    print(f'Wrote {page}, to open in a browser, and {maps}')
