"""Predicting many files, with reading and writing in the model's shadow and bounded memory."""

import functools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from ..datasets.images import Header, Raster, read_header, read_image
from ..utils.errors import InputError
from .prediction import Inferred, Prediction, Prepared, prediction_of
from .predictor import Predictor

# Three chunks are alive at a time: one being read, one in the model, and one being written.
CHUNK_IMAGES = 8
CHUNK_PIXELS = 2**24

Result = TypeVar('Result')


class Job(NamedTuple):
    """An image file, a slice of a stack, or a `frame` that has been read already."""

    path: Path
    stem: str  # of its outputs
    size: tuple[int, ...]
    page: int | None = None
    frame: np.ndarray | None = None
    header: Header | None = None


def predict_jobs(
    predictor: Predictor,
    jobs: Iterable[Job],
    write: Callable[[Job, Raster | None, Prediction], Result],
    needs_pixels: bool = True,
    probabilities: bool = False,
    threshold: float | None = None,
    min_area: int = 0,
) -> Iterator[Result | InputError]:
    """Call `write(job, raster, prediction)` from threads. Yields its result, or the job's error.

    Without `needs_pixels`, a large TIFF is never read whole, and its raster is None.
    """

    def read(job: Job) -> tuple[Raster | None, Prepared]:
        if job.frame is not None:
            return Raster(job.frame), predictor.prepare(job.frame, job.path, header=job.header)
        header = job.header or read_header(job.path)
        if header.by_rows and job.page is None and not needs_pixels:
            return None, predictor.prepare(job.path)
        raster = read_image(job.path, job.page)
        return raster, predictor.prepare(raster, job.path, header=header)

    def finish(job: Job, raster: Raster | None, inferred: Inferred) -> Result:
        return write(job, raster, prediction_of(inferred, predictor.classes, threshold, min_area))

    infer = functools.partial(predictor.infer, probabilities=probabilities or threshold is not None)
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        chunks = ([(job, pool.submit(read, job)) for job in chunk] for chunk in _chunks(jobs))
        reading = next(chunks, [])
        writing: list[Callable[[], Result] | InputError] = []
        while reading:
            current = [(job, _outcome(future.result)) for job, future in reading]
            reading = next(chunks, [])
            good = [each[1] for _, each in current if not isinstance(each, InputError)]
            results = iter(_inferred(infer, good))
            yield from map(_outcome, writing)
            writing = []
            for job, each in current:
                if isinstance(each, InputError):
                    writing.append(each)
                elif isinstance(result := next(results), InputError):
                    writing.append(result)
                else:
                    writing.append(pool.submit(finish, job, each[0], result).result)
        yield from map(_outcome, writing)


def _inferred(
    infer: Callable[[list[Prepared]], list[Inferred]], images: list[Prepared]
) -> list[Inferred | InputError]:
    """A large image is checked only as its tiles are read, so it can still fail by itself."""

    def alone(image: Prepared) -> Inferred | InputError:
        return _outcome(lambda: infer([image])[0])

    whole = iter(infer([each for each in images if each.input is not None]))
    return [alone(each) if each.input is None else next(whole) for each in images]


def _outcome(task: Callable[[], Result] | InputError) -> Result | InputError:
    """An error that is not about the input ends the run."""
    try:
        return task if isinstance(task, InputError) else task()
    except InputError as error:
        return InputError(str(error))  # the original's traceback would keep the image alive


def _chunks(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    chunk: list[Job] = []
    for job in jobs:
        chunk.append(job)
        if (
            len(chunk) == CHUNK_IMAGES
            or sum(math.prod(each.size) for each in chunk) >= CHUNK_PIXELS
        ):
            yield chunk
            chunk = []
    if chunk:
        yield chunk
