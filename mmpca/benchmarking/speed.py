"""The size, speed and accuracy of several models, measured in one run on equal terms."""

import copy
import functools
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from mmengine.evaluator import Evaluator
from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner

from ..datasets.image_coding import ImageCoding
from ..engine.loading import build_model, ready_to_predict
from ..modelfile.agreement import require_same_labels
from ..models.precision import autocast, tune_model
from ..training.testing import config_to_test, fit_to_test, has_test_data, makes_masks
from ..utils.config_files import config_scope, is_for_mmdet, is_two_step
from ..utils.progress import progress
from .batches import noise_batch
from .contestants import Entry
from .footprint import multiply_adds, peak_bytes
from .timing import time_in_turn

Task = Callable[[], Any]
# A model file has no optimiser of its own.
ADAMW = dict(optimizer=dict(type='AdamW'))


@dataclass(frozen=True)
class Terms:
    """What is the same for every model. `rounds` and `seconds` are those of `time_in_turn`."""

    device: str
    precision: str
    size: int
    batch_size: int
    rounds: int
    seconds: float


class Contestant:
    """One model, with trained or random weights."""

    def __init__(self, entry: Entry, terms: Terms) -> None:
        self.entry, self.config, self.terms = entry, entry.config, terms
        self.checkpoint = entry.checkpoint and entry.checkpoint.source
        self.device = torch.device(terms.device)
        self.model = build_model(entry.config, entry.checkpoint)
        self.channels = ImageCoding(**self.model.dataset_meta.get('photo_coding', {})).channels

    @torch.no_grad()
    def scores(self) -> dict[str, float]:
        """`ShapeIoUMetric` on the test split, if the model is trained and makes masks.

        A `Runner` would move the model to the default device, whatever device was asked for.
        """
        if self.checkpoint is None or not makes_masks(self.config):
            return {}
        config = self.config
        if self.entry.is_model_file:
            if not has_test_data(Path(self.checkpoint)):
                return {}
            config = config_to_test(config, Path(self.checkpoint), None, {})
        fit_to_test(config, self.model.dataset_meta)
        metric, model = config.test_evaluator, self._predicting()
        if not isinstance(metric, dict) or metric['type'] != 'ShapeIoUMetric':
            metric = dict(type='ShapeIoUMetric')
        with config_scope(config):
            loader: Any = Runner.build_dataloader(config.test_dataloader)
            evaluator = Evaluator(metric)
        if not getattr(model, 'classes', None):  # a two-step model may renumber its classes
            require_same_labels(model.dataset_meta, loader.dataset.metainfo, self.checkpoint)
        evaluator.dataset_meta = loader.dataset.metainfo
        for batch in loader:
            evaluator.process(model.test_step(batch), batch)
        return evaluator.evaluate(len(loader.dataset))

    def prediction(self) -> tuple[dict[str, float], dict[str, Task]]:
        """The footprint of predicting one image, and the tasks to time."""
        model = self._predicting()
        image = model.data_preprocessor(self._batch(1), False)['inputs']

        @torch.no_grad()
        def predict(count: int = 1) -> None:
            model.test_step(self._batch(count))

        @torch.no_grad()
        def backbone() -> None:
            with autocast(model):
                getattr(model, 'detector', model).backbone(image)

        footprint = {
            'parameters_m': sum(weights.numel() for weights in self.model.parameters()) / 1e6,
            'gflops': multiply_adds(model, lambda: model.test_step(self._batch(1))) / 1e9,
            'peak_memory_mib': peak_bytes(model, predict) / 2**20,
        }
        batch = functools.partial(predict, self.terms.batch_size)
        return footprint, {'one': predict, 'backbone': backbone, 'batch': batch}

    @property
    def trains(self) -> bool:
        """A two-step model never does, and a detector's model file has no training settings."""
        config = self.config
        return not (
            is_two_step(config) or (is_for_mmdet(config) and not config.model.get('train_cfg'))
        )

    def training(self) -> Task:
        """A step of the config's own optimiser, with the layers that it freezes frozen."""
        model = copy.deepcopy(self.model).to(self.device)
        model.train()
        tune_model(model, self.terms.precision)
        # A config may pad training batches to its own crop size.
        if not is_for_mmdet(self.config):
            model.data_preprocessor.size, model.data_preprocessor.size_divisor = None, 1
        with config_scope(self.config):
            optimiser = build_optim_wrapper(model, self.config.get('optim_wrapper', ADAMW))
        return lambda: model.train_step(
            self._batch(self.terms.batch_size, labelled=True), optimiser
        )

    def _predicting(self) -> Any:
        return ready_to_predict(copy.deepcopy(self.model), self.device, self.terms.precision)

    def _batch(self, count: int, labelled: bool = False) -> dict[str, list]:
        shape = self.channels, self.terms.size, self.terms.size
        return noise_batch(count, shape, is_for_mmdet(self.config), labelled)


def run_benchmark(contestants: dict[str, Contestant], terms: Terms) -> dict[str, Any]:
    """Plain data: `terms`, `machine`, and in `models` a row for each contestant."""
    rows: dict[str, dict[str, Any]] = {}
    tasks: dict[tuple[str, str], Task] = {}
    for name, each in progress(contestants.items(), 'Scoring', len(contestants)):
        rows[name] = {'name': name, 'checkpoint': each.checkpoint, 'scores': each.scores()}
    for name, each in progress(contestants.items(), 'Counting', len(contestants)):
        footprint, own_tasks = each.prediction()
        rows[name] |= footprint
        tasks |= {(name, kind): task for kind, task in own_tasks.items()}
    predicting = time_in_turn(tasks, terms.rounds, terms.seconds, terms.device)
    steps = {name: each.training() for name, each in contestants.items() if each.trains}
    training = time_in_turn(steps, terms.rounds, terms.seconds, terms.device)
    for name, row in rows.items():
        row['latency_ms'] = 1000 * predicting[name, 'one']
        row['times_backbone'] = predicting[name, 'one'] / predicting[name, 'backbone']
        row['images_per_second'] = terms.batch_size / predicting[name, 'batch']
        row['training_step_ms'] = 1000 * training[name] if name in training else None
    return {'terms': asdict(terms), 'machine': _machine(terms), 'models': list(rows.values())}


def _machine(terms: Terms) -> str:
    if torch.device(terms.device).type == 'cuda':
        hardware = torch.cuda.get_device_name(terms.device)
    else:
        capability = torch.backends.cpu.get_cpu_capability()
        hardware = (
            f'{torch.get_num_threads()} threads of an {platform.machine()} CPU ({capability})'
        )
    return f'{hardware}, PyTorch {torch.__version__}'
