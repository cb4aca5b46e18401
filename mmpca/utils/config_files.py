"""Finding and reading a config, by its path or by the name of a packaged one."""

import difflib
import importlib.util
from collections.abc import Mapping
from pathlib import Path

from mmengine.config import Config

from .config_options import change_config, dotted_keys
from .config_parts import is_for_mmdet
from .errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package once it is installed, and beside it in a checkout.
CONFIG_FOLDER = (
    _PACKAGE / 'configs' if (_PACKAGE / 'configs').is_dir() else _PACKAGE.parent / 'configs'
)


def packaged_configs() -> dict[str, Path]:
    paths = CONFIG_FOLDER.rglob('*.py')
    return dict(sorted((path.stem, path) for path in paths if '_base_' not in path.parts))


def find_config(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    packaged, stem = packaged_configs(), path.name.removesuffix('.py')
    # A missing file in the user's own folder is a mistake, even if it has a packaged name.
    if stem in packaged and path.parent in (
        Path(),
        packaged[stem].parent.relative_to(CONFIG_FOLDER.parent),
    ):
        return packaged[stem]
    hint = ''.join(
        f'did you mean {close}? ' for close in difflib.get_close_matches(stem, packaged, 1)
    )
    raise InputError(
        f'{name} is neither a file nor a packaged config: {hint}`mmpca config` lists those.'
    )


def read_config(name: str, options: Mapping[str, object] | None = None) -> Config:
    path = find_config(name)
    try:
        config = Config.fromfile(path)
    except Exception as error:  # a config is Python, and can raise anything
        reason = ' '.join(str(error).split())
        raise InputError(
            f'Cannot read the config {path}: {type(error).__name__}: {reason}'
        ) from error
    if is_for_mmdet(config) and not importlib.util.find_spec('mmdet'):
        raise InputError(f'{path} needs MMDetection: pip install mmdet')
    change_config(config, options or {})
    return config


def users_keys(path: Path) -> set[str]:
    """The dotted keys that a config file sets, itself or through the user's own base files.

    All others are defaults, from the packaged `_base_` folder or from an `mmseg::` config.
    """
    if path.resolve().is_relative_to(CONFIG_FOLDER / '_base_'):
        return set()
    own = _without_bases(path)
    if own is None:
        return dotted_keys(read_config(str(path)).to_dict())
    bases = [path.parent / name for name in Config._get_base_files(str(path)) if '::' not in name]
    return dotted_keys(own.to_dict()).union(*map(users_keys, bases))


def _without_bases(path: Path) -> Config | None:
    """None if the file is not Python, or reads the values of its bases."""
    if path.suffix != '.py':
        return None
    try:
        # MMEngine takes the first `_base_` of a file, so this one inherits nothing.
        return Config.fromstring(f'_base_ = []\n{path.read_text("utf-8")}', '.py')
    except Exception:  # a config is Python, and can raise anything
        return None
