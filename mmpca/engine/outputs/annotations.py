"""Predictions as COCO, LabelMe and GeoJSON polygons, for other tools and for correcting by hand."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...datasets.images import Georeference
from ...objects.found import Objects
from ...objects.outlines import polygons_of
from ...utils.classes import foreground_labels
from ..prediction import Prediction

Json = dict[str, object]


class Outline(NamedTuple):
    label: int
    polygons: list[np.ndarray]
    score: float | None


class CocoImage(NamedTuple):
    file_name: str
    size: tuple[int, ...]
    outlines: list[Outline]


def outlines_of(result: Prediction) -> list[Outline]:
    found = []
    for label, score, (rows, columns), mask in result.whole_objects():
        polygons = [points + np.array([columns.start, rows.start]) for points in polygons_of(mask)]
        found.append(Outline(label, polygons, score))
    return found


def labelme_file(
    result: Prediction, classes: Sequence[str], image_path: str, picture: bytes | None = None
) -> Json:
    """`image_path` leads from the file to its image. LabelMe shows a PNG `picture` instead."""
    shapes = [
        dict(
            label=classes[outline.label],
            points=points.tolist(),
            group_id=None if outline.score is None else number,
            description='model-labelled',
            shape_type='polygon',
            flags={},
        )
        for number, outline in enumerate(outlines_of(result), start=1)
        for points in outline.polygons
    ]
    height, width = result.labels.shape
    data = base64.b64encode(picture).decode() if picture else None
    image = dict(imagePath=image_path, imageData=data, imageHeight=height, imageWidth=width)
    return dict(version='5.0.1', flags={}, shapes=shapes, **image)


def coco_file(images: Sequence[CocoImage], classes: Sequence[str]) -> Json:
    labels = foreground_labels(classes)
    annotations: list[Json] = []
    for image_id, image in enumerate(images, start=1):
        for label, polygons, score in image.outlines:
            points = np.concatenate(polygons)
            annotation: Json = dict(
                id=len(annotations) + 1,
                image_id=image_id,
                category_id=labels.index(label) + 1,
                segmentation=[each.ravel().tolist() for each in polygons],
                bbox=[*points.min(0).tolist(), *np.ptp(points, axis=0).tolist()],
                area=sum(cv2.contourArea(each.astype(np.int32)) for each in polygons),
                iscrowd=0,
            )
            annotations.append(annotation if score is None else dict(annotation, score=score))
    return dict(
        info=dict(description='Model-labelled by mmpca'),
        licenses=[],
        images=[
            dict(id=number, file_name=name, height=size[0], width=size[1])
            for number, (name, size, _) in enumerate(images, start=1)
        ],
        annotations=annotations,
        categories=[dict(id=n, name=classes[label]) for n, label in enumerate(labels, start=1)],
    )


def geojson_file(objects: Objects, classes: Sequence[str], place: Georeference | None) -> Json:
    """In the image's own coordinates: those of its map, or else its pixels."""
    parts = defaultdict(list)
    for number, rings in _polygons(objects.ids, place):
        parts[number].append(rings)
    features = []
    for number, label in enumerate(objects.labels.tolist(), start=1):
        properties = {'id': number, 'class': classes[label]}
        if objects.scores is not None:
            properties['score'] = float(objects.scores[number - 1])
        # Parts that touch only at a corner make no valid single polygon.
        geometry: Json = dict(type='MultiPolygon', coordinates=parts[number])
        if len(parts[number]) == 1:
            geometry = dict(type='Polygon', coordinates=parts[number][0])
        features.append(dict(type='Feature', properties=properties, geometry=geometry))
    content: Json = dict(type='FeatureCollection', description='Model-labelled by mmpca')
    if place and place.crs:
        # Without this member, GDAL takes the numbers for longitude and latitude.
        code = place.crs.to_epsg(confidence_threshold=100)
        name = f'urn:ogc:def:crs:EPSG::{code}' if code else place.crs.to_wkt()
        content['crs'] = dict(type='name', properties=dict(name=name))
    return content | dict(features=features)


def on_map(points: np.ndarray, place: Georeference) -> np.ndarray:
    """Points (x, y), from the image's top left corner in pixels, to the map's coordinates."""
    import rasterio.transform

    model = place.transform or place.gcps or place.rpcs
    return np.column_stack(rasterio.transform.xy(model, points[:, 1], points[:, 0], offset='ul'))


def _polygons(ids: np.ndarray, place: Georeference | None) -> Iterator[tuple[int, list[object]]]:
    import rasterio.features

    found = list(rasterio.features.shapes(ids, ids > 0))
    rings = [np.array(ring) for shape, _ in found for ring in shape['coordinates']]
    if place and rings:  # at once, because control points are fitted anew at each call
        ends = np.cumsum([len(ring) for ring in rings])
        rings = np.split(on_map(np.concatenate(rings), place), ends[:-1])
    remaining = iter(rings)
    for shape, number in found:
        yield int(number), [next(remaining).tolist() for _ in shape['coordinates']]
