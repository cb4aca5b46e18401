"""What is wrong with a data set: one line for each kind of fault, with a count and examples."""

import re
from collections.abc import Sequence

from ..utils.errors import InputError, first_few

EXAMPLES = 4
ONE_OR_MANY = re.compile(r'\[([a-z ]*)\|([a-z ]*)\]')


class DataErrors(InputError):
    """Its message is the first of several faults."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        first, *others = lines
        super().__init__(first + (f' `mmpca check` lists {len(others)} more.' if others else ''))


class Problems:
    """In a template, `{}` stands for examples, `{n}` for their count, and `[is|are]` follows it."""

    def __init__(self) -> None:
        self._warnings: dict[str, list[object]] = {}
        self._errors: dict[str, list[object]] = {}

    def warn(self, template: str, *examples: object) -> None:
        if examples:
            self._warnings.setdefault(template, []).extend(examples)

    def refuse(self, template: str, *examples: object) -> None:
        """A fault that stops training. Reading goes on, so that `mmpca check` can list them all."""
        if examples:
            self._errors.setdefault(template, []).extend(examples)

    def failed(self, path: object, message: str) -> None:
        """Files that fail with the same message share a line."""
        template = message.replace(str(path), '{}', 1)
        self.refuse(template, path)

    @property
    def warnings(self) -> list[str]:
        return _lines(self._warnings)

    @property
    def errors(self) -> list[str]:
        return _lines(self._errors)

    def raise_errors(self) -> None:
        if self._errors:
            raise DataErrors(self.errors)


def _lines(found: dict[str, list[object]]) -> list[str]:
    lines = []
    for template, examples in found.items():
        line = ONE_OR_MANY.sub(r'\1' if len(examples) == 1 else r'\2', template)
        line = line.replace('{n}', str(len(examples)))
        lines.append(line.replace('{}', first_few(examples, EXAMPLES), 1))
    return lines
