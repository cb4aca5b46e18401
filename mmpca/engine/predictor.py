"""A trained model, ready for images."""

from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from typing import Any, overload

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose

from ..config_files import config_scope
from ..datasets.photo_coding import PhotoCoding
from ..errors import InputError
from ..models.contradictions import inference_steps
from ..models.inference import logits_of, network_input, to_labels, to_probabilities
from ..models.precision import autocast, precision_options
from ..models.weights import dataset_meta_in
from .inputs import ImageSource, pixels_of
from .loading import build_model, ready_to_predict, usable_device
from .prediction import Prediction
from .sources import CheckpointSource, read_checkpoint

# Steps that read a file or need the truth.
FILE_STEPS = ('LoadImageFromFile', 'LoadAnnotations', 'LoadMask', 'BoxShape')
CROP_STEPS = ('CropInstance', 'CropShape')
# Input pixels in a batch. A CPU gains nothing once the activations outgrow its cache.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 2**19, 2**22
# A list is predicted this many images at a time, so that few are in memory.
LIST_CHUNK = 16


class Predictor:
    """A trained model with its preprocessing. `mmpca.load` makes one from a model file.

    Args:
        config: The config that the model was trained with.
        checkpoint: Its weights: a path or a URL.
        device: Such as `cpu` or `cuda:0`. By default, a GPU if there is one.

    Attributes:
        classes: The name of each class number, background first.
        palette: An RGB colour for each class, (K, 3).

    Example:
        >>> predictor = Predictor(Config.fromfile('my.py'), 'epoch_50.pth')
        >>> predictor.predict('photo.jpg').labels.shape
        (480, 640)
    """

    def __init__(
        self, config: Config, checkpoint: CheckpointSource | None, device: str | None = None
    ) -> None:
        self.pipeline = photo_pipeline(config)
        loaded = None if checkpoint is None else read_checkpoint(checkpoint)
        meta = dataset_meta_in(loaded.content) if loaded else {}
        self.coding = PhotoCoding(**meta.get('photo_coding', {}))
        model = build_model(config, loaded)
        self.classes = self._classes(model)
        if len(self.classes) > 256:
            raise InputError(f'A mask holds up to 256 classes, not {len(self.classes)}.')
        self.palette = self._palette(meta)
        self.model = ready_to_predict(model, usable_device(device), **precision_options(config))

    @overload
    def predict(self, images: ImageSource) -> Prediction: ...

    @overload
    def predict(self, images: list[Any] | tuple[Any, ...]) -> list[Prediction]: ...

    def predict(self, images: Any) -> Prediction | list[Prediction]:
        """Segment an image, or each of a list of images.

        Args:
            images: A path, a PIL image, or an array of shape (H, W) or (H, W, C) in RGB order.
                An array holds uint8 values or floats from 0 to 1, and its alpha is ignored. A
                model trained on deeper images or other bands takes values like theirs.

        Returns:
            A `Prediction` at the image's size, or a list of them for a list.

        Example:
            >>> result = mmpca.load('model.safetensors').predict('photo.jpg')
            >>> result.labels.shape, result.probabilities.shape
            ((480, 640), (2, 480, 640))
        """
        if not isinstance(images, list | tuple):
            return self.predict([images])[0]
        results = []
        for start in range(0, len(images), LIST_CHUNK):
            prepared = [self.prepare(image) for image in images[start : start + LIST_CHUNK]]
            for packed, inferred in zip(prepared, self.infer(prepared), strict=True):
                results.append(self.finish(inferred, packed['data_samples'].ori_shape))
        return results

    def __call__(self, image: ImageSource) -> np.ndarray:
        """The same as `predict(image).labels`."""
        return self.predict(image).labels

    def prepare(self, image: ImageSource, name: object = None) -> dict[str, Any]:
        """The first of the three steps of `predict`. It and `finish` may run in other threads."""
        name = name or (image if isinstance(image, str | PathLike) else 'The image')
        return self._run_pipeline(self.coding.encode(pixels_of(image, self.coding), name))

    @torch.no_grad()
    def infer(self, prepared: Sequence[dict[str, Any]]) -> list[torch.Tensor]:
        """Logits (K, H, W) at the size of each network input.

        Only inputs that pad to the same size share a batch, so a result is independent of it.
        """
        by_size = defaultdict(list)
        for index, packed in enumerate(prepared):
            padded = network_input(self.model, packed['inputs'][None])
            by_size[padded.shape].append((index, padded))
        logits = {}
        for shape, group in by_size.items():
            limit = GPU_BATCH_PIXELS if group[0][1].is_cuda else CPU_BATCH_PIXELS
            count = max(1, limit // shape[2:].numel())
            for start in range(0, len(group), count):
                indices, inputs = zip(*group[start : start + count], strict=True)
                with autocast(self.model):
                    results = logits_of(self.model, torch.cat(inputs))
                if not results.sum().isfinite():
                    raise InputError(
                        "The model's scores overflowed: predict in float32, with --cfg-options "
                        'default_hooks.precision.precision=float32.'
                    )
                for index, result in zip(indices, results, strict=True):
                    height, width = prepared[index]['inputs'].shape[1:]
                    logits[index] = result[:, :height, :width].cpu()
        return [logits[index] for index in range(len(prepared))]

    def finish(self, logits: Any, shape: tuple[int, ...]) -> Prediction:
        """From what `infer` gave to the result for an image of this shape."""
        labels = to_labels(self.model, logits, shape[:2])
        return Prediction(labels, lambda: to_probabilities(logits, shape[:2]))

    def _run_pipeline(self, encoded: np.ndarray) -> dict[str, Any]:
        """`inputs`, a (C, H, W) tensor at the network's scale, and `data_samples`."""
        size = encoded.shape[:2]
        packed = self.pipeline(dict(img=encoded, img_shape=size, ori_shape=size))
        assert packed is not None
        return packed

    def _classes(self, model: Any) -> list[str]:
        count = max(2, model.num_classes)
        names = list(model.dataset_meta.get('classes') or [])[:count]
        return names + [f'class_{label}' for label in range(len(names), count)]

    def _palette(self, meta: dict[str, Any]) -> np.ndarray:
        palette = np.random.default_rng(0).integers(0, 256, (len(self.classes), 3), np.uint8)
        for label, colour in enumerate(list(meta.get('palette') or [])[: len(palette)]):
            palette[label] = colour
        return palette


def photo_pipeline(config: Config) -> Compose:
    """The steps that `test` runs on an image."""
    steps = inference_steps(config)
    names = [getattr(s['type'], '__name__', s['type']).rpartition('.')[2] for s in steps]
    if not steps:
        raise InputError('The config has no test pipeline: give it a test_dataloader.')
    if set(names) & set(CROP_STEPS):
        raise InputError(
            'This model segments crops of objects, not whole images: join it to a detector with '
            '`mmpca join`.'
        )
    with config_scope(config):
        return Compose([s for s, name in zip(steps, names, strict=True) if name not in FILE_STEPS])
