"""A plan's choices. Its config holds them as data, for the report."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

COMMENT = re.compile(r'^ *# \[(\w[\w ]*)\] (.*(?:\n *#   .*)*)', re.MULTILINE)


class Choice(NamedTuple):
    """Such as `Choice('Scale', 'Native resolution', 'Shrinking would lose thin parts.')`."""

    topic: str
    value: str
    reason: str


def choices_of(config: Mapping[str, Any]) -> list[Choice]:
    """Those that a planned config holds. Any other config has none."""
    return [Choice(**choice) for choice in config.get('plan_choices', ())]


def choices_in(config_text: str) -> list[Choice]:
    """The choices that `as_comment` wrote into a config."""
    choices = []
    for topic, lines in COMMENT.findall(config_text):
        value, _, reason = re.sub(r'\n *#   ', ' ', lines).partition('. ')
        choices.append(Choice(topic, value, reason))
    return choices
