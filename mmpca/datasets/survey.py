"""Reading facts from many files, with a progress bar, and a cache that notices any change."""

import contextlib
import functools
import gc
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from ..utils.atomic import write_atomic
from ..utils.errors import InputError
from ..utils.progress import progress
from .scan import is_image
from .side_files import ENDINGS, side_paths

# A survey that is quicker than this leaves no file in the cache, and shows no bar.
SLOW_SECONDS = 1.0


class Job(NamedTuple):
    """`work()` returns JSON data that depends on nothing but `files` and `key`."""

    files: Sequence[str]
    work: Callable[[], object]
    key: str = ''


def cache_file(topic: str, about: Path, key: str, suffix: str = '.json') -> Path:
    """Where in the user's cache folder to keep something about a file or folder."""
    name = hashlib.sha256(os.fsencode(about.resolve()) + key.encode()).hexdigest()[:32]
    return platformdirs.user_cache_path('mmpca') / topic / f'{name}{suffix}'


class Survey:
    def __init__(self, root: Path) -> None:
        self.file = cache_file('surveys', root, _code())
        self.known = _load(self.file)
        self.stamps: dict[str, str] = {}
        self.has_side_files = functools.cache(_has_side_files)
        self.seconds = 0.0

    def run(self, topic: str, jobs: Sequence[Job]) -> list[Any]:
        """Each job's result, or the InputError that it raised. Errors are not cached."""
        known = self.known.setdefault(topic, {})
        names = ['\n'.join([*job.files, job.key]) for job in jobs]
        stamps = [' '.join(map(self._stamp, job.files)) for job in jobs]
        entries = [known.get(name) for name in names]
        results = [entry and entry[1] for entry in entries]
        stale = [i for i, entry in enumerate(entries) if not entry or entry[0] != stamps[i]]
        for index, result in zip(stale, self._work([jobs[i] for i in stale], topic), strict=True):
            results[index] = result
            if not isinstance(result, InputError):
                known[names[index]] = stamps[index], result
        return results

    def of_files(
        self, topic: str, read: Callable[[str], object], paths: Sequence[str]
    ) -> list[Any]:
        return self.run(topic, [Job([path], functools.partial(read, path)) for path in paths])

    def save(self) -> None:
        if self.seconds >= SLOW_SECONDS:
            # A home folder that is full or read-only costs time, and nothing else.
            with contextlib.suppress(OSError):
                write_atomic(self.file, json.dumps(self.known, separators=(',', ':')))

    def _stamp(self, path: str) -> str:
        if path not in self.stamps:
            has_side_files = is_image(path) and self.has_side_files(os.path.dirname(path))
            files = filter(None, [path, *(side_paths(path) if has_side_files else ())])
            self.stamps[path] = ' '.join(map(_stamp_of, files))
        return self.stamps[path]

    def _work(self, jobs: list[Job], topic: str) -> list[object]:
        start, results = time.monotonic(), []
        # Decoders leave cycles that hold pixels.
        with collector_paused(not jobs), ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            pending = pool.map(_attempt, jobs)
            try:
                for result in pending:
                    results.append(result)
                    if time.monotonic() - start > SLOW_SECONDS and len(results) < len(jobs):
                        results += progress(pending, f'Reading {topic}', len(jobs) - len(results))
            finally:
                pool.shutdown(cancel_futures=True)  # so that Ctrl+C stops at once
        self.seconds += time.monotonic() - start
        return results


@contextlib.contextmanager
def collector_paused(paused: bool = True) -> Iterator[None]:
    """The garbage collector would take half the time of loading many small lists."""
    was_enabled = gc.isenabled()
    (gc.disable if paused else gc.enable)()
    try:
        yield
    finally:
        (gc.enable if was_enabled else gc.disable)()


def or_raise(results: list[Any]) -> list[Any]:
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results


def _stamp_of(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return 'missing'
    # Copying can keep the time of modification, but not the last two.
    return f'{status.st_size}@{status.st_mtime_ns}@{status.st_ctime_ns}@{status.st_ino}'


def _has_side_files(folder: str) -> bool:
    """Quicker than looking for those of each image."""
    with contextlib.suppress(OSError):
        return any(name.lower().endswith(ENDINGS) for name in os.listdir(folder or '.'))
    return False


def _attempt(job: Job) -> object:
    try:
        return json.loads(json.dumps(job.work()))  # as it will come from the cache
    except InputError as error:
        return InputError(str(error))  # the traceback would keep the pixels alive


@functools.lru_cache(maxsize=4)
def _load(file: Path) -> dict[str, dict[str, Any]]:
    """One dict for the process, which every survey of that folder adds to."""
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}


@functools.cache
def _code() -> str:
    """Another version of the readers may find other facts."""
    paths = sorted(Path(__file__).parent.rglob('*.py'))
    return hashlib.sha256(b''.join(map(Path.read_bytes, paths))).hexdigest()
