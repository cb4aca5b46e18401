"""A folder of outputs in which a rerun replaces only what an earlier run wrote."""

import contextlib
import hashlib
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from .atomic import atomic_path, write_atomic
from .errors import InputError, first_few

# Lists a digest of each file that was written. Searches for input images skip its folder.
RECORD = '.mmpca-predictions'


class OutputFolder:
    """Refuses a folder in which writing `names` would destroy a file of the user's.

    That is one that mmpca did not write, or that was edited since. With no `names`, every file
    counts.
    """

    def __init__(self, path: Path, names: Iterable[str] | None = None) -> None:
        self.path, self._lock = path, threading.Lock()
        record = path / RECORD
        ours = set(record.read_bytes().split()) if record.is_file() else set()
        # A data set's masks/ must not be mixed with predictions, even under other names.
        files = set(map(path.joinpath, names or ()))
        if names is None or not ours:
            files.update(path.glob('[!.]*'))
        theirs = [
            f.name for f in files if f.is_file() and not (ours and _digest_of(f, f.name) in ours)
        ]
        if theirs:
            raise InputError(
                f'{path} holds files that are no predictions, or were edited since '
                f'({first_few(sorted(theirs), 3)}): move them, or choose another --out.'
            )

    def write(self, name: str, content: bytes) -> None:
        """May be called from several threads."""
        self._record(_digest(name, [content]))
        write_atomic(self.path / name, content)

    @contextlib.contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """For a file that a library writes by its path."""
        with atomic_path(self.path / name) as draft:
            yield draft
            self._record(_digest_of(draft, Path(name).name))

    def _record(self, digest: bytes) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock, (self.path / RECORD).open('ab') as record:
            record.write(b'\n' + digest)


def _digest_of(path: Path, name: str) -> bytes:
    with path.open('rb') as file:
        return _digest(name, iter(lambda: file.read(2**20), b''))


def _digest(name: str, content: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256(name.encode(errors='surrogateescape'))
    for part in content:
        digest.update(part)
    return digest.hexdigest()[:32].encode()
