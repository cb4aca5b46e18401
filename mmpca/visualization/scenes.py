"""An image with its layers, packed for page/viewer.js into a limited number of bytes."""

import base64
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import cv2
import numpy as np

from ..shape.masks import resize
from .layers import Entry, Layer

# Base64 adds a third to this, and a page must stay under 15 MB.
PAGE_BYTES = 10_000_000
# What a phone's browser still holds.
MAX_PIXELS, MAX_SIDE = 2**24, 2**14
THUMBNAIL_SIDE, DETAIL_SIDE = 480, 2048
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

    def thumbnails(self) -> dict[str, str]:
        """The image and each layer over it, by their names."""
        step = math.ceil(max(self.size) / THUMBNAIL_SIDE)
        image = resize(self.image, tuple(math.ceil(side / step) for side in self.size))
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None] * (1 - OPACITY / 2)
        pictures = {'Image': image}
        for layer in self.layers:
            values = layer.reduced(step)
            colours = np.array(
                [layer.key.get(n, Entry('')).colour or (0, 0, 0) for n in range(256)]
            )
            opacity = OPACITY * layer.is_drawn[values, None]
            pictures[layer.name] = (grey + opacity * (colours[values] - grey)).astype(np.uint8)
        return {name: _jpeg(picture, 80) for name, picture in pictures.items()}

    def _part(self, image: np.ndarray, box: Box, budget: float) -> tuple[Part, bool]:
        """Also whether it has every pixel. The image gives way before the layers do."""
        image, budget = image[box], budget * 4 / 3
        height, width = image.shape[:2]
        step = math.ceil(math.sqrt(height * width / (4 * MAX_PIXELS)))
        while True:
            planes = [
                Plane(values=deflated(each.reduced(step, box)), width=-(-width // step), step=step)
                for each in self.layers
            ]
            spent = sum(len(plane['values']) for plane in planes)
            if spent < 0.6 * budget:
                break
            step *= 2
        scale = min(1, math.sqrt(MAX_PIXELS / (height * width)), MAX_SIDE / max(height, width))
        while True:
            url = _jpeg(resize(image, (math.ceil(height * scale), math.ceil(width * scale))), 90)
            if spent + len(url) <= budget:
                break
            scale *= 0.9 * math.sqrt((budget - spent) / len(url))
        top, left = box[0].start, box[1].start
        part = Part(left=left, top=top, width=width, height=height, image=url, planes=planes)
        return part, step == scale == 1


class Card(NamedTuple):
    """A scene as a page lists it."""

    name: str
    note: str
    command: str
    thumbnails: dict[str, str]
    key: list[Entry]
    scene: PackedScene


def cards_of(scenes: Iterable[Scene], on_page: int) -> list[Card]:
    """`on_page` is how many scenes share the page. Only one is in memory at a time."""
    cards = []
    for scene in scenes:
        thumbnails = scene.thumbnails()
        budget = PAGE_BYTES // on_page - sum(map(len, thumbnails.values())) * 3 // 4
        key = list(dict.fromkeys(entry for layer in scene.layers for entry in layer.shown))
        packed = scene.pack(budget)
        cards.append(Card(scene.name, scene.note, scene.command, thumbnails, key, packed))
    return cards


def window(size: Sequence[int], centre: Sequence[int], side: int) -> Box:
    """A square around `centre`, moved and cut to lie within `size`."""
    starts = (max(0, min(c - side // 2, n - side)) for c, n in zip(centre, size, strict=True))
    rows, columns = (slice(s, min(s + side, n)) for s, n in zip(starts, size, strict=True))
    return rows, columns


def deflated(values: np.ndarray) -> str:
    """Unlike a picture's, these bytes reach the script exactly in every browser."""
    return base64.b64encode(zlib.compress(values.tobytes())).decode()


def _corners(size: Sequence[int], step: int) -> list[tuple[int, int]]:
    return [(y, x) for y in range(0, size[0], step) for x in range(0, size[1], step)]


def _description(layer: Layer) -> dict[str, object]:
    key = {value: entry._asdict() for value, entry in layer.key.items()}
    return dict(name=layer.name, key=key, shown=layer.shown, ranks=layer.ranks.tolist())


def _jpeg(picture: np.ndarray, quality: int) -> str:
    _, data = cv2.imencode('.jpg', picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return f'data:image/jpeg;base64,{base64.b64encode(data.tobytes()).decode()}'
