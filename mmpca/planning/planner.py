"""From a folder and options to a plan."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..datasets.reading import require_no_errors, survey_data
from ..datasets.samples import Data
from .options import PlanOptions
from .plan import Plan, Settings
from .presets import INSTANT
from .schedule import CPU, GPU, Budget


def make_plan(
    folder: str | Path,
    options: PlanOptions,
    device: str | None = None,
    work_dir: Path | None = None,
    recipe: Mapping[str, object] | None = None,
    budget: Budget | None = None,
) -> Plan:
    """Plan from the training split alone.

    Args:
        folder: A data set in any supported format.
        options: What kind of model is wanted, and how the data is read.
        device: The one that will train: by default CUDA, or else the CPU.
        work_dir: Where a teacher's masks are written. Without one, the teacher is not run.
        recipe: An earlier plan's `plan_recipe`, which is followed in place of trials.
        budget: The size of the batches and the length of the run, if not the device's own.
    """
    data_options: Settings = dict(options.data)
    if options.preset == INSTANT or options.teacher:
        data_options['partly_labelled'] = True
    if options.instances:
        from .objects import read_instance_data

        data = read_instance_data(Path(folder), data_options)
    else:
        # Reading comes first: it loads no PyTorch, so bad data is reported at once.
        data = survey_data(folder, **data_options)
        require_no_errors(data)
    plan = _plan_for(data, replace(options, data=data_options), device, work_dir, recipe, budget)
    plan.settings['plan_options'], plan.problems = options.as_dict(), data.problems
    return plan


def _plan_for(
    data: Data,
    options: PlanOptions,
    device_name: str | None,
    work_dir: Path | None,
    recipe: Mapping[str, object] | None,
    budget: Budget | None,
) -> Plan:
    from ..utils.devices import choose_device

    device = choose_device(device_name)
    if options.preset == INSTANT:
        from .instant import plan_instant

        return plan_instant(data, options.data)
    budget = budget or (CPU if device.type == 'cpu' else GPU)
    if options.instances:
        from .objects import ObjectPlanner

        return ObjectPlanner(data, options, device, budget).plan(recipe)
    from .semantic import SemanticPlanner

    model_labels = None
    if options.teacher and work_dir:
        from .teacher import label_with

        model_labels = label_with(options.teacher, data, work_dir, device_name)
    return SemanticPlanner(data, options, device, budget, model_labels).plan(recipe)
