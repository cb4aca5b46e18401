"""The paper's measure, IoU averaged over images, with Dice and boundary IoU."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger
from mmseg.registry import METRICS
from PIL import Image

from ..datasets.masks.coding import IGNORE
from ..datasets.samples import labels_of
from ..errors import InputError
from ..output_names import unique_stems
from ..shape import boundary_iou, dice, iou
from ..shape.masks import resize_labels, size_for_long_side
from ..tables import write_csv

CSV_NAME = 'per_image.csv'
MEASURES = {'IoU': iou, 'Dice': dice, 'BoundaryIoU': boundary_iou}


class ImageResult(NamedTuple):
    photo: str
    mask: str
    scores: dict[str, float]
    png: bytes | None


@METRICS.register_module()
class ShapeIoUMetric(BaseMetric):
    """Scores each image against its mask file, at that file's resolution, and averages.

    With two classes an image's score is the foreground's. With more, it is the mean over the
    classes in its mask or prediction. Scores run from 0 to 1.

    Args:
        long_side: Also report `IoU@long_side`, with both masks resized to that longer side.
        ignore_index: The label of pixels that are left out.
        output_dir: Where to write the predicted labels as PNGs, and the per-image CSV. Without it,
            the CSV goes beside the log.
        keep_results: Has no effect; `tools/test.py --out` passes it.
    """

    def __init__(
        self,
        long_side: int | None = None,
        ignore_index: int = IGNORE,
        output_dir: str | None = None,
        keep_results: bool = False,
        collect_device: str = 'cpu',
        prefix: str | None = None,
    ) -> None:
        # Any prefix silences MMEngine's warning about having none.
        super().__init__(collect_device, prefix='unset')
        self.prefix = prefix
        self.long_side = long_side
        self.ignore_index = ignore_index
        self.output_dir = None if output_dir is None else Path(output_dir)

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            binary, predicted = self._num_labels(sample) <= 2, self._predicted(sample)
            truth = self._truth(sample)
            scores = self._score(predicted, truth, truth.shape, binary, MEASURES)
            if self.long_side:
                size = size_for_long_side(predicted.shape, self.long_side)
                scores |= self._score(
                    predicted, truth, size, binary, {f'IoU@{self.long_side}': iou}
                )
            png = _png(predicted, sample) if self.output_dir else None
            # A plain tuple, because MMEngine rebuilds every container that it gathers.
            self.results.append(
                (sample.get('img_path', ''), sample.get('seg_map_path', ''), scores, png)
            )

    def compute_metrics(self, results: list) -> dict[str, float]:
        images = [ImageResult(*result) for result in results]
        if self.output_dir:
            _write_predictions(images, self.output_dir)
        log_file = MMLogger.get_current_instance().log_file
        if folder := self.output_dir or (log_file and Path(log_file).parent):
            _write_csv(images, Path(folder, CSV_NAME))
        return {
            name: float(np.nanmean([image.scores[name] for image in images]))
            for name in images[0].scores
        }

    def _num_labels(self, sample: dict) -> int:
        return len((self.dataset_meta or {}).get('classes') or sample['seg_logits']['data'])

    def _predicted(self, sample: dict) -> np.ndarray:
        return _label_map(sample['pred_sem_seg'])

    def _truth(self, sample: dict) -> np.ndarray:
        labels = labels_of(sample, (self.dataset_meta or {}).get('mask_coding'))
        return self._truth_in_sample(sample) if labels is None else labels

    def _truth_in_sample(self, sample: dict) -> np.ndarray:
        return _label_map(sample['gt_sem_seg'])  # MMSeg's own loader does not resize

    def _score(
        self, predicted: np.ndarray, truth: np.ndarray, size: Any, binary: bool, measures: dict
    ) -> dict[str, float]:
        predicted, truth = resize_labels(predicted, size), resize_labels(truth, size)
        counted = truth != self.ignore_index
        if not counted.any():
            return dict.fromkeys(measures, float('nan'))
        labels = [1] if binary else np.union1d(predicted[counted], truth[counted]).tolist()
        scores = [
            [
                measure((predicted == label) & counted, truth == label)
                for measure in measures.values()
            ]
            for label in labels
        ]
        return dict(zip(measures, np.mean(scores, axis=0).tolist(), strict=True))


def _label_map(pixels: dict) -> np.ndarray:
    """From (1, H, W) or (H, W). The mask files have at most 255 classes too."""
    data = pixels['data']
    if data.max() > 255:
        raise InputError('ShapeIoUMetric takes labels up to 255: use IoUMetric for more classes.')
    return data.reshape(data.shape[-2:]).byte().cpu().numpy()


def _png(labels: np.ndarray, sample: dict) -> bytes:
    """Numbered as in the data set's files, like those of MMSeg's IoUMetric."""
    buffer = io.BytesIO()
    Image.fromarray(labels + np.uint8(bool(sample.get('reduce_zero_label')))).save(buffer, 'PNG')
    return buffer.getvalue()


def _write_predictions(images: list[ImageResult], folder: Path) -> None:
    data_folders = {Path(path).resolve().parent for image in images for path in image[:2]}  # type: ignore[arg-type]
    if folder.resolve() in data_folders:
        raise InputError(f"{folder} holds the data set's own files: give --out another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for image, stem in zip(images, unique_stems([Path(i.photo) for i in images]), strict=True):
        (folder / f'{stem}.png').write_bytes(image.png or b'')


def _write_csv(images: list[ImageResult], path: Path) -> None:
    paths = [os.path.abspath(image.photo) for image in images]
    common = os.path.commonpath([os.path.dirname(photo) for photo in paths])
    rows = [
        [os.path.relpath(photo, common), *image.scores.values()]
        for image, photo in zip(images, paths, strict=True)
    ]
    write_csv(path, ['image', *images[0].scores], rows)
