"""A plan's choices. They are written as comments in its config, and the report reads them back."""

import re
import textwrap
from typing import NamedTuple

COMMENT = re.compile(r'^ *# \[(\w[\w ]*)\] (.*(?:\n *#   .*)*)', re.MULTILINE)


class Choice(NamedTuple):
    """Such as `Choice('Scale', 'Native resolution', 'Shrinking would lose thin parts.')`."""

    topic: str
    value: str
    reason: str

    def as_comment(self, width: int) -> list[str]:
        # Class names are users' text. A line break would end the comment, and MMEngine evaluates
        # what stands in double braces, even in a comment.
        text = ''.join(
            each if each.isprintable() else ' ' for each in f'{self.value}. {self.reason}'
        )
        text = text.replace('{', '(').replace('}', ')')
        return textwrap.wrap(
            text, width, initial_indent=f'# [{self.topic}] ', subsequent_indent='#   '
        )


def choices_in(config_text: str) -> list[Choice]:
    """The choices that `as_comment` wrote into a config."""
    choices = []
    for topic, lines in COMMENT.findall(config_text):
        value, _, reason = re.sub(r'\n *#   ', ' ', lines).partition('. ')
        choices.append(Choice(topic, value, reason))
    return choices
