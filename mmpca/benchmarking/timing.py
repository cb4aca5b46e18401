"""Timing tasks in turn, so that a machine's slow spells fall on all of them alike."""

import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import torch

from ..utils.progress import progress

Name = TypeVar('Name', bound=Hashable)
# A task this short is much slower when another has just emptied the cache.
CACHE_BOUND_SECONDS = 0.25


def time_in_turn(
    tasks: Mapping[Name, Callable[[], object]],
    rounds: int,
    seconds: float,
    device: str | torch.device = 'cpu',
) -> dict[Name, float]:
    """Each task's median time in seconds, after a run to warm up.

    A task that would take over `seconds` in all runs in fewer rounds, evenly spread. If its
    warm-up alone takes that long, that run is its time.
    """
    device = torch.device(device)
    warm_up = {
        name: _time(task, device)
        for name, task in progress(tasks.items(), 'Warming up', len(tasks))
    }
    turns = {name: min(rounds, int(seconds / taken)) for name, taken in warm_up.items()}
    times: dict[Name, list[float]] = {name: [] for name in tasks}
    for done in progress(range(rounds), 'Timing', rounds):
        for name, task in tasks.items():
            if len(times[name]) * rounds < turns[name] * (done + 1) - rounds / 2:
                if warm_up[name] < CACHE_BOUND_SECONDS:
                    task()
                times[name].append(_time(task, device))
    return {name: statistics.median(times[name] or [warm_up[name]]) for name in tasks}


def _time(task: Callable[[], object], device: torch.device) -> float:
    _wait_for(device)
    start = time.perf_counter()
    task()
    _wait_for(device)
    return time.perf_counter() - start


def _wait_for(device: torch.device) -> None:
    """An accelerator only queues its work."""
    if device.type == 'mps':
        torch.mps.synchronize()
    elif device.type != 'cpu':
        getattr(torch, device.type).synchronize(device)
