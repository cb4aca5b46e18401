"""The config that a command runs."""

from typing import Any

from mmengine.config import Config

from ..config_files import read_config
from ..stack.without_mmdet import import_mmseg_alone


def command_config(name: str, changes: dict[str, Any] | None = None) -> Config:
    """Call it before importing anything that loads MMSeg's models."""
    config = read_config(name, changes)
    if 'mmdet' not in str(config.to_dict()):
        import_mmseg_alone()
    return config
