"""The images that a command is given."""

import sys
from collections.abc import Iterable
from pathlib import Path

from ..datasets.images import OTHER_FORMATS, SUFFIXES
from ..datasets.scan import is_image, walk
from ..utils.errors import InputError
from ..utils.output_folder import RECORD

VIDEO_SUFFIXES = ('.avi', '.m4v', '.mkv', '.mov', '.mp4', '.webm')


def find_images(paths: list[Path], kind: str = 'images') -> list[Path]:
    """Each file that is named, and the images in each folder, less our own outputs."""
    images: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f'{path} does not exist: give {kind}, or folders of them.')
        is_searched = path.is_dir() and not _other_format(path)
        for image in _images_in(path, kind) if is_searched else [path]:
            images.setdefault(image.resolve(), image)
    return list(images.values())


def _images_in(folder: Path, kind: str) -> list[Path]:
    files = sorted(folder / name for name in walk(folder))
    files = [each for each in files if each.parent == folder or not (each.parent / RECORD).exists()]
    passed_over: dict[str, list[Path]] = {}
    for file in files:
        if what := _other_format(file):
            passed_over.setdefault(f'is {what}: export it as TIFF or PNG', []).append(file)
        elif file.suffix.lower() in VIDEO_SUFFIXES:
            passed_over.setdefault('is a video: give `mmpca predict` its own path', []).append(file)
    notes = [
        f'{some[0]}{f" (and {len(some) - 1} more)" * (len(some) > 1)} {what}.'
        for what, some in passed_over.items()
    ]
    if not (images := [each for each in files if is_image(each.name)]):
        usual = f'Their names must end in {", ".join(SUFFIXES)}.'
        raise InputError(f'{folder} holds no {kind}. {" ".join(notes) or usual}')
    for note in notes:
        print(f'Left out: {note}', file=sys.stderr)
    return images


def _other_format(path: Path) -> str | None:
    name = path.name.lower()
    return next((what for what, endings in OTHER_FORMATS.items() if name.endswith(endings)), None)


def fail_if_skipped(failures: list[str], total: int, kind: str) -> None:
    if failures:
        print('\n'.join(failures), file=sys.stderr)
        raise InputError(f'{len(failures)} of {total} {kind} were skipped, as listed above.')


def require_apart(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    resolved = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in resolved:
            raise InputError(f'{path} is both an input and an output: choose another --out.')
