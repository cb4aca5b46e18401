"""The configs that a benchmark compares, and their checkpoints."""

from ..errors import InputError

NO_CHECKPOINT = '-'


def checkpoint_for_each(configs: list[str], checkpoints: list[str] | None) -> list[str | None]:
    checkpoints = checkpoints or [NO_CHECKPOINT] * len(configs)
    if len(checkpoints) != len(configs):
        raise InputError(
            f'There are {len(configs)} configs and {len(checkpoints)} checkpoints: give one for '
            f'each, or {NO_CHECKPOINT} where there is none.'
        )
    return [None if each == NO_CHECKPOINT else each for each in checkpoints]
