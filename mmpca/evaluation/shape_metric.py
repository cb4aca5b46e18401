"""The metric for label maps: IoU by class, and the paper's measure, IoU averaged over images."""

import io
import os
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger, print_log
from mmseg.registry import METRICS
from PIL import Image

from ..datasets.masks.coding import IGNORE
from ..datasets.samples import labels_of
from ..shape import boundary_iou
from ..shape.masks import resize_labels, size_for_long_side
from ..shape.overlap import class_ious, count_pairs, near_outline
from ..utils.classes import BACKGROUND
from ..utils.errors import InputError
from ..utils.output_folder import OutputFolder
from ..utils.output_names import unique_stems
from ..utils.tables import write_csv
from .class_scores import ClassScores, Pairs
from .headline import CLASS_IOU, ImageCounts

CSV_NAME = 'per_image.csv'


class ImageResult(NamedTuple):
    image_path: str
    mask_path: str
    scores: dict[str, float]
    png: bytes | None
    pairs: Pairs


class ScoredImage(NamedTuple):
    path: str
    scores: dict[str, float]
    pairs: Pairs
    object_errors: Mapping[str, int] = {}  # how many are missed, extra, merged and split


class Findings(NamedTuple):
    """What an evaluation found beyond its scores, for the report."""

    classes: ClassScores
    per_image: list[ScoredImage]  # in the data set's order
    palette: list[list[int]]
    ignore_index: int

    @property
    def object_errors(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for image in self.per_image:
            total.update(image.object_errors)
        return dict(total)

    @property
    def counts(self) -> ImageCounts:
        pairs = [image.pairs for image in self.per_image]
        return ImageCounts.from_pairs(self.classes.names, pairs, self.ignore_index)


@METRICS.register_module()
class ShapeIoUMetric(BaseMetric):
    """Scores the images against their mask files, at those files' resolution, from 0 to 1.

    `ClassIoU` leads: each class's IoU over the pixels of all images, averaged over the classes
    other than the background. With more than two classes, `mIoU` is the same with the background.
    The other scores are means over images. With two classes an image's score is the foreground's,
    and with more the mean over the classes in its mask or prediction.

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
        self.findings: Findings | None = None  # of the last evaluation, on the main process

    def process(self, data_batch: object, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            binary, predicted = self._num_labels(sample) <= 2, self._predicted(sample)
            truth = self._truth(sample)
            scores, pairs = self._score(resize_labels(predicted, truth.shape), truth, binary)
            if self.long_side:
                size = size_for_long_side(predicted.shape, self.long_side)
                small = count_pairs(resize_labels(truth, size), resize_labels(predicted, size))
                scores[f'IoU@{self.long_side}'] = _mean(list(self._ious(small, binary).values()))
            png = _png(predicted, sample) if self.output_dir else None
            paths = sample.get('img_path', ''), sample.get('seg_map_path', '')
            # A plain tuple, because MMEngine rebuilds every container that it gathers.
            self.results.append((*paths, scores, png, pairs))

    def compute_metrics(self, results: list) -> dict[str, float]:
        images = [ImageResult(*result) for result in results]
        if self.output_dir:
            _write_predictions(images, self.output_dir)
        elif log_file := MMLogger.get_current_instance().log_file:
            _write_csv(images, Path(log_file).with_name(CSV_NAME))
        self.findings = self._findings(images)
        classes = self.findings.classes
        print_log(f'Each class, over the pixels of all images:\n{classes}', logger='current')
        means = {
            name: float(np.nanmean([image.scores[name] for image in images]))
            for name in images[0].scores
        }
        leading = {} if classes.class_iou is None else {CLASS_IOU: classes.class_iou}
        return leading | means | ({'mIoU': classes.mean_iou} if len(classes.names) > 2 else {})

    def label_maps(self, sample: dict) -> tuple[np.ndarray, np.ndarray]:
        """A sample's true and predicted labels, as they are scored."""
        truth = self._truth(sample)
        return truth, resize_labels(self._predicted(sample), truth.shape)

    def _findings(self, images: list[ImageResult]) -> Findings:
        names, palette = self._legend()
        pairs = [pair for image in images for pair in image.pairs]
        classes = ClassScores.from_pairs(names, pairs, self.ignore_index)
        scored = [ScoredImage(image.image_path, image.scores, image.pairs) for image in images]
        return Findings(classes, scored, palette, self.ignore_index)

    def _legend(self) -> tuple[list[str], list[list[int]]]:
        """The labels' names and colours, as far as they are known."""
        meta = self.dataset_meta or {}
        names = [str(name) for name in meta.get('classes') or []]
        palette = meta.get('palette') or []
        if names and self._num_labels({}) > len(names):  # MMDet does not count the background
            return [BACKGROUND, *names], []
        return names, [] if isinstance(palette, str) else list(palette)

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
        self, predicted: np.ndarray, truth: np.ndarray, binary: bool
    ) -> tuple[dict[str, float], Pairs]:
        """An image's scores, and its `count_pairs`. The time does not grow with the classes."""
        pairs = count_pairs(truth, predicted)
        counted = truth != self.ignore_index
        if binary:
            at_outline = {1: boundary_iou((predicted == 1) & counted, truth == 1)}
        else:
            ignore = np.uint8(self.ignore_index)
            maps = truth, np.where(counted, predicted, ignore)
            at_outline = class_ious(
                count_pairs(*(np.where(near_outline(m), m, ignore) for m in maps))
            )
        ious = self._ious(pairs, binary)
        scores = {
            'IoU': list(ious.values()),
            'Dice': [2 * overlap / (1 + overlap) for overlap in ious.values()],
            'BoundaryIoU': [at_outline[label] for label in ious],
        }
        return {name: _mean(values) for name, values in scores.items()}, pairs

    def _ious(self, pairs: Pairs, binary: bool) -> dict[int, float]:
        """Of the foreground, or of each class in either map. Empty if all pixels are ignored."""
        ious = class_ious(pair for pair in pairs if pair[0] != self.ignore_index)
        return {1: ious.get(1, 1.0)} if binary and ious else ious


class FindingsOnly(ShapeIoUMetric):
    """Runs beside another metric, and adds nothing to its scores or its files."""

    def compute_metrics(self, results: list) -> dict[str, float]:
        self.findings = self._findings([ImageResult(*result) for result in results])
        return {}


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else float('nan')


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
    paths = {path for image in images for path in (image.image_path, image.mask_path)}
    if folder.resolve() in {Path(path).resolve().parent for path in paths}:
        raise InputError(f"{folder} holds the data set's own files: give --out another folder.")
    stems = unique_stems([Path(image.image_path) for image in images])
    files = {f'{stem}.png': image.png for stem, image in zip(stems, images, strict=True)}
    with tempfile.TemporaryDirectory() as scratch:
        _write_csv(images, Path(scratch, CSV_NAME))
        files[CSV_NAME] = Path(scratch, CSV_NAME).read_bytes()
    outputs = OutputFolder(folder, files)
    for name, content in files.items():
        outputs.write(name, content or b'')


def _write_csv(images: list[ImageResult], path: Path) -> None:
    paths = [os.path.abspath(image.image_path) for image in images]
    common = os.path.commonpath([os.path.dirname(path) for path in paths])
    rows: list[list[str | float]] = [
        [os.path.relpath(path, common), *image.scores.values()]
        for image, path in zip(images, paths, strict=True)
    ]
    write_csv(path, ['image', *images[0].scores], rows)
