"""The settings and the data that decide what a run learns, which a resumed run must share."""

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.runner import Runner

from ..utils.config_parts import hooks_of

SECTIONS = ('model', 'train_dataloader', 'optim_wrapper', 'param_scheduler', 'auto_scale_lr')
# Speed, precision, testing, the first weights, and where the data is: `_data` covers what it is.
FREE_TO_CHANGE = re.compile(
    r'train_dataloader\.(num_workers|persistent_workers|pin_memory|prefetch_factor|timeout'
    r'|multiprocessing_context)|optim_wrapper\.(type|loss_scale|dtype|optimizer\.(fused|foreach))'
    r'|.*\.(_scope_|test_cfg|init_cfg|pretrained|with_cp|data_root|backend_args)\b'
)
# They train alike, and earlier releases' configs name the first.
SEGMENTORS = {'EncoderDecoder', 'PCASegmentor'}
MOST_SAMPLES = 1000
MOST_BYTES = 2**16


def run_settings(runner: Runner) -> dict[str, Any]:
    """Plain values by their dotted keys."""
    config = runner.cfg.to_dict()
    chosen = {name: config.get(name) for name in SECTIONS}
    chosen['EMAHook'] = hooks_of(runner.cfg, 'EMAHook')
    settings = {key: value for key, value in _flat(chosen) if not FREE_TO_CHANGE.match(key)}
    return settings | {
        'the training data': _data(runner.train_dataloader.dataset),
        'the number of processes': runner.world_size,
        'the loop': type(runner.train_loop).__name__,
    }


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f'{key} was {before.get(key)} and is now {now.get(key)}'
        for key in {**before, **now}
        if before.get(key) != now.get(key) and {before.get(key), now.get(key)} != SEGMENTORS
    ]


def _flat(value: object, key: str = '') -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | list | tuple):
        for name, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _flat(item, f'{key}.{name}'.removeprefix('.'))
    elif isinstance(value, str | Path):
        yield key, os.path.basename(value) if os.path.isabs(value) else str(value)
    elif value is None or type(value) in (bool, int, float):
        yield key, value
    else:  # such as a class, in a config that imports them
        yield key, getattr(value, '__name__', type(value).__name__)


def _data(dataset: Any) -> str:
    """It stays the same when the folder moves. It reads only the start of a sample of files."""
    count, checksum = len(dataset), 0
    indices = (
        range(0, count, count // MOST_SAMPLES + 1) if hasattr(dataset, 'get_data_info') else ()
    )
    for index in indices:
        info = dataset.get_data_info(index)
        parts: list[object] = [_file(info.get(key)) for key in ('img_path', 'seg_map_path')]
        for instance in info.get('instances', ()):
            parts += map(float, [*instance.get('bbox', ()), instance.get('bbox_label', 0)])
        checksum = zlib.crc32(repr(parts).encode(), checksum)
    return f'{count} samples (checksum {checksum:08x})'


def _file(path: str | None) -> tuple[int, int] | None:
    if not path or not os.path.isfile(path):
        return None
    with open(path, 'rb') as file:
        return os.path.getsize(path), zlib.crc32(file.read(MOST_BYTES))
