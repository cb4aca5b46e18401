"""Checking the arguments that several functions take."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from mmengine.config import Config

from ..datasets.reading import OPTIONS
from ..utils.config_files import read_config
from ..utils.config_keys import suggestion
from ..utils.errors import InputError

StrPath = str | os.PathLike[str]


def checked_data_options(given: Mapping[str, object]) -> dict[str, object]:
    """The options of `read_data` among a function's keywords, as a config can hold them."""
    for name in given.keys() - set(OPTIONS):
        raise InputError(f'There is no option {name}: {suggestion(name, OPTIONS)}see docs/api.md.')
    plain = {name: _plain(value) for name, value in given.items()}
    return {name: value for name, value in plain.items() if value not in (None, 'auto')}


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def own_config(source: StrPath | Config) -> Config:
    """A config that may be changed without surprising the caller."""
    return copy.deepcopy(source) if isinstance(source, Config) else read_config(os.fspath(source))


def set_work_dir(config: Config, work_dir: StrPath | None, options: Mapping[str, object]) -> None:
    """The argument wins over the config's own, and that over a folder named after the config."""
    if work_dir is None:
        name = Path(config.filename or 'config').stem
        work_dir = config.get('work_dir') or Path('work_dirs', name)
    elif Path(str(options.get('work_dir', work_dir))) != Path(work_dir):
        raise InputError('--work-dir would replace the option work_dir: give only one of them.')
    config.work_dir = os.path.expanduser(work_dir)
