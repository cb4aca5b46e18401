"""`mmpca.plan`."""

import sys
from pathlib import Path

from mmengine.config import Config

from ..planning.options import DEFAULT_PRESET, PlanOptions
from ..planning.planner import make_plan
from ..utils.atomic import write_atomic
from ..utils.errors import require_new_file, writing_to
from .arguments import StrPath, checked_data_options


def plan(
    folder: StrPath,
    *,
    out: StrPath | None = None,
    preset: str = DEFAULT_PRESET,
    steps: int | None = None,
    instances: bool = False,
    device: str | None = None,
    **data_options: object,
) -> Config:
    """The config that `train` would use for a folder of data.

    Args:
        folder: A data set in any supported format.
        out: A new `.py` file to write it to.
        preset, steps, instances, device, **data_options: As for `train`.

    Returns:
        An MMEngine config, to change and give to `train`. `plan_choices` holds its reasons.

    Example:
        >>> config = mmpca.plan('my_data')
        >>> config.optim_wrapper.optimizer.lr /= 2
        >>> mmpca.train(config, work_dir='slower')
    """
    options = PlanOptions(preset, steps, instances, data=checked_data_options(data_options))
    if out is not None:
        require_new_file(Path(out), '.py')
    made = make_plan(Path(folder).expanduser(), options, device)
    sys.stderr.writelines(f'{line}\n' for line in made.problems)
    if out is not None:
        with writing_to(out):
            write_atomic(Path(out), made.text())
        print(f'{made.summary()}\n\nWrote {out}. Train it with: mmpca train {out}')
    return made.config()
