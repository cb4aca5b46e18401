"""Predicting many files, with reading and writing in the model's shadow and bounded memory."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..datasets.images import read_photo
from ..utils.errors import InputError
from .prediction import Prediction, Prepared
from .predictor import Predictor

# Three chunks are alive at a time: one being read, one in the model, and one being written.
CHUNK_PHOTOS = 8
CHUNK_PIXELS = 2**24


class Job(NamedTuple):
    """An image file, a slice of a stack, or a frame that has been read already."""

    path: Path
    stem: str  # of its outputs
    size: tuple[int, ...]  # (0, 0) if the file is unreadable
    page: int | None = None
    frame: np.ndarray | None = None


Writer = Callable[[Job, Any, Prediction], Any]


def predict_jobs(
    predictor: Predictor, jobs: Iterable[Job], write: Writer, needs_pixels: bool = True
) -> Iterator[Any]:
    """Call `write(job, pixels, prediction)` from threads. Yields its result, or the job's error.

    Without `needs_pixels`, the pixels are None, and a large TIFF is never read whole.
    """

    def read(job: Job) -> tuple[Any, Prepared]:
        if job.frame is None and job.page is None and not needs_pixels:
            return None, predictor.prepare(job.path)
        pixels = read_photo(job.path, job.page) if job.frame is None else job.frame
        return pixels, predictor.prepare(pixels, job.path)

    def finish(job: Job, pixels: Any, size: tuple[int, ...], inferred: Any) -> Any:
        return write(job, pixels, predictor.finish(inferred, size))

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        chunks = ([(job, pool.submit(read, job)) for job in chunk] for chunk in _chunks(jobs))
        reading = next(chunks, [])
        writing: list[Any] = []
        while reading:
            current = [(job, _outcome(future)) for job, future in reading]
            reading = next(chunks, [])
            good = [each[1] for _, each in current if not isinstance(each, InputError)]
            results = iter(_infer(predictor, good))
            yield from map(_outcome, writing)
            writing = []
            for job, each in current:
                result = each if isinstance(each, InputError) else next(results)
                if not isinstance(result, InputError):
                    result = pool.submit(finish, job, each[0], each[1].size, result)
                writing.append(result)
        yield from map(_outcome, writing)


def _infer(predictor: Predictor, prepared: list[Prepared]) -> list[Any]:
    """A large image is checked only as its windows are read, so it can still fail by itself."""
    whole = iter(predictor.infer([each for each in prepared if each.input is not None]))
    return [
        _outcome(lambda each=each: predictor.infer([each])[0])
        if each.input is None
        else next(whole)
        for each in prepared
    ]


def _outcome(task: Any) -> Any:
    """The result of a future or a call. An error that is not about the input ends the run."""
    if isinstance(task, InputError):
        return task
    try:
        return task.result() if isinstance(task, Future) else task()
    except InputError as error:
        return InputError(str(error))  # the original's traceback would keep the image alive


def _chunks(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    chunk: list[Job] = []
    for job in jobs:
        chunk.append(job)
        if (
            len(chunk) == CHUNK_PHOTOS
            or sum(math.prod(each.size) for each in chunk) >= CHUNK_PIXELS
        ):
            yield chunk
            chunk = []
    if chunk:
        yield chunk
