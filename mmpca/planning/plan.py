"""A plan: a config's settings and the reason for each choice, as a file or a summary."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..utils.choices import Choice

if TYPE_CHECKING:
    from mmengine.config import Config

WIDTH = 100
INDENT = '    '

# A part of a config.
Settings = dict[str, Any]


@dataclass(frozen=True)
class Code:
    """A setting that is written as an expression, such as the name of an earlier one."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass
class Plan:
    """`problems` are the warnings about the data that it was made for."""

    settings: Settings
    choices: list[Choice]
    problems: Sequence[str] = ()

    def text(self) -> str:
        """A config that inherits from no file, so it can move to any folder or machine."""
        lines = ['# Written by `mmpca plan`. Edit it freely, and train it with `mmpca train FILE`.']
        choices = [choice._asdict() for choice in self.choices]
        for name, value in {**self.settings, 'plan_choices': choices}.items():
            lines += _lines(f'{name} = ', value, '', '')
        return '\n'.join(lines) + '\n'

    def config(self) -> 'Config':
        from mmengine.config import Config

        text = self.text()
        return Config(Config.fromstring(text, '.py').to_dict(), cfg_text=text)

    def summary(self) -> str:
        return '\n'.join(
            textwrap.fill(
                f'{value}. {reason}',
                WIDTH,
                initial_indent=f'{topic:14}',
                subsequent_indent=' ' * 14,
            )
            for topic, value, reason in self.choices
        )


def _parts(value: object) -> tuple[str, list[tuple[str, object]], str] | None:
    """A container's opening, its items with what precedes each, and its closing."""
    if isinstance(value, list):
        return '[', [('', each) for each in value], ']'
    if isinstance(value, dict) and all(key.isidentifier() for key in value):
        return 'dict(', [(f'{key}=', each) for key, each in value.items()], ')'
    if isinstance(value, dict):
        return '{', [(f'{key!r}: ', each) for key, each in value.items()], '}'
    return None


def _one_line(value: object) -> str:
    if isinstance(value, str):  # MMEngine would evaluate what a path has in double braces
        return repr(value).replace('{', r'\x7b')
    if isinstance(value, tuple):
        return f'({", ".join(map(_one_line, value))}{"," * (len(value) == 1)})'
    if (parts := _parts(value)) is None:
        return repr(value)
    opening, items, closing = parts
    return opening + ', '.join(key + _one_line(each) for key, each in items) + closing


def _lines(key: str, value: object, indent: str, end: str) -> list[str]:
    line, parts = f'{indent}{key}{_one_line(value)}{end}', _parts(value)
    if parts is None or len(line) <= WIDTH:
        return [line]
    opening, items, closing = parts
    inner: list[str] = []
    is_open = False
    for item_key, each in items:
        lines = _lines(item_key, each, indent + INDENT, ',')
        is_plain = len(lines) == 1 and not isinstance(each, dict)
        joined = f'{inner[-1]} {lines[0].lstrip()}' if is_open and is_plain else ''
        if 0 < len(joined) <= WIDTH:
            inner[-1] = joined
        else:
            inner += lines
        is_open = is_plain
    return [f'{indent}{key}{opening}', *inner, f'{indent}{closing}{end}']
