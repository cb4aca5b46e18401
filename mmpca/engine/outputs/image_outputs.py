"""Each kind of output, for one image, slice or frame."""

import json
import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...datasets.images import Header, Raster, read_image
from ...utils.classes import foreground_labels
from ..image_stream import Job
from ..prediction import NO_DATA, Prediction
from ..predictor import Predictor
from . import pictures
from .annotations import CocoImage, geojson_file, labelme_file, outlines_of
from .encoding import jpeg_bytes, png_bytes, tiff_bytes
from .object_table import Row, object_rows

# Each kind of output has a folder, and the endings that its files may have.
ENDINGS = {
    'masks': ('.png', '.tif'),
    'overlays': ('.jpg', '.tif', '.mp4'),
    'cutouts': ('.png', '.tif'),
    'soft-cutouts': ('.png', '.tif'),
    'probabilities': ('.tif',),
    'objects': ('.tif',),
    'coco': ('.png',),
    'labelme': ('.json', '.png'),
    'geojson': ('.geojson',),
    'instances': ('.json',),
}
# The kinds that are arrays, with their axes.
AXES = {
    'masks': 'YX',
    'overlays': 'YXS',
    'cutouts': 'YXS',
    'soft-cutouts': 'YXS',
    'probabilities': 'CYX',
    'objects': 'YX',
}
CUTOUTS = {'cutouts', 'soft-cutouts'}
PICTURES = {'overlays', *CUTOUTS}
NO_DATA_VALUES = {'masks': NO_DATA, 'probabilities': math.nan}
LABELME_SHOWS = ('.bmp', '.jpeg', '.jpg', '.png')


class Source(NamedTuple):
    """An input file, and the kinds of output that it gets.

    Attributes:
        stem: The name of its outputs.
        name: Its path from the folder that holds all inputs.
        digits: Those of a slice's or a frame's number. 0 for a single image.
        joined: The kinds for which its slices or frames go into one file.
    """

    path: Path
    stem: str
    name: str
    header: Header
    kinds: Collection[str]
    digits: int = 0
    joined: Collection[str] = ()

    def stem_of(self, number: int | None) -> str:
        return self.stem if number is None else f'{self.stem}_{number:0{self.digits}}'


@dataclass
class ImageOutputs:
    """`raster` is None for a TIFF that is too large to be read whole."""

    predictor: Predictor
    source: Source
    job: Job
    raster: Raster | None
    result: Prediction

    def files(self, kind: str, folder: Path) -> Iterator[tuple[str, bytes]]:
        """The ending and the content of each file that it has in `folder`."""
        result, header, classes = self.result, self.source.header, self.predictor.classes
        no_data = None if result.valid is None else NO_DATA_VALUES.get(kind)
        if kind == 'masks':
            yield '.png', png_bytes(pictures.mask_picture(result.labels, self.predictor.palette))
            if header.georeference or no_data:
                yield '.tif', tiff_bytes(result.labels, header, no_data)
        elif kind == 'overlays':
            yield '.jpg', jpeg_bytes(self.array(kind))
        elif kind in CUTOUTS:
            yield '.png', png_bytes(self.array(kind))
        elif kind in AXES:
            yield '.tif', tiff_bytes(self.array(kind), header, no_data)
        elif kind == 'geojson':
            yield '.geojson', json_bytes(geojson_file(result.objects, classes, header.georeference))
        elif kind == 'instances':
            yield '.json', json_bytes(result.instances)
        elif self.source.digits:  # neither CVAT nor LabelMe opens a slice of a stack
            yield '.png', png_bytes(self._picture())
        if kind == 'labelme':
            yield '.json', json_bytes(self._labelme_file(folder))

    def array(self, kind: str) -> np.ndarray:
        result, classes = self.result, self.predictor.classes
        if kind == 'masks':
            return pictures.mask_values(result.labels, len(classes))
        if kind == 'objects':  # the type that napari opens as labels
            return result.object_ids.astype(np.uint32)
        if kind == 'probabilities':
            return result.probabilities
        image, foreground = self._picture(), foreground_labels(classes)
        if kind == 'cutouts':
            opacity = pictures.foreground_of(result.labels, foreground) * np.uint8(255)
            return pictures.cutout_picture(image, opacity)
        if kind == 'soft-cutouts':
            share = np.nan_to_num(1 - result.probabilities[0])
            return pictures.cutout_picture(image, cv2.convertScaleAbs(share, alpha=255))
        if separates_objects(self.predictor) or 'objects' in self.source.kinds:
            return pictures.object_overlay_picture(image, result.object_ids)
        return pictures.overlay_picture(image, result.labels, self.predictor.palette, foreground)

    def coco_image(self) -> CocoImage:
        # CVAT matches a name with the end of a frame's path in its task.
        name = f'{self.job.stem}.png' if self.source.digits else self.source.name
        return CocoImage(name, self.result.labels.shape, outlines_of(self.result))

    def rows(self) -> list[Row]:
        def pixels(rows: slice) -> np.ndarray:
            if self.raster:
                return self.raster.pixels[rows]
            return read_image(self.job.path, rows=rows).pixels

        place: Row = {'image': str(self.job.path)}
        if self.job.page is not None:
            place['slice' if self.job.frame is None else 'frame'] = self.job.page
        objects = self.result.objects._replace(scores=self.result.object_scores())
        rows = object_rows(objects, self.predictor.classes, self.source.header, pixels)
        return [place | row for row in rows]

    def _labelme_file(self, folder: Path) -> object:
        path, classes = self.job.path, self.predictor.classes
        if self.source.digits:
            return labelme_file(self.result, classes, f'{self.job.stem}.png')
        try:
            link = Path(os.path.relpath(path.resolve(), folder.resolve()))
        except ValueError:  # they are on different Windows drives
            link = path.absolute()
        is_shown = not self.raster or (
            path.suffix.lower() in LABELME_SHOWS and self.raster.pixels.dtype == np.uint8
        )
        picture = None if is_shown else png_bytes(self._picture())
        return labelme_file(self.result, classes, link.as_posix(), picture)

    def _picture(self) -> np.ndarray:
        assert self.raster
        pixels = self.raster.pixels
        if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
            return pixels
        return self.predictor.coding.preview(pixels)


def separates_objects(predictor: Predictor) -> bool:
    decoder = getattr(predictor.backend, 'decoder', None)
    return predictor.spec.scope == 'mmdet' or bool(decoder and decoder.extra)


def json_bytes(content: object) -> bytes:
    return json.dumps(content).encode()
