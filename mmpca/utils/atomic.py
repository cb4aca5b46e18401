"""Writing files so that they appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A file or folder to write, in a hidden scratch folder. On success it becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix='.', dir=path.parent) as scratch:
        draft = Path(scratch, f'draft{path.suffix}')
        yield draft
        os.replace(draft, path)


@contextmanager
def atomic_paths(*paths: Path) -> Iterator[list[Path]]:
    """For files that belong together: if one cannot be written, none appears."""
    with ExitStack() as stack:
        yield [stack.enter_context(atomic_path(path)) for path in paths]


def write_atomic(path: Path, content: bytes | str) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode(errors='replace') if isinstance(content, str) else content)
