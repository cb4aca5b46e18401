"""A plan's network and loading steps outside any run, for the trials that decide the plan."""

import contextlib
import copy
import io
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

from ..datasets import transforms
from ..datasets.input_channels import adapt_to_channels
from ..datasets.samples import Data, Sample
from ..engine.loading import build_model
from ..models.segmentor import PCASegmentor
from ..utils.precision import tune_model
from .plan import Settings


@contextlib.contextmanager
def outside_a_run() -> Iterator[None]:
    """Keeps the caller's random numbers, and silences MMEngine's list of every parameter."""
    state, level = np.random.get_state(), logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with (
            torch.random.fork_rng(devices=[]),
            contextlib.redirect_stdout(io.StringIO()),
            DefaultScope.overwrite_default_scope('mmseg'),
        ):
            yield
    finally:
        logging.disable(level)
        np.random.set_state(state)


def pretrained(
    model: Settings, data: Data, device: torch.device, precision: str = 'auto'
) -> PCASegmentor:
    config = Config(dict(model=copy.deepcopy(model)))
    adapt_to_channels(config, data.photo_coding.channels)
    network = build_model(config, None)
    network.init_weights()
    tune_model(network.to(device), precision)
    return network


def loaded(
    data: Data,
    samples: Sequence[Sample],
    steps: Sequence[Settings],
    extras: Iterable[Settings] = (),
) -> Iterator[transforms.Sample]:
    """`extras` are further keys for each sample."""
    pipeline = Compose(transforms.own_pipeline(steps))
    for sample, extra in itertools.zip_longest(samples, extras):
        yield pipeline(
            sample.info() | (extra or {}) | {'photo_coding': data.photo_coding.as_dict()}
        )
