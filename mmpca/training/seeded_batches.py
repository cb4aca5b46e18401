"""Training batches that depend on the seed and the step alone, whichever worker loads them."""

import copy
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmengine.dataset import InfiniteSampler
from mmengine.runner import Runner
from torch.utils.data import DataLoader, IterableDataset

DATA, MODEL, SAMPLER = range(3)  # unrelated streams of random numbers


def seed_for(runner: Runner, stream: int, step: int) -> int:
    words = np.random.SeedSequence([runner.seed, runner.rank, stream, step]).generate_state(1)
    return int(words[0])


def seed_cpu(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


def sampler_of(loader: DataLoader) -> Any:
    return getattr(loader.batch_sampler, 'sampler', loader.sampler)


def has_indexed_batches(loader: DataLoader) -> bool:
    """A streaming data set has no indices to seed or to skip."""
    is_stream = isinstance(loader.dataset, IterableDataset)
    return getattr(loader, 'batch_sampler', None) is not None and not is_stream


@dataclass
class _Batch:
    """Indices that seed the augmentation, in whichever process goes through them to load them."""

    indices: list
    seed: int

    def __iter__(self) -> Iterator:
        seed_cpu(self.seed)
        return iter(self.indices)

    def __len__(self) -> int:
        return len(self.indices)


class SeededBatches:
    """A batch sampler's batches from the runner's current step on. It skips indices, not images.

    Args:
        endless: Whether to pass over the data again and again, as a loop over iterations does.
        skip: How many batches the first iteration leaves out.
    """

    def __init__(self, runner: Runner, loader: DataLoader, endless: bool, skip: int) -> None:
        self.runner, self.endless, self.skip = runner, endless, skip
        self.batches: Any = loader.batch_sampler
        self.sampler = sampler_of(loader)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get('batches'), name)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[_Batch]:
        skip, self.skip = self.skip, 0
        batches = self._passes() if self.endless else self._pass(self.runner.epoch)
        for step, indices in enumerate(itertools.islice(batches, skip, None), self.runner.iter):
            yield _Batch(list(indices), seed_for(self.runner, DATA, step))

    def _pass(self, number: int) -> Iterator[list]:
        seed_cpu(seed_for(self.runner, SAMPLER, number))  # PyTorch's samplers seed from this
        return iter(self.batches)

    def _passes(self) -> Iterator[list]:
        if isinstance(self.sampler, InfiniteSampler):
            # A hook may have drawn from it, which it would not do again after a resume.
            self.sampler.indices = self.sampler._indices_of_rank()
        for number in itertools.count():
            if hasattr(self.sampler, 'set_epoch'):
                self.sampler.set_epoch(number)
            batches = self._pass(number)
            if (first := next(batches, None)) is None:
                return
            yield first
            yield from batches


def with_batches(loader: DataLoader, batches: SeededBatches) -> DataLoader:
    """A copy of `loader` with the very same data set, which hooks and loops look into."""
    loader._iterator = None  # ends any persistent workers that a hook has started
    seeded = copy.copy(loader)
    vars(seeded)['batch_sampler'] = batches  # a built loader refuses the assignment
    return seeded
