"""The error for mistakes that a user can put right."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Bad data, config or checkpoint. The message is one line: the cause, then the fix."""


def first_few(items: Sequence[object], limit: int = 5) -> str:
    """List `items` for a message, cut short after `limit`."""
    shown = ', '.join(str(item) for item in items[:limit])
    return shown if len(items) <= limit else f'{shown} and {len(items) - limit} more'


@contextmanager
def writing_to(out: object) -> Iterator[None]:
    """Turn a failure to write a command's `--out` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f'Cannot write to {out} ({error}): choose another --out.') from None


def refuse_to_replace(*outputs: Path) -> None:
    for path in outputs:
        if path.exists():
            raise InputError(f'{path} exists: remove it, or choose another --out.')


def require_new_file(path: Path, suffix: str) -> None:
    if path.suffix != suffix:
        raise InputError(f'{path} does not end in {suffix}: choose another --out.')
    refuse_to_replace(path)
