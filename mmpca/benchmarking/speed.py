"""The size, speed and accuracy of several models, measured in one run on equal terms."""

import copy
import functools
import platform
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample

from ..config_files import config_scope
from ..engine.loading import build_model, ready_to_predict
from ..models.precision import autocast, tune_model
from ..progress import progress
from .footprint import multiply_adds, peak_bytes
from .timing import time_in_turn

Task = Callable[[], Any]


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
    """One config's model, with or without a checkpoint."""

    def __init__(self, config: Config, checkpoint: str | None, terms: Terms) -> None:
        self.config, self.checkpoint, self.terms = config, checkpoint, terms
        self.device = torch.device(terms.device)
        self.model = build_model(config, checkpoint)

    def scores(self) -> dict[str, float]:
        """`ShapeIoUMetric` on the config's test split, if there is a checkpoint."""
        if self.checkpoint is None:
            return {}
        evaluator = self.config.test_evaluator
        if not isinstance(evaluator, dict) or evaluator['type'] != 'ShapeIoUMetric':
            evaluator = dict(type='ShapeIoUMetric')
        with tempfile.TemporaryDirectory() as folder:
            return Runner(
                self._predicting(),
                folder,
                test_dataloader=self.config.test_dataloader,
                test_evaluator=evaluator,
                test_cfg={},
                default_scope=self.config.get('default_scope', 'mmseg'),
                experiment_name=Path(folder).name,
                log_level='ERROR',
            ).test()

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
                model.backbone(image)

        footprint = {
            'parameters_m': sum(weights.numel() for weights in self.model.parameters()) / 1e6,
            'gflops': multiply_adds(model, lambda: model.test_step(self._batch(1))) / 1e9,
            'peak_memory_mib': peak_bytes(model, predict) / 2**20,
        }
        batch = functools.partial(predict, self.terms.batch_size)
        return footprint, {'one': predict, 'backbone': backbone, 'batch': batch}

    def training(self) -> Task:
        """A step of the config's own optimiser, with the layers that it freezes frozen."""
        model = copy.deepcopy(self.model).to(self.device)
        model.train()
        tune_model(model, self.terms.precision)
        # A config may pad training batches to its own crop size.
        model.data_preprocessor.size, model.data_preprocessor.size_divisor = None, 1
        with config_scope(self.config):
            optimiser = build_optim_wrapper(model, self.config.optim_wrapper)
        return lambda: model.train_step(
            self._batch(self.terms.batch_size, labelled=True), optimiser
        )

    def _predicting(self) -> Any:
        return ready_to_predict(copy.deepcopy(self.model), self.device, self.terms.precision)

    def _batch(self, count: int, labelled: bool = False) -> dict[str, list]:
        photo, labels = _example(self.terms.size)
        meta = dict(img_shape=tuple(labels.shape[1:]), ori_shape=tuple(labels.shape[1:]))
        samples = [SegDataSample(metainfo=meta) for _ in range(count)]
        for sample in samples if labelled else []:
            sample.gt_sem_seg = PixelData(data=labels)
            sample.gt_edge_map = PixelData(data=labels)  # PIDNet trains on edges too
        return dict(inputs=[photo] * count, data_samples=samples)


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
    predicting = time_in_turn(tasks, terms.rounds, terms.seconds)
    steps = {name: each.training() for name, each in contestants.items()}
    training = time_in_turn(steps, terms.rounds, terms.seconds)
    for name, row in rows.items():
        row['latency_ms'] = 1000 * predicting[name, 'one']
        row['times_backbone'] = predicting[name, 'one'] / predicting[name, 'backbone']
        row['images_per_second'] = terms.batch_size / predicting[name, 'batch']
        row['training_step_ms'] = 1000 * training[name]
    return {'terms': asdict(terms), 'machine': _machine(terms), 'models': list(rows.values())}


@functools.cache
def _example(size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A photo of noise, and labels with an object in one quarter."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.zeros(1, size, size, dtype=torch.long)
    labels[:, : size // 2, : size // 2] = 1
    return torch.randint(256, (3, size, size), dtype=torch.uint8, generator=generator), labels


def _machine(terms: Terms) -> str:
    if torch.device(terms.device).type == 'cuda':
        hardware = torch.cuda.get_device_name(terms.device)
    else:
        capability = torch.backends.cpu.get_cpu_capability()
        hardware = (
            f'{torch.get_num_threads()} threads of an {platform.machine()} CPU ({capability})'
        )
    return f'{hardware}, PyTorch {torch.__version__}'
