"""The models that a benchmark compares: model files, or configs with their checkpoints."""

from pathlib import Path
from typing import NamedTuple

from mmengine.config import Config

from ..modelfile.checkpoint import Checkpoint, read_checkpoint
from ..utils.config_files import find_config, read_config
from ..utils.config_options import change_config
from ..utils.errors import InputError
from ..utils.model_format import names_model

NO_CHECKPOINT = '-'


class Entry(NamedTuple):
    path: Path  # its stem names the row
    config: Config
    checkpoint: Checkpoint | None
    is_model_file: bool = False

    @property
    def arguments(self) -> tuple[str | Config, str | None]:
        """The `model` and the `checkpoint` that `mmpca.test` takes for it."""
        source = self.checkpoint.source if self.checkpoint else None
        return (source, None) if source and self.is_model_file else (self.config, source)


def read_entries(
    names: list[str], checkpoints: list[str] | None, changes: dict[str, object] | None
) -> list[Entry]:
    """`checkpoints` has one item for each of `names` that is a config."""
    count = sum(not names_model(name) for name in names)
    checkpoints = list(checkpoints or [NO_CHECKPOINT] * count)
    if len(checkpoints) != count:
        raise InputError(
            f'There are {count} configs and {len(checkpoints)} checkpoints: give one for each, or '
            f'{NO_CHECKPOINT} where there is none.'
        )
    entries = []
    for name in names:
        if names_model(name):
            checkpoint, path = read_checkpoint(name), Path(name).absolute()
            config = checkpoint.config()
            change_config(config, changes or {})
            run = Path(f'{path.parent}{path.suffix}') if path.stem == 'model' else path
            entries.append(Entry(run, config, checkpoint, True))
        else:
            source = checkpoints.pop(0)
            weights = None if source == NO_CHECKPOINT else read_checkpoint(source)
            entries.append(Entry(find_config(name), read_config(name, changes), weights))
    return entries
