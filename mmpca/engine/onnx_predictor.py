"""Predicting with an exported file, in ONNX Runtime."""

import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..datasets.image_coding import ImageCoding
from ..datasets.images import swap_red_and_blue
from ..models.scores import MarginScores, Scores, margin_if_two
from ..models.tiles import Spans, blended_rows, several_windows
from ..shape.patches import ceil_div
from ..utils.errors import InputError
from .prediction import Prediction, Prepared, TiledScores
from .predictor import Predictor

INPUT, METADATA_KEY, FORMAT_VERSION = 'images', 'mmpca', 1


class OnnxPredictor(Predictor):
    """A `Predictor` for a file from `mmpca export`. The file scales each image itself."""

    def __init__(self, path: str, device: str | None = None) -> None:
        self.session = open_session(Path(path).expanduser(), device or 'cpu')
        text = self.session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, '{}')
        self.meta = json.loads(text)
        if self.meta.get('format_version') != FORMAT_VERSION:
            raise InputError(f'{path} is not from this release of `mmpca export`: export it again.')
        if skipped := self.meta['skipped_steps']:
            raise InputError(f'{path} leaves out the steps {skipped}: use the model file instead.')
        self.classes, self.palette = self.meta['classes'], np.uint8(self.meta['palette'])  # type: ignore[assignment]
        self.coding = ImageCoding(**self.meta['photo_coding'])
        self.streams = self.meta['long_side'] is None

    def infer(self, prepared: Sequence[Prepared]) -> list[Any]:
        return [
            self._tiled(one) if one.input is None else self._whole(one.input) for one in prepared
        ]

    def finish(self, result: Any, shape: tuple[int, ...]) -> Prediction:
        return result

    def _tiled(self, image: Prepared) -> Prediction:
        scores = TiledScores(functools.partial(self._bands, image), image.size)
        return super().finish(scores, image.size)

    def _whole(self, image: np.ndarray) -> Prediction:
        labels = self._run('labels', image).astype(np.uint8)
        return Prediction(
            labels, lambda: torch.tensor(self._run('logits', image)).softmax(0).numpy()
        )

    def _run(self, output: str, image: np.ndarray) -> np.ndarray:
        return self.session.run([output], {INPUT: image[None]})[0][0]

    def scaled_input(self, pixels: np.ndarray, name: object) -> np.ndarray:
        encoded = self.coding.encode(pixels, name)  # which refuses other bands or depths
        if self.coding.low:
            return pixels.astype(np.float32)
        return swap_red_and_blue(encoded) if self.coding.bands == 3 else encoded

    def _windows(self, size: tuple[int, ...]) -> tuple[Spans, Spans] | None:
        unit = self.meta['size_divisor']
        padded = tuple(ceil_div(side, unit) * unit for side in size)
        return several_windows(padded, self.meta['test_cfg'])

    def _bands(self, image: Prepared) -> Iterator[Scores]:
        rows, columns = self._windows(image.size)  # type: ignore[misc]

        def run(top: int, lefts: list[int]) -> Iterator[torch.Tensor]:
            pixels = image.pixels[top : top + rows.length]
            for left in lefts:
                window = self.scaled_input(pixels[:, left : left + columns.length], image.name)
                logits = torch.from_numpy(self._run('logits', window))
                yield margin_if_two(logits[None])[0]

        for top, band in blended_rows(run, rows, columns, 1):
            size = min(band.shape[1], image.size[0] - top), image.size[1]
            yield (
                MarginScores(band, size, self.meta['cut']) if len(band) == 1 else Scores(band, size)
            )


def open_session(path: Path, device: str = 'cpu') -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise InputError('An ONNX file needs ONNX Runtime: pip install onnxruntime') from None
    kind, _, number = device.partition(':')
    provider = f'{kind.upper()}ExecutionProvider'
    if provider not in onnxruntime.get_available_providers():
        raise InputError(f'This ONNX Runtime cannot use the device {device!r}: try cpu.')
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle threads that spin would slow whatever runs next.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    providers = [(provider, {'device_id': number} if number else {})]
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors have no common base
        reason = getattr(error, 'strerror', None) or 'it is damaged, or no ONNX model'
        raise InputError(f'Cannot read {path} ({reason}): export it again.') from error
