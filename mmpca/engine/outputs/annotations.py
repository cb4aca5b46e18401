"""Predictions as COCO and LabelMe polygons, for other tools and for correcting by hand."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...datasets.instance_masks import decode_mask
from ...datasets.masks.legend import has_background
from ...objects.outlines import polygons_of
from ..prediction import Prediction


class Region(NamedTuple):
    label: int
    polygons: list[np.ndarray]
    score: float | None


def regions_in(result: Prediction, classes: Sequence[str]) -> Iterator[Region]:
    """Each object of an instance model, or else each connected part of each class."""
    if result.instances is not None:
        for each in result.instances:
            mask = decode_mask(each['segmentation'], result.labels.shape)
            if polygons := list(polygons_of(mask)):
                yield Region(classes.index(each['class'], 1), polygons, each['score'])
        return
    for label in _named_labels(classes):
        if (mask := result.labels == label).any():
            yield from (Region(label, [points], None) for points in polygons_of(mask))


def labelme_file(result: Prediction, classes: Sequence[str], image_path: str) -> dict[str, Any]:
    """`image_path` leads from the file to its image."""
    shapes = [
        dict(
            label=classes[region.label],
            points=points.tolist(),
            group_id=None if region.score is None else number,
            description='model-labelled',
            shape_type='polygon',
            flags={},
        )
        for number, region in enumerate(regions_in(result, classes))
        for points in region.polygons
    ]
    height, width = result.labels.shape
    image = dict(imagePath=image_path, imageData=None, imageHeight=height, imageWidth=width)
    return dict(version='5.0.1', flags={}, shapes=shapes, **image)


def coco_entry(result: Prediction, classes: Sequence[str], file_name: str) -> dict[str, Any]:
    """One image with its annotations, for `coco_file`."""
    annotations = []
    for label, polygons, score in regions_in(result, classes):
        points = np.concatenate(polygons)
        annotations.append(
            dict(
                category_id=_named_labels(classes).index(label) + 1,
                segmentation=[each.ravel().tolist() for each in polygons],
                bbox=[*points.min(0).tolist(), *np.ptp(points, axis=0).tolist()],
                area=sum(cv2.contourArea(each.astype(np.int32)) for each in polygons),
                iscrowd=0,
                **({} if score is None else {'score': score}),
            )
        )
    height, width = result.labels.shape
    return dict(image=dict(file_name=file_name, height=height, width=width), objects=annotations)


def coco_file(entries: Sequence[dict[str, Any]], classes: Sequence[str]) -> dict[str, Any]:
    numbered = list(enumerate(entries, start=1))
    objects = [dict(each, image_id=n) for n, entry in numbered for each in entry['objects']]
    labels = enumerate(_named_labels(classes), start=1)
    return dict(
        info=dict(description='Model-labelled by mmpca'),
        images=[dict(entry['image'], id=n) for n, entry in numbered],
        annotations=[dict(each, id=n) for n, each in enumerate(objects, start=1)],
        categories=[dict(id=n, name=classes[label]) for n, label in labels],
    )


def _named_labels(classes: Sequence[str]) -> range:
    """These formats leave the background undrawn."""
    return range(has_background(classes, if_unnamed=True), len(classes))
