"""An image with its layers, packed for page/viewer.js into a limited number of bytes."""

import base64
import json
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import cv2
import numpy as np

from ..shape.masks import resize
from .layers import Entry, Layer

# For the scenes of a page, which must stay under 15 MB in all.
PAGE_BYTES = 13_500_000
# What a phone's browser still holds.
MAX_PIXELS, MAX_SIDE, MAX_LABELS = 2**24, 2**14, 2**26
THUMBNAIL_SIDE, DETAIL_SIDE = 480, 2048
BEST_QUALITY, LEAST_QUALITY = 90, 70
OPACITY = 0.7

Box = tuple[slice, slice]


class Plane(TypedDict):
    values: str
    width: int
    step: int


class Part(TypedDict):
    """A rectangle of a scene, with a plane for each layer."""

    left: int
    top: int
    width: int
    height: int
    image: str
    planes: list[Plane]


class PackedScene(TypedDict):
    layers: list[dict[str, object]]
    parts: list[Part]


@dataclass(frozen=True)
class Scene:
    """
    Attributes:
        image: RGB. It is stretched to the size of the layers.
        layers: Any smooth ones come last.
        note: What to look for.
        command: The command that explains the prediction, if there is one.
    """

    name: str
    image: np.ndarray
    layers: Sequence[Layer]
    note: str = ''
    command: str = ''

    @property
    def size(self) -> tuple[int, ...]:
        return self.layers[0].values.shape

    def focus(self) -> tuple[int, int]:
        """The (y, x) of a drawn pixel where errors, or else the last layer's marks, are densest."""
        layer = next((each for each in self.layers if each.name == 'Errors'), self.layers[-1])
        drawn = cv2.LUT(layer.values, layer.is_drawn * np.uint8(255))
        step = math.ceil(max(self.size) / 16)
        blocks = [np.s_[y : y + step, x : x + step] for y, x in _corners(self.size, step)]
        rows, columns = max(blocks, key=lambda block: cv2.countNonZero(drawn[block]))
        marked = np.argwhere(drawn[rows, columns])
        if not len(marked):
            return self.size[0] // 2, self.size[1] // 2
        y, x = marked[len(marked) // 2].tolist()
        return rows.start + y, columns.start + x

    def pack(self, budget: int, focus: tuple[int, int] | None = None) -> PackedScene:
        """If the whole has to be reduced to fit, a second part has every pixel around `focus`."""
        image = resize(self.image, self.size)
        whole, is_exact = self._part(
            image, window(self.size, (0, 0), max(self.size)), 0.75 * budget
        )
        parts, side = [whole], DETAIL_SIDE
        if not is_exact:
            focus = focus or self.focus()
            while not is_exact:
                detail, is_exact = self._part(image, window(self.size, focus, side), 0.25 * budget)
                side = side * 3 // 4
            parts.append(detail)
        return PackedScene(layers=[_description(layer) for layer in self.layers], parts=parts)

    def thumbnails(self, side: int) -> dict[str, str]:
        """The image and each layer over it, by their names."""
        step = math.ceil(max(self.size) / side)
        image = resize(self.image, tuple(math.ceil(each / step) for each in self.size))
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None] * (1 - OPACITY / 2)
        pictures = {'Image': image}
        for layer in self.layers:
            values = layer.reduced(step)
            colours = np.array(
                [layer.key.get(n, Entry('')).colour or (0, 0, 0) for n in range(256)]
            )
            opacity = OPACITY * layer.is_drawn[values, None]
            pictures[layer.name] = (grey + opacity * (colours[values] - grey)).astype(np.uint8)
        return {name: _jpeg(picture, LEAST_QUALITY) for name, picture in pictures.items()}

    def _part(self, image: np.ndarray, box: Box, budget: float) -> tuple[Part, bool]:
        """Also whether the image and the labels have every pixel. The labels give way last."""
        image = image[box]
        height, width = image.shape[:2]
        labels = _planes([each for each in self.layers if not each.is_smooth], box, 0.6 * budget)
        others = _planes([each for each in self.layers if each.is_smooth], box, 0.15 * budget)
        planes = labels + others
        budget -= sum(len(plane['values']) for plane in planes)
        scale = min(1, math.sqrt(MAX_PIXELS / (height * width)), MAX_SIDE / max(height, width))
        quality = BEST_QUALITY
        while True:
            size = math.ceil(height * scale), math.ceil(width * scale)
            if len(url := _jpeg(resize(image, size), quality)) <= budget:
                break
            if quality == LEAST_QUALITY:
                scale *= 0.95 * math.sqrt(budget / len(url))
            quality = LEAST_QUALITY
        top, left = box[0].start, box[1].start
        part = Part(left=left, top=top, width=width, height=height, image=url, planes=planes)
        return part, labels[0]['step'] == scale == 1


class Card(NamedTuple):
    """A scene as a page lists it."""

    name: str
    note: str
    command: str
    thumbnails: dict[str, str]
    keys: dict[str, list[Entry]]
    scene: PackedScene

    @property
    def nbytes(self) -> int:
        return len(json.dumps(self))


def cards_of(scenes: Iterable[Scene], count: int, budget: int = PAGE_BYTES) -> list[Card]:
    """For at most `count` scenes, one at a time. What one leaves of its share goes to the rest."""
    cards = []
    for left, scene in zip(range(count, 0, -1), scenes, strict=False):
        share, side = budget // left, THUMBNAIL_SIDE
        while sum(map(len, (thumbnails := scene.thumbnails(side)).values())) > share / 2:
            side //= 2
        packed = scene.pack(share - sum(map(len, thumbnails.values())))
        keys = {layer.name: layer.shown for layer in scene.layers}
        cards.append(Card(scene.name, scene.note, scene.command, thumbnails, keys, packed))
        budget -= cards[-1].nbytes
    return cards


def window(size: Sequence[int], centre: Sequence[int], side: int) -> Box:
    """A square around `centre`, moved and cut to lie within `size`."""
    starts = (max(0, min(c - side // 2, n - side)) for c, n in zip(centre, size, strict=True))
    rows, columns = (slice(s, min(s + side, n)) for s, n in zip(starts, size, strict=True))
    return rows, columns


def deflated(values: np.ndarray) -> str:
    """Unlike a picture's, these bytes reach the script exactly in every browser."""
    return base64.b64encode(zlib.compress(values.tobytes())).decode()


def _planes(layers: Sequence[Layer], box: Box, budget: float) -> list[Plane]:
    """At the finest step with which they all fit."""
    height, width = (side.stop - side.start for side in box)
    step = math.ceil(math.sqrt(height * width / MAX_LABELS))
    while True:
        packed = [deflated(layer.reduced(step, box)) for layer in layers]
        if sum(map(len, packed)) <= budget:
            return [Plane(values=each, width=-(-width // step), step=step) for each in packed]
        step *= 2


def _corners(size: Sequence[int], step: int) -> list[tuple[int, int]]:
    return [(y, x) for y in range(0, size[0], step) for x in range(0, size[1], step)]


def _description(layer: Layer) -> dict[str, object]:
    key = {value: entry._asdict() for value, entry in layer.key.items()}
    return dict(name=layer.name, key=key, shown=layer.shown, ranks=layer.ranks.tolist())


def _jpeg(picture: np.ndarray, quality: int) -> str:
    _, data = cv2.imencode('.jpg', picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return f'data:image/jpeg;base64,{base64.b64encode(data.tobytes()).decode()}'
