"""A plan's choices. Its config holds them as data, for the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Choice(NamedTuple):
    """Such as `Choice('Scale', 'Native resolution', 'Shrinking would lose thin parts.')`."""

    topic: str
    value: str
    reason: str


def choices_of(config: Mapping[str, Any]) -> list[Choice]:
    """Those that a planned config holds. Any other config has none."""
    return [Choice(**choice) for choice in config.get('plan_choices', ())]
