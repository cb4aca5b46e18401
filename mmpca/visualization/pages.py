"""The HTML pages. Each is one file that holds its data, style and script, and fetches nothing."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import jinja2

PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name('page')),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: object) -> str:
    return PAGES.get_template(template).render(values)


def command_line(*words: str | Path) -> str:
    """To paste into a shell in any folder: each `Path` is made absolute."""
    texts = [os.path.abspath(word) if isinstance(word, Path) else word for word in words]
    return subprocess.list2cmdline(texts) if os.name == 'nt' else shlex.join(texts)


def model_words(model: Sequence[str | Path]) -> list[str | Path]:
    """A model may also be an address, or the name of a packaged config."""
    return [Path(word) if os.path.exists(word) else word for word in model]


def explain_command(model: Sequence[str | Path], image: Path, folder: Path | None) -> str:
    data = ('--data', folder) if folder else ()
    return command_line('mmpca', 'explain', *model_words(model), image, *data)
