"""A trained model, ready for images."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, overload

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose
from mmseg.models import SegDataPreProcessor

from ..datasets.image_coding import ImageCoding
from ..datasets.images import swap_red_and_blue
from ..datasets.tiff_rows import streamed_tiff
from ..modelfile.agreement import inference_steps
from ..modelfile.sources import CheckpointSource, read_checkpoint
from ..modelfile.spec import ModelSpec
from ..models.inference import (
    Readout,
    batch_size,
    network_input,
    padded_size,
    scores_of,
    takes_rgb,
    windows_of,
)
from ..models.scores import Scores
from ..models.tiles import Spans
from ..models.weights import dataset_meta_in
from ..utils.config_files import config_scope
from ..utils.errors import InputError
from ..utils.precision import autocast
from .inputs import ImageSource, pixels_of
from .loading import build_model, ready_to_predict, usable_device
from .prediction import Prediction, Prepared, TiledScores

# Steps that read a file or need the truth.
FILE_STEPS = ('LoadImageFromFile', 'LoadAnnotations', 'LoadMask', 'BoxShape')
CROP_STEPS = ('CropInstance', 'CropShape')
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
        *self.steps, self.packing = image_steps(config)
        loaded = None if checkpoint is None else read_checkpoint(checkpoint)
        meta = dataset_meta_in(loaded.content) if loaded else {}
        self.coding = ImageCoding(**meta.get('photo_coding', {}))
        model = build_model(config, loaded)
        self.classes = self._classes(model)
        if len(self.classes) > 256:
            raise InputError(f'A mask holds up to 256 classes, not {len(self.classes)}.')
        self.palette = self._palette(meta)
        self.model = ready_to_predict(
            model, usable_device(device), **ModelSpec.from_config(config, {}).precision
        )
        # At the images' own scale, windows can be cut straight from the image or from its file.
        self.streams = not self.steps and type(model.data_preprocessor) is SegDataPreProcessor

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
        results: list[Prediction] = []
        for start in range(0, len(images), LIST_CHUNK):
            prepared = [self.prepare(image) for image in images[start : start + LIST_CHUNK]]
            results += map(self.finish, self.infer(prepared), (each.size for each in prepared))
        return results

    def __call__(self, image: ImageSource) -> np.ndarray:
        """The same as `predict(image).labels`."""
        return self.predict(image).labels

    def prepare(self, image: ImageSource, name: object = None) -> Prepared:
        """The first of the three steps of `predict`. It and `finish` may run in other threads."""
        is_path = isinstance(image, str | PathLike)
        name = name or (image if is_path else 'The image')
        rows = streamed_tiff(Path(image)) if is_path and self.streams else None  # type: ignore[arg-type]
        pixels: Any = rows or pixels_of(image, self.coding)
        if self.streams and self._windows(pixels.shape[:2]):
            return Prepared(pixels.shape[:2], None, pixels, name)
        return Prepared(pixels.shape[:2], self.scaled_input(pixels[:], name), None, name)

    @torch.no_grad()
    def infer(self, prepared: Sequence[Prepared]) -> list[Any]:
        """Only inputs that pad to the same size share a batch, so a result is independent of it."""
        results: dict[int, Any] = {}
        by_size = defaultdict(list)
        for index, each in enumerate(prepared):
            if each.input is None:
                results[index] = TiledScores(functools.partial(self._bands, each), each.size)
            else:
                by_size[padded_size(self.model, each.input.shape[:2])].append(index)
        for size, indices in by_size.items():
            count = batch_size(self.model, size)
            for batch in (
                indices[start : start + count] for start in range(0, len(indices), count)
            ):
                images = [prepared[index].input for index in batch]
                inputs = [network_input(self.model, torch.from_numpy(i)[None]) for i in images]
                with autocast(self.model):
                    joined = inputs[0] if len(inputs) == 1 else torch.cat(inputs)
                    scores = scores_of(self.model, joined, [each.shape[:2] for each in images])
                results.update(zip(batch, scores, strict=True))
        return [results[index] for index in range(len(prepared))]

    def finish(self, scores: Any, shape: tuple[int, ...]) -> Prediction:
        """From what `infer` gave to the result for an image of this shape."""
        size = shape[:2]
        return Prediction(scores.labels(size, by_area=True), lambda: scores.probabilities(size))

    def scaled_input(self, pixels: np.ndarray, name: object) -> Any:
        """(H, W, C), at the network's scale and in its channel order."""
        image = self.coding.encode(pixels, name)
        if self.steps:
            size = image.shape[:2]
            image = Compose(self.steps)(dict(img=image, img_shape=size, ori_shape=size))['img']  # type: ignore[index]
        if takes_rgb(self.model) and image.shape[2] == 3:
            return swap_red_and_blue(image)
        return np.require(image, requirements=('C', 'W'))

    def _windows(self, size: tuple[int, ...]) -> tuple[Spans, Spans] | None:
        return windows_of(self.model, padded_size(self.model, size))

    def _bands(self, image: Prepared) -> Iterator[Scores]:
        """The scores of an image that takes several windows, from the top down."""
        height, width = image.size
        readout = Readout(self.model, self._windows(image.size))
        read_rows = functools.lru_cache(1)(lambda top, bottom: image.pixels[top:bottom])

        def read(rows: slice, columns: slice) -> torch.Tensor:
            window = self.scaled_input(read_rows(rows.start, rows.stop)[:, columns], image.name)
            size = rows.stop - rows.start, columns.stop - columns.start
            return network_input(self.model, torch.from_numpy(window)[None], size)

        with torch.no_grad(), autocast(self.model):
            for top, band in readout.bands(read):
                yield readout.scores(band, (min(band.shape[1] * readout.cell, height - top), width))

    def _classes(self, model: Any) -> list[str]:
        count = max(2, model.num_classes)
        names = list(model.dataset_meta.get('classes') or [])[:count]
        return names + [f'class_{label}' for label in range(len(names), count)]

    def _palette(self, meta: dict[str, Any]) -> np.ndarray:
        palette = np.random.default_rng(0).integers(0, 256, (len(self.classes), 3), np.uint8)
        for label, colour in enumerate(list(meta.get('palette') or [])[: len(palette)]):
            palette[label] = colour
        return palette


def takes_mask(config: Config) -> bool:
    """Whether the model is a denoiser that sees the photo."""
    return any(step['type'] == 'LoadNoisyMask' for step in inference_steps(config))


def image_steps(config: Config) -> list[Any]:
    """The steps that `test` runs on an image. The last one packs it for the model."""
    steps = inference_steps(config)
    names = [getattr(s['type'], '__name__', s['type']).rpartition('.')[2] for s in steps]
    if not steps:
        raise InputError('The config has no test pipeline: give it a test_dataloader.')
    if set(names) & set(CROP_STEPS):
        raise InputError(
            'This model segments crops of objects, not whole images: join it to a detector with '
            '`mmpca join`.'
        )
    if takes_mask(config):
        raise InputError(
            'This model is a denoiser, and needs a mask with each photo: run `mmpca denoise MODEL '
            'MASKS --photos PHOTOS`.'
        )
    with config_scope(config):
        kept = [step for step, name in zip(steps, names, strict=True) if name not in FILE_STEPS]
        return Compose(kept).transforms
