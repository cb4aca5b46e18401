"""Instance masks as COCO stores them, and the one label map that they make together."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pycocotools.mask

from ..errors import InputError

# Detections below this score stay out of the label map, unless a config says otherwise.
SCORE_THRESHOLD = 0.5

Record = dict[str, Any]


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """Run lengths, as plain data."""
    encoded = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
    return {'size': list(mask.shape), 'counts': encoded['counts'].decode()}


def decode_mask(stored: Any, size: tuple[int, ...]) -> np.ndarray:
    """Polygons, or run lengths whether packed or not, to booleans of (height, width)."""
    return np.ascontiguousarray(pycocotools.mask.decode(_packed(stored, size)), bool)


def box_of(stored: Any, size: tuple[int, ...]) -> list[float]:
    """The tightest (left, top, right, bottom) around such a mask."""
    left, top, width, height = pycocotools.mask.toBbox(_packed(stored, size)).tolist()
    return [left, top, left + width, top + height]


def instance_of(mask: np.ndarray, label: int) -> dict[str, Any]:
    """An entry of MMDet's `instances`."""
    stored = encode_mask(mask)
    return dict(bbox=box_of(stored, mask.shape), bbox_label=label, ignore_flag=0, mask=stored)


def _packed(stored: Any, size: tuple[int, ...]) -> Any:
    if isinstance(stored, list):
        return pycocotools.mask.merge(pycocotools.mask.frPyObjects(stored, *size))
    if isinstance(stored['counts'], list):
        return pycocotools.mask.frPyObjects(stored, *size)
    return stored


def label_map(
    size: tuple[int, ...], masks: Any, labels: Iterable[int], scores: Iterable[float]
) -> np.ndarray:
    """0 for the background, else 1 + the class. The highest score wins, then the lowest class."""
    merged = np.zeros(size, np.int16)
    ranked = sorted(zip(scores, (-label for label in labels), range(len(masks)), strict=True))
    for _, negated_label, index in ranked:
        np.copyto(merged, np.int16(1 - negated_label), where=masks[index])
    return merged


def predicted_label_map(sample: Any) -> np.ndarray:
    """Of a `DetDataSample` or its dict: the model's own, or else that of its sure instances."""
    if 'pred_mask' in sample:
        return sample.get('pred_mask').cpu().numpy()
    masks, labels, scores = map(sample.get('pred_instances').get, ('masks', 'labels', 'scores'))
    if masks is None:
        raise InputError(
            'This detector finds boxes, but no masks: join it to a segmentor with `mmpca join`.'
        )
    sure = scores >= SCORE_THRESHOLD
    size = sample.get('ori_shape')[:2]
    return label_map(size, masks[sure].cpu().numpy(), labels[sure].tolist(), scores[sure].tolist())


def objects_in(record: Record) -> list[dict[str, Any]]:
    """A photo's instances, less the crowds."""
    return [instance for instance in record['instances'] if not instance['ignore_flag']]
