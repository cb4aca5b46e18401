"""A trained model, ready for images. Only its back end knows PyTorch, or another runtime."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast, overload

import numpy as np

from ..datasets.images import (
    Header,
    Raster,
    read_header,
    read_image,
    sample_rows,
    swap_red_and_blue,
)
from ..modelfile.spec import ModelSpec
from ..shape.labels import Size
from ..shape.masks import resize, size_for_long_side
from ..shape.scores import Scores
from ..shape.tiles import Spans, Tiling, blend_tiles
from ..utils.errors import InputError
from ..utils.model_format import is_exported
from ..utils.palette import full_palette
from .inputs import ImageSource, raster_of
from .prediction import (
    Detections,
    Inferred,
    Prediction,
    Prepared,
    check_limits,
    gather,
    prediction_of,
)
from .scale import Scale, input_size, scene_tiling

if TYPE_CHECKING:
    from mmengine.config import Config
    from mmengine.model import BaseModel

    from ..modelfile.checkpoint import CheckpointSource
    from .onnx_backend import Runtime

# A list is predicted this many images at a time, so that few are in memory.
LIST_CHUNK = 16

ImageList = list[ImageSource] | list[np.ndarray] | list[Path] | list[str] | tuple[ImageSource, ...]


class Backend(Protocol):
    """What runs a network.

    Attributes:
        classes: One name for each label that it gives.
        takes_rgb: Whether its three channels are RGB, and not BGR.
        sizes_itself: Whether its `steps`, or the model, choose the input's size.
    """

    spec: ModelSpec
    classes: list[str]
    tiling: Tiling
    takes_rgb: bool
    sizes_itself: bool

    @property
    def steps(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """The test pipeline, if it does more to an image than `ResizeLongSide`."""

    def batch_size(self, size: Size) -> int: ...

    def run(self, images: Sequence[np.ndarray], size: Size) -> Sequence[Scores | Detections]:
        """For images (h, w, C) from 0 to 255, which it pads to `size`."""


def load(
    model: str | PathLike[str], device: str | None = None, runtime: 'Runtime | None' = None
) -> 'Predictor':
    """Open a trained model. This runs no code from the file, and reads no other file.

    Args:
        model: The path of a `model.safetensors`, or `hf://owner/name` for one on the Hugging Face
            hub. A training checkpoint works too, and so does a file from `mmpca export`, which
            needs neither PyTorch nor OpenMMLab.
        device: Such as `cpu` or `cuda:0`. By default CUDA if there is one, but for an exported
            file the CPU.
        runtime: For an exported file, `openvino` or `onnxruntime`. By default, the first of these
            that is installed and can use the device.

    Returns:
        A `Predictor`, for a semantic or an instance model.

    Example:
        >>> model = mmpca.load('work_dirs/my_data/model.safetensors')
        >>> model.classes
        ['background', 'foreground']
        >>> model.predict('photo.jpg').labels.shape
        (480, 640)
    """
    if is_exported(model):
        from .onnx_backend import OnnxBackend

        return Predictor.of(OnnxBackend(model, device, runtime))
    if runtime:
        raise InputError(
            f'{model} runs in PyTorch: for {runtime}, make a file with `mmpca export`.'
        )
    from .torch_backend import open_model_file

    return Predictor.of(open_model_file(model, device))


def open_predictor(
    model: str | PathLike[str],
    checkpoint: 'CheckpointSource | None' = None,
    device: str | None = None,
    changes: Mapping[str, object] | None = None,
    runtime: 'Runtime | None' = None,
) -> 'Predictor':
    """As a command names it: a model, or a config and its `checkpoint`, with `changes` to it."""
    if (checkpoint is None and not changes) or (runtime and not is_exported(model)):
        return load(model, device, runtime)
    from .torch_backend import open_changed

    return Predictor.of(open_changed(model, checkpoint, device, dict(changes or {})))


class Predictor:
    """A trained model with its preprocessing. `mmpca.load` makes one from a model file.

    Args:
        config: The config that the model was trained with.
        checkpoint: Its weights: a path or a URL.
        device: Such as `cpu` or `cuda:0`. By default CUDA if there is one, and else the CPU.

    Attributes:
        classes: The name of each class number, background first.
        palette: An RGB colour for each class, (K, 3).
        scale: What `predict` takes for its `scale` if it is given none.

    Example:
        >>> predictor = Predictor(Config.fromfile('my.py'), 'epoch_50.pth')
        >>> predictor.predict('photo.jpg').labels.shape
        (480, 640)
    """

    def __init__(
        self, config: 'Config', checkpoint: 'CheckpointSource | None', device: str | None = None
    ) -> None:
        from .torch_backend import open_config

        self._use(open_config(config, checkpoint, device))

    @classmethod
    def of(cls, backend: Backend) -> 'Predictor':
        predictor = cls.__new__(cls)
        predictor._use(backend)
        return predictor

    def _use(self, backend: Backend) -> None:
        self.backend, self.spec, self.classes = backend, backend.spec, backend.classes
        if len(self.classes) > 256:
            raise InputError(f'A mask holds up to 256 classes, not {len(self.classes)}.')
        # An MMDet model's palette has no background, and is seldom meant for masks.
        own_colours = self.spec.palette if self.spec.scope == 'mmseg' else []
        self.coding, self.palette = self.spec.coding, full_palette(len(self.classes), own_colours)
        self.tiling = scene_tiling(backend.tiling, self.spec.long_side)
        self.scale: Scale = None

    @property
    def model(self) -> 'BaseModel':
        """The network in PyTorch."""
        if not hasattr(self.backend, 'model'):
            raise InputError('An exported file can only predict: give its model.safetensors.')
        return self.backend.model

    @overload
    def predict(
        self,
        images: ImageSource,
        *,
        scale: Scale = None,
        threshold: float | None = None,
        min_area: int = 0,
    ) -> Prediction: ...

    @overload
    def predict(
        self,
        images: ImageList,
        *,
        scale: Scale = None,
        threshold: float | None = None,
        min_area: int = 0,
    ) -> list[Prediction]: ...

    def predict(
        self,
        images: ImageSource | ImageList,
        *,
        scale: Scale = None,
        threshold: float | None = None,
        min_area: int = 0,
    ) -> Prediction | list[Prediction]:
        """Segment an image, or each of a list of images.

        Args:
            images: A path, a PIL image, or an array of shape (H, W) or (H, W, C) in RGB order.
                An array holds uint8 values or floats from 0 to 1, and its alpha is ignored. A
                model trained on deeper images or other channels takes values like theirs.
            scale: For an image far larger than the training images: `scene` keeps their zoom,
                `photo` shrinks it to their size, and a number resizes it by that factor. It is
                needed only where the image does not show which it is.
            threshold: The least score of an instance model's object, or for a semantic model the
                least probability at which a pixel is foreground.
            min_area: Objects with fewer pixels become background.

        Returns:
            A `Prediction` at the image's size, or a list of them for a list.

        Example:
            >>> result = mmpca.load('model.safetensors').predict('photo.jpg')
            >>> result.labels.shape, result.probabilities.shape
            ((480, 640), (2, 480, 640))
        """
        check_limits(self.classes, threshold, min_area)
        is_list = isinstance(images, list | tuple)
        listed = cast(Sequence[ImageSource], images if is_list else [images])
        results: list[Prediction] = []
        for start in range(0, len(listed), LIST_CHUNK):
            prepared = [
                self.prepare(each, scale=scale) for each in listed[start : start + LIST_CHUNK]
            ]
            results += (
                prediction_of(each, self.classes, threshold, min_area)
                for each in self.infer(prepared)
            )
        return results if is_list else results[0]

    def __call__(self, image: ImageSource, *, scale: Scale = None) -> np.ndarray:
        """The same as `predict(image).labels`, but it keeps nothing else of a large image."""
        [inferred] = self.infer([self.prepare(image, scale=scale)], probabilities=False)
        return self.finish(inferred).labels

    def prepare(
        self,
        image: ImageSource | Raster,
        name: object = None,
        *,
        header: Header | None = None,
        scale: Scale = None,
    ) -> Prepared:
        """The first of the three steps of `predict`. It and `finish` may run in other threads.

        `name` and `header` are those of the file, for an image that has been read already.
        """
        scale = self.scale if scale is None else scale
        if isinstance(image, str | PathLike):
            path, name = str(image), name or image
            header = read_header(path)
            if header.slices > 1 and not self.coding.paged:
                raise InputError(
                    f'{path} is a stack of {header.slices} slices: give them as a list of arrays, '
                    'or use `mmpca predict`.'
                )
            if header.by_rows and self._is_tiled_at_own_scale(header, scale, name):
                self.coding.check_range(sample_rows(path), name)
                return Prepared(header.size, None, lambda rows: read_image(path, rows=rows), name)
            image = read_image(path)
        name, (pixels, valid) = name or 'The image', raster_of(image, self.coding)
        self.coding.check_range(Raster(pixels, valid), name)
        size = pixels.shape[0], pixels.shape[1]
        header = header._replace(size=size) if header else Header(size, 1)
        if self._is_tiled_at_own_scale(header, scale, name):
            return Prepared(size, None, lambda rows: Raster(pixels[rows]), name, valid)
        scaled = self.scaled_input(pixels, name, self._input_size(header, scale, name))
        return Prepared(size, scaled, None, name, valid)

    def infer(self, prepared: Sequence[Prepared], probabilities: bool = True) -> list[Inferred]:
        """The only step on the device. Without `probabilities`, a tiled image keeps only labels.

        Only inputs that pad to the same size share a batch, so a result is independent of it.
        """
        results: dict[int, Inferred] = {}
        whole: dict[Size, dict[int, np.ndarray]] = defaultdict(dict)
        for index, image in enumerate(prepared):
            if spans := self._spans(image.input_size):
                results[index] = self._in_tiles(image, spans, probabilities)
            elif image.input is not None:
                whole[self.tiling.padded(image.input_size)][index] = image.input
        for size, inputs in whole.items():
            for index, scores in zip(inputs, self._run([*inputs.values()], size), strict=True):
                results[index] = Inferred(prepared[index].size, scores, prepared[index].valid)
        return [results[index] for index in range(len(prepared))]

    def finish(self, inferred: Inferred, size: Sequence[int] | None = None) -> Prediction:
        """The last step. A semantic model can give its result at any other `size` too."""
        if size is not None and isinstance(inferred.scores, Scores) and size != inferred.size:
            inferred = Inferred((size[0], size[1]), inferred.scores)
        return prediction_of(inferred, self.classes)

    def scaled_input(
        self, pixels: np.ndarray, name: object, size: Size | None = None
    ) -> np.ndarray:
        """Stored values as the network takes them: in its channel order, and resized.

        Without a `size`, they are resized as the training images were.
        """
        image = self.coding.encode(pixels, name)
        if self.backend.steps:
            image = self.backend.steps(image)
        elif size is None and self.spec.long_side:
            size = size_for_long_side(image.shape, self.spec.long_side)
        if size is not None and size != image.shape[:2]:
            image = resize(image, size)
        if self.backend.takes_rgb and image.shape[2] == 3:
            return swap_red_and_blue(image)
        return np.require(image, requirements=('C', 'W'))

    def _input_size(self, header: Header, scale: Scale, name: object) -> Size | None:
        if not self.backend.sizes_itself:
            return input_size(self.spec.long_side, self.coding, header, scale, name)
        if scale not in (None, 'photo'):
            raise InputError("This model's test pipeline sets the scale: leave that option out.")
        return None

    def _is_tiled_at_own_scale(self, header: Header, scale: Scale, name: object) -> bool:
        is_own_scale = self._input_size(header, scale, name) == header.size
        return is_own_scale and self._spans(header.size) is not None

    def _spans(self, size: Size) -> tuple[Spans, Spans] | None:
        return self.tiling.spans(self.tiling.padded(size))

    def _run(self, images: Sequence[np.ndarray], size: Size) -> Iterator[Scores | Detections]:
        count = self.backend.batch_size(size)
        for start in range(0, len(images), count):
            yield from self.backend.run(images[start : start + count], size)

    def _in_tiles(self, image: Prepared, spans: tuple[Spans, Spans], keep_scores: bool) -> Inferred:
        valid = image.valid

        def run(rows: slice, columns: list[slice]) -> Iterator[Scores]:
            nonlocal valid
            if image.rows is None:
                inputs = cast(np.ndarray, image.input)[rows]
            else:
                pixels, has_data = image.rows(rows)
                inputs = self.scaled_input(pixels, image.name, pixels.shape[:2])
                if has_data is not None:
                    valid = np.ones(image.size, bool) if valid is None else valid
                    valid[rows] = has_data
            tiles = [inputs[:, each] for each in columns]
            return cast(Iterator[Scores], self._run(tiles, (spans[0].length, spans[1].length)))

        chunks = blend_tiles(run, *spans, image.input_size)
        return gather(chunks, image.input_size, image.size, keep_scores)._replace(valid=valid)
