"""The images that a command is given."""

import sys
from collections.abc import Iterable
from pathlib import Path

from ..datasets.images import SUFFIXES, list_images
from ..utils.errors import InputError
from ..utils.output_folder import RECORD


def find_images(paths: list[Path], kind: str = 'photos') -> list[Path]:
    images: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f'{path} does not exist: give {kind}, or folders of them.')
        found = [path]
        if path.is_dir():
            found = [file for file in list_images(path)
                     if file.parent == path or not (file.parent / RECORD).exists()]  # fmt: skip
        if not found:
            raise InputError(
                f'{path} holds no {kind}: their names must end in {", ".join(SUFFIXES)}.'
            )
        for image in found:
            images.setdefault(image.resolve(), image)
    return list(images.values())


def fail_if_skipped(failures: list[str], total: int, kind: str) -> None:
    if failures:
        print('\n'.join(failures), file=sys.stderr)
        raise InputError(f'{len(failures)} of {total} {kind} were skipped, as listed above.')


def require_apart(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    resolved = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in resolved:
            raise InputError(f'{path} is both an input and an output: choose another --out.')
