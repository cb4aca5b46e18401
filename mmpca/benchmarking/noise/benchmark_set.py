"""A fixed set of noisy test masks, and its file."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from ...baselines.morphology import Cleanup
from ...utils.atomic import write_atomic
from ...utils.errors import InputError

FORMAT, FORMAT_VERSION = 'mmpca.noise-bench', 1
SETTINGS = ('aligned', 'unaligned')
BINS = ('0.5-0.6', '0.6-0.7', '0.7-0.8', '0.8-0.9', '0.9-1')
# The clean shapes are inputs too, as a noise of this name in the last bin.
CLEAN = 'clean'


class Case(NamedTuple):
    """The `number`th input in a bin of a noise. `shape` is the index of its clean mask."""

    noise: str
    bin: int
    number: int
    shape: int
    bits: np.ndarray

    @property
    def file_name(self) -> str:
        return f'{self.noise}/{BINS[self.bin]}_{self.number:04}.png'


@dataclass
class Setting:
    """The aligned or the unaligned half of a set.

    Attributes:
        cleanups: For each noise, the morphological clean-up that was best on the training split.
        mean_shape: Where most training shapes are, if they are aligned.
    """

    name: str
    shapes: list[np.ndarray]
    cases: list[Case]
    cleanups: dict[str, Cleanup]
    mean_shape: np.ndarray | None

    def noisy(self, case: Case) -> np.ndarray:
        return _unpacked(case.bits, self.shapes[case.shape].shape)

    def chosen(self, per_bin: int | None) -> list[Case]:
        """The first `per_bin` of each bin, which are a random sample, and all clean shapes."""
        return [
            case
            for case in self.cases
            if per_bin is None or case.number < per_bin or case.noise == CLEAN
        ]


def save_set(path: Path, settings: list[Setting], origin: dict[str, Any]) -> None:
    """The file appears whole or not at all. `origin` says how it was made."""
    arrays: dict[str, np.ndarray] = {}
    details = {}
    for setting in settings:
        noises = list(setting.cleanups)
        rows = [(noises.index(case.noise), *case[1:4]) for case in setting.cases]
        own = dict(
            sizes=np.array([shape.shape for shape in setting.shapes], np.int32),
            shapes=np.concatenate([np.packbits(shape) for shape in setting.shapes]),
            cases=np.array(rows, np.int32),
            inputs=np.concatenate([case.bits for case in setting.cases]),
        )
        if setting.mean_shape is not None:
            own['mean_shape'] = setting.mean_shape
        arrays |= {f'{setting.name}.{name}': array for name, array in own.items()}
        details[setting.name] = list(setting.cleanups.items())
    header = dict(format=FORMAT, format_version=FORMAT_VERSION, origin=origin, noises=details)
    # One entry, because safetensors orders several at random, and equal sets would differ.
    write_atomic(path, safetensors.numpy.save(arrays, {'mmpca': json.dumps(header)}))


def load_setting(path: Path, name: str) -> Setting:
    try:
        with safetensors.safe_open(path, framework='numpy') as file:
            header = json.loads((file.metadata() or {})['mmpca'])
            if header['format_version'] != FORMAT_VERSION:
                raise InputError(
                    f'{path} has format version {header["format_version"]}, and this release reads '
                    f'version {FORMAT_VERSION}: upgrade mmpca.'
                )
            own = [key for key in file.keys() if key.startswith(f'{name}.')]  # noqa: SIM118
            arrays = {key.partition('.')[2]: file.get_tensor(key) for key in own}
        return _setting(name, header['noises'][name], arrays)
    except InputError:
        raise
    except (OSError, LookupError, ValueError, safetensors.SafetensorError):
        raise InputError(
            f'{path} is missing, damaged or no benchmark set: make one with `mmpca noise-bench '
            'build`.'
        ) from None


def _setting(name: str, noises: list[Any], arrays: dict[str, np.ndarray]) -> Setting:
    sizes, rows = arrays['sizes'].tolist(), arrays['cases'].tolist()
    shapes = list(map(_unpacked, _pieces(arrays['shapes'], sizes), sizes))
    inputs = _pieces(arrays['inputs'], [sizes[row[3]] for row in rows])
    cases = [
        Case(noises[noise][0], bin_index, number, shape, bits)
        for (noise, bin_index, number, shape), bits in zip(rows, inputs, strict=True)
    ]
    cleanups = {
        noise: Cleanup(tuple(map(tuple, smoothing)), *flags)
        for noise, (smoothing, *flags) in noises
    }
    return Setting(name, shapes, cases, cleanups, arrays.get('mean_shape'))


def _pieces(bits: np.ndarray, sizes: list[Any]) -> Iterator[np.ndarray]:
    """Each mask starts on a new byte."""
    start = 0
    for size in sizes:
        end = start + math.ceil(math.prod(size) / 8)
        yield bits[start:end]
        start = end


def _unpacked(bits: np.ndarray, size: Any) -> np.ndarray:
    return np.unpackbits(bits, count=math.prod(size)).reshape(size).view(bool)
