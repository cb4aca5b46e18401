"""What the benchmark scores: functions from cases and their noisy masks to cleaned masks."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...datasets.shape_sources import read_binary_mask
from ...denoising.denoiser import Denoiser
from ...utils.errors import InputError, first_few
from .benchmark_set import Case, Setting

Method = Callable[[Sequence[Case], Sequence[np.ndarray]], Sequence[np.ndarray]]
UNCHANGED = 'Input unchanged'


def untrained_methods(setting: Setting) -> dict[str, Method]:
    methods: dict[str, Method] = {
        UNCHANGED: lambda cases, masks: masks,
        'Best morphology': lambda cases, masks: [
            setting.cleanups[case.noise](mask) for case, mask in zip(cases, masks, strict=True)
        ],
    }
    if (mean_shape := setting.mean_shape) is not None:
        methods['Mean shape'] = lambda cases, masks: [mean_shape] * len(masks)
    return methods


def model_method(denoiser: Denoiser, setting: Setting) -> Method:
    clean = denoiser.as_framed if setting.name == 'aligned' else denoiser
    return lambda cases, masks: clean(masks)


def folder_method(folder: Path, setting: Setting, needed: Sequence[Case]) -> Method:
    """An outside method's outputs, named as `noise-bench export` names the inputs."""
    root = folder / setting.name
    if missing := [case.file_name for case in needed if not (root / case.file_name).is_file()]:
        raise InputError(
            f'{root} lacks {first_few(missing, 3)}: write an output for each file of `noise-bench '
            'export`, or give the --setting and --per-bin that you exported.'
        )

    def read(case: Case, noisy: np.ndarray) -> np.ndarray:
        output = read_binary_mask(root / case.file_name, 'binary')
        if output.shape != noisy.shape:
            raise InputError(
                f'{root / case.file_name} has {output.shape} pixels, but its input has '
                f'{noisy.shape}: save it at that size.'
            )
        return output

    return lambda cases, masks: list(map(read, cases, masks))
