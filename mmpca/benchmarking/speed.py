"""The speed and size of several models, measured in one run on equal terms."""

import copy
import functools
import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from mmengine.optim import build_optim_wrapper

from ..datasets.image_coding import ImageCoding
from ..engine.loading import build_model, ready_to_predict
from ..utils.config_parts import ModelKind, config_scope, is_for_mmdet, model_kind
from ..utils.precision import autocast, tune_model
from ..utils.progress import progress
from .batches import Batch, batch_of, noise
from .contestants import Entry
from .footprint import multiply_adds, peak_bytes
from .timing import time_in_turn

Task = Callable[[], object]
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

    @property
    def machine(self) -> str:
        if torch.device(self.device).type == 'cuda':
            hardware = torch.cuda.get_device_name(self.device)
        else:
            kind = f'{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()})'
            hardware = f'{torch.get_num_threads()} threads of an {kind}'
        return f'{hardware}, PyTorch {torch.__version__}'

    def __str__(self) -> str:
        return f'{self.size}×{self.size} in {self.precision} on {self.machine}'


@dataclass(frozen=True)
class Costs:
    parameters_m: float
    gflops: float
    peak_memory_mib: float
    latency_ms: float
    times_backbone: float
    images_per_second: float
    training_step_ms: float | None


class Contestant:
    """One model, with trained or random weights. With no `image`, it is timed on noise."""

    def __init__(self, entry: Entry, terms: Terms, image: torch.Tensor | None = None) -> None:
        self.config, self.terms = copy.deepcopy(entry.config), terms
        self.device = torch.device(terms.device)
        self.model = build_model(self.config, entry.checkpoint)
        channels = ImageCoding(**self.model.dataset_meta.get('photo_coding', {})).channels
        self.image = noise(channels, terms.size) if image is None else image

    def prediction(self) -> tuple[dict[str, float], dict[str, Task]]:
        """The footprint of predicting one image, and the tasks to time."""
        model = ready_to_predict(copy.deepcopy(self.model), self.device, self.terms.precision)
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
        kind = model_kind(self.config)
        has_settings = kind is ModelKind.SEMANTIC or bool(self.config.model.get('train_cfg'))
        return has_settings and kind is not ModelKind.TWO_STEP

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

    def _batch(self, count: int, labelled: bool = False) -> Batch:
        return batch_of(self.image, count, is_for_mmdet(self.config), labelled)


def measure_costs(contestants: Mapping[str, Contestant], terms: Terms) -> dict[str, Costs]:
    footprints: dict[str, dict[str, float]] = {}
    tasks: dict[tuple[str, str], Task] = {}
    for name, each in progress(contestants.items(), 'Counting', len(contestants)):
        footprints[name], own_tasks = each.prediction()
        tasks |= {(name, kind): task for kind, task in own_tasks.items()}
    predicting = time_in_turn(tasks, terms.rounds, terms.seconds, terms.device)
    steps = {name: each.training() for name, each in contestants.items() if each.trains}
    training = time_in_turn(steps, terms.rounds, terms.seconds, terms.device)
    return {
        name: Costs(
            **footprint,
            latency_ms=1000 * predicting[name, 'one'],
            times_backbone=predicting[name, 'one'] / predicting[name, 'backbone'],
            images_per_second=terms.batch_size / predicting[name, 'batch'],
            training_step_ms=1000 * training[name] if name in training else None,
        )
        for name, footprint in footprints.items()
    }
