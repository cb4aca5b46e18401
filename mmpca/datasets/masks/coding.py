"""What a data set's mask values mean, and the one reader that applies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...utils.classes import BACKGROUND
from ...utils.errors import InputError, first_few
from ..images import open_pages, read_header, read_image
from ..pages import turn_upright
from .file import (
    BLACK,
    CLEAR,
    GREY,
    WHITE,
    Colour,
    MaskFile,
    Value,
    colour_of,
    distinct,
    labels_of_channels,
    pack,
    shown,
    unpack,
)

IGNORE = 255
# How far from a listed colour a JPEG's pixel may be, in each channel, and still have its class.
JPEG_REACH = 32


@dataclass(frozen=True)
class MaskCoding:
    """How to turn any mask file of one data set into labels: 0 to K − 1, and 255 for "ignore".

    Attributes:
        kind: `binary` (a strength over `threshold` is class 1), `alpha` (the opacity alone counts),
            `ids` (values are class numbers), `listed` (class i is stored as `values[i]`),
            `instances` (each value is an object of class 1), `channels` (channel i is class
            `first_class` + i) or `regions` (there is no mask file).
        values: Numbers or RGB triples. None is transparent, and 'absent' a class with no value.
        ignore_value: The stored value or colour that means "ignore".
        reduce_zero_label: Whether class 0 is ignored and the others move down, as in MMSeg.
        frame: `stored` if masks match an image's pixels before its EXIF rotation, else `upright`.
        guessed: Whether `kind` was inferred from the files, with no `mask_values` to say it.
        inverted: For `binary`, whether the dark part is class 1.
        soft: For `listed`, whether other values are blended edges to ignore, and no error.
        no_data_class: The class of a mask's no-data pixels. None ignores them.
        strays: The packed values of stray pixels, and any others to ignore.
        other_extent: For one sample, whether its mask covers other ground than its image.
        image_lacks_data: For one sample, whether its image has no-data pixels, which are ignored.
    """

    kind: str
    threshold: float = 0.0
    values: Sequence[Value | str] = ()
    ignore_value: Value = None
    reduce_zero_label: bool = False
    frame: str = 'upright'
    guessed: bool = False
    inverted: bool = False
    soft: bool = False
    first_class: int = 0
    no_data_class: int | None = None
    strays: Sequence[int] = ()
    other_extent: bool = False
    image_lacks_data: bool = False

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for a checkpoint's `dataset_meta`. `MaskCoding(**data)` restores it."""
        return dict(vars(self))

    def __str__(self) -> str:
        side = 'up to' if self.inverted else 'over'
        meaning = {
            'binary': f'values {side} {self.threshold:g} are foreground',
            'alpha': 'opaque pixels are foreground',
            'ids': 'values are class numbers',
            'listed': f'the classes have the values {first_few(list(map(shown, self.values)))}',
            'instances': 'each value but 0 is one object, and all objects are foreground',
            'channels': f'each channel is a class, from class {self.first_class} on',
            'regions': 'the shapes are filled with their classes',
        }[self.kind]
        if self.ignore_value is not None:
            meaning += f', {shown(self.ignore_value)} is ignored'
        if self.reduce_zero_label:
            meaning += ', class 0 is ignored and the others move down by one'
        if self.frame == 'stored':
            meaning += ", and masks turn with their images' EXIF rotation"
        return meaning

    def read(
        self, mask_path: str | Path, image_path: str | Path | None = None, page: int | None = None
    ) -> np.ndarray:
        """The mask's uint8 labels, upright and at its own resolution."""
        return self.labels_on(MaskFile.read(mask_path, page).without(self.strays), image_path, page)

    def labels_on(self, file: MaskFile, image: str | Path | None, page: int | None) -> np.ndarray:
        labels = self._labels(file).astype(np.uint8, copy=False)
        if file.valid is not None:
            label = IGNORE if self.no_data_class is None else self.no_data_class
            labels = np.where(file.valid, labels, np.uint8(label))
        if file.strays is not None:
            labels = np.where(file.strays, np.uint8(IGNORE), labels)
        labels = self.align(self.reduced(labels), file, image, IGNORE)
        return self.ignore_no_data(labels, image, page)

    def align(
        self, pixels: np.ndarray, file: MaskFile, image: str | Path | None, outside: int = 0
    ) -> np.ndarray:
        """From the grid of a mask file to one that covers its upright image."""
        if image is not None and self.other_extent:
            from ..geo import regrid

            return regrid(pixels, read_header(file.path), read_header(image), outside)
        if image is not None and self.frame == 'stored' and not file.oriented:
            with open_pages(image) as pages:
                return turn_upright(pixels, pages.stored.orientation)
        return pixels

    def ignore_no_data(
        self, labels: np.ndarray, image: str | Path | None, page: int | None
    ) -> np.ndarray:
        valid = read_image(image, page).valid if image and self.image_lacks_data else None
        if valid is None:
            return labels
        size = labels.shape[::-1]
        kept = cv2.resize(valid.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        return np.where(kept, labels, np.uint8(IGNORE))

    def reduced(self, labels: np.ndarray) -> np.ndarray:
        if not self.reduce_zero_label:
            return labels
        return np.where((labels == 0) | (labels == IGNORE), np.uint8(IGNORE), labels - np.uint8(1))

    def _labels(self, file: MaskFile) -> np.ndarray:
        if self.kind == 'binary':
            return ((file.strength > self.threshold) != self.inverted).view(np.uint8)
        if self.kind == 'alpha' and file.alpha is not None:
            return (file.alpha > 127).view(np.uint8)
        if self.kind == 'listed':
            return self._listed_labels(file)
        if self.kind == 'channels' and file.class_channels is not None:
            return labels_of_channels(file.class_channels, self.first_class)
        if self.kind == 'instances':
            ids = object_ids(file)
            return np.where(ids == self.ignore_value, np.uint8(IGNORE), ids != 0)
        classes = file.ids
        if self.kind != 'ids' or classes is None:
            raise InputError(
                f'{file.path} does not fit its data set, where {self}: save it like the rest.'
            )
        return np.where(classes == self.ignore_value, np.uint8(IGNORE), classes)

    def _listed_labels(self, file: MaskFile) -> np.ndarray:
        table = {} if self.ignore_value is None else {pack(self.ignore_value): IGNORE}
        table |= {pack(v): label for label, v in enumerate(self.values) if not isinstance(v, str)}
        if BLACK in table:
            table.setdefault(CLEAR, table[BLACK])
        by_colour = any(isinstance(value, list | tuple) for value in self.values)
        packed = file.values if by_colour or file.indices is None else file.indices * np.int32(GREY)
        for replaced in (file.strays, None if file.valid is None else ~file.valid):
            if replaced is not None:
                packed[replaced] = next(iter(table))
        found = distinct(packed)
        labels = np.array([table.get(value, -1) for value in found.tolist()])
        if file.lossy and self.soft:
            offsets = _colours(found.tolist())[:, None] - _colours(list(table))
            distances = np.abs(offsets).max(axis=2)
            nearest = np.array(list(table.values()))[distances.argmin(axis=1)]
            labels = np.where(distances.min(axis=1) <= JPEG_REACH, nearest, -1)
        if labels.min() < 0 and not self.soft:
            unlisted = [unpack(value) for value in found[labels < 0].tolist()]
            raise InputError(
                f'{file.path} holds {first_few(unlisted)}, which mask_values does not list: add '
                'to the list, or correct the file.'
            )
        return np.where(labels < 0, IGNORE, labels).astype(np.uint8)[np.searchsorted(found, packed)]


class Encoding(NamedTuple):
    """A coding with its classes. `names` and `colours` are empty if the masks give none."""

    coding: MaskCoding
    num_classes: int
    names: Sequence[str] = ()
    colours: Sequence[Colour | None] = ()
    warning: str = ''


def names_of(packed: Sequence[int]) -> list[str]:
    names = [f'value_{unpack(value)}' if value > WHITE else f'#{value:06X}' for value in packed]
    return [BACKGROUND, *names[1:]] if packed[0] in (BLACK, CLEAR, WHITE) else names


def object_ids(file: MaskFile) -> np.ndarray:
    """A number for each value or colour: itself if it is a byte, and 0 for the background."""
    if file.indices is not None and not file.is_cutout:
        return file.indices
    packed = file.values
    ids = np.where((packed % GREY == 0) & (packed <= WHITE), packed // GREY, packed + 256)
    # On a transparent ground, black is an object too.
    return np.where(packed == CLEAR, 0, np.where(ids == 0, -1, ids)) if file.is_cutout else ids


def _colours(packed: list[int]) -> np.ndarray:
    return np.array([colour_of(value) for value in packed], np.int16)
