"""Predicting many files, with reading and writing in the model's shadow and bounded memory."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.images import photo_size, read_photo
from ..errors import InputError
from .predictor import Predictor

# Three chunks are alive at a time: one being read, one in the model, and one being written.
CHUNK_PHOTOS = 16
CHUNK_PIXELS = 2**25
# The logits of many classes outweigh the photo: 150 of them take 50 times as much for a pixel.
CLASSES_PER_PHOTO = 4

Writer = Callable[[Path, np.ndarray, Any], None]


def predict_files(
    predictor: Predictor, paths: Sequence[Path], write: Writer
) -> Iterator[InputError | None]:
    """Call `write(path, photo, inferred)` from threads. Yields each file's error, or None."""

    def read(path: Path) -> tuple[np.ndarray, dict[str, Any]]:
        photo = read_photo(path)
        return photo, predictor.prepare(photo, path)

    count = max(1, min(CHUNK_PHOTOS, CHUNK_PHOTOS * CLASSES_PER_PHOTO // len(predictor.palette)))
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        chunks = ({p: pool.submit(read, p) for p in chunk} for chunk in _chunks(paths, count))
        reading = next(chunks, {})
        writing: dict[Path, Future] = {}
        while reading:
            current, reading = reading, next(chunks, {})
            good = {path: job.result() for path, job in current.items() if not _input_error(job)}
            results = predictor.infer([prepared for _, prepared in good.values()])
            yield from map(_input_error, writing.values())
            # A file that could not be read keeps its failed job.
            writing = current | {
                path: pool.submit(write, path, photo, result)
                for (path, (photo, _)), result in zip(good.items(), results, strict=True)
            }
        yield from map(_input_error, writing.values())


def _input_error(job: Future) -> InputError | None:
    """Wait for `job`. Any other error, such as a full disk, ends the run."""
    try:
        job.result()
    except InputError as error:
        return InputError(str(error))  # the original's traceback would keep the photo alive
    return None


def _chunks(paths: Sequence[Path], count: int) -> Iterator[list[Path]]:
    chunk: list[Path] = []
    pixels = 0
    for path in paths:
        chunk.append(path)
        pixels += _pixels(path)
        if len(chunk) == count or pixels >= CHUNK_PIXELS:
            yield chunk
            chunk, pixels = [], 0
    if chunk:
        yield chunk


def _pixels(path: Path) -> int:
    try:
        return math.prod(photo_size(path))
    except InputError:
        return 0  # reading it will say why
