"""Instance masks as COCO stores them, and the one label map that they make together."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

import numpy as np

from ..utils.errors import InputError
from .masks.regions import box_of, decode_mask, encode_mask

__all__ = ['decode_mask', 'encode_mask', 'instance_of', 'label_map', 'predicted_label_map']

# Detections below this score stay out of the label map, unless a config says otherwise.
SCORE_THRESHOLD = 0.5

Record = dict[str, Any]


class Instance(TypedDict):
    """An entry of MMDet's `instances`."""

    bbox: list[float]
    bbox_label: int
    ignore_flag: int
    mask: dict[str, object]


def instance_of(mask: np.ndarray, label: int) -> Instance:
    return stored_instance(encode_mask(mask)['counts'], mask.shape, label)


def stored_instance(
    counts: str, size: tuple[int, ...], label: int, crowd: bool = False
) -> Instance:
    mask: dict[str, object] = {'size': list(size), 'counts': counts}
    return Instance(bbox=box_of(mask, size), bbox_label=label, ignore_flag=int(crowd), mask=mask)


def label_map(
    size: tuple[int, ...],
    masks: Sequence[np.ndarray] | np.ndarray,
    labels: Iterable[int],
    scores: Iterable[float],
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


def objects_in(record: Record) -> list[Instance]:
    """An image's instances, less the crowds."""
    return [instance for instance in record['instances'] if not instance['ignore_flag']]
