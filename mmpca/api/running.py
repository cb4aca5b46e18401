"""What `train` and `test` share: the log before a run, and the Runner."""

import uuid
from collections.abc import Mapping

from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from ..training.runner import QuietRunner


def start_log(level: str = 'INFO') -> None:
    """A logger for what is said before the Runner has made its own."""
    MMLogger.get_instance(uuid.uuid4().hex, log_level=level)


def build_runner(
    config: Config, device: str | None, launcher: str, options: Mapping[str, object]
) -> Runner:
    # A config that a distributed run saved must not need a launcher for ever.
    config.launcher = options.get('launcher', launcher)
    if device is not None:
        config.device = str(device)
    return RUNNERS.build(config) if 'runner_type' in config else QuietRunner.from_cfg(config)
