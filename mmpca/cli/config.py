"""`mmpca config`: a copy of a config with all that it inherits written out."""

from pathlib import Path

from mmengine.config import Config

from ..utils.atomic import write_atomic
from ..utils.config_files import packaged_configs, read_config
from ..utils.config_options import unscoped
from ..utils.config_parts import SPLITS, dataset_of
from ..utils.errors import require_new_file, writing_to
from .options import command_parser, print_source

PIPELINES = ('train_pipeline', 'test_pipeline')


def main(arguments: list[str]) -> None:
    parser = command_parser('config', __doc__)
    parser.add_argument('name', nargs='?', help='a packaged config or a path; leave out to list')
    parser.add_argument('-o', '--out', type=Path, help='the new .py file (default: print it)')
    options = parser.parse_args(arguments)
    if options.name is None:
        print('\n'.join(packaged_configs()))
        return
    config = read_config(options.name, options.cfg_options)
    text = f'# A self-contained copy of {Path(options.name).stem}.\n{_as_text(config)}'
    if options.out is None:
        print_source(text)
        return
    require_new_file(options.out, '.py')
    with writing_to(options.out):
        write_atomic(options.out, text)
    print(f'Wrote {options.out}. Train it with: mmpca train {options.out}')


def _as_text(config: Config) -> str:
    """The data loaders refer to the pipelines by name, so that an edit to one takes effect."""
    settings = config.to_dict()
    pipelines = {name: settings.pop(name) for name in PIPELINES if name in settings}
    for split in SPLITS:
        dataset = dataset_of(settings, split)
        for name, steps in pipelines.items():
            if unscoped(dataset.get('pipeline', [])) == unscoped(steps):
                dataset['pipeline'] = f'<{name}>'
                break
    text = Config(pipelines).pretty_text + Config(settings).pretty_text
    for name in pipelines:
        text = text.replace(f"'<{name}>'", name)
    return text
