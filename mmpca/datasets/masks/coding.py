"""What a data set's mask values mean, and the one reader that applies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...utils.errors import InputError, first_few
from ..images import open_pages
from ..pages import turn_upright
from .file import BLACK, CLEAR, MaskFile, colour_of, distinct, tone_of, value_of

IGNORE = 255
# How far from a listed colour a JPEG's pixel may be, in each channel, and still have its class.
JPEG_REACH = 32


@dataclass(frozen=True)
class MaskCoding:
    """How to turn any mask file of one data set into labels: 0 to K − 1, and 255 for "ignore".

    Attributes:
        kind: `binary` (a strength over `threshold` is class 1), `alpha` (the opacity alone counts),
            `ids` (values are class numbers), `listed` (class i is stored as `values[i]`),
            `instances` (each value is an object of class 1) or `regions` (there is no mask file).
        values: Numbers or RGB triples. None is see-through, and 'absent' a class with no value.
        ignore_value: The stored value or colour that means "ignore".
        reduce_zero_label: Whether class 0 is ignored and the others move down, as in MMSeg.
        frame: `stored` if masks match a photo's pixels before its EXIF rotation, else `upright`.
        guessed: Whether `kind` was inferred from the files, with no `mask_values` to say it.
        inverted: For `binary`, whether the dark part is class 1.
        soft: For `listed`, whether other values are blended edges to ignore, and no error.
    """

    kind: str
    threshold: float = 0.0
    values: Sequence[Any] = ()
    ignore_value: Any = None
    reduce_zero_label: bool = False
    frame: str = 'upright'
    guessed: bool = False
    inverted: bool = False
    soft: bool = False

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for a checkpoint's `dataset_meta`. `MaskCoding(**data)` restores it."""
        return dict(vars(self))

    def __str__(self) -> str:
        side = 'up to' if self.inverted else 'over'
        meaning = {
            'binary': f'values {side} {self.threshold:g} are foreground',
            'alpha': 'opaque pixels are foreground',
            'ids': 'values are class numbers',
            'listed': f'the classes have the values {first_few(list(map(_shown, self.values)))}',
            'instances': 'each value but 0 is one object, and all objects are foreground',
            'regions': 'the shapes are filled with their classes',
        }[self.kind]
        if self.ignore_value is not None:
            meaning += f', {_shown(self.ignore_value)} is ignored'
        if self.reduce_zero_label:
            meaning += ', class 0 is ignored and the others move down by one'
        if self.frame == 'stored':
            meaning += ", and masks turn with their photos' EXIF rotation"
        return meaning

    def read(
        self, mask_path: str | Path, photo_path: str | Path | None = None, page: int | None = None
    ) -> np.ndarray:
        """The mask's uint8 labels, upright and at its own resolution."""
        file = MaskFile.read(mask_path, page)
        return self.upright(self.labels(file, mask_path), file, photo_path)

    def upright(self, pixels: np.ndarray, file: MaskFile, photo: str | Path | None) -> np.ndarray:
        if self.frame == 'stored' and photo is not None and not file.oriented:
            with open_pages(photo) as pages:
                return turn_upright(pixels, pages.header()[1])
        return pixels

    def labels(self, file: MaskFile, path: str | Path) -> np.ndarray:
        return self.reduced(self._labels(file, path).astype(np.uint8, copy=False))

    def reduced(self, labels: np.ndarray) -> np.ndarray:
        if not self.reduce_zero_label:
            return labels
        return np.where((labels == 0) | (labels == IGNORE), np.uint8(IGNORE), labels - np.uint8(1))

    def _labels(self, file: MaskFile, path: str | Path) -> np.ndarray:
        if self.kind == 'binary':
            return ((file.strength > self.threshold) != self.inverted).view(np.uint8)
        if self.kind == 'alpha' and file.alpha is not None:
            return (file.alpha > 127).view(np.uint8)
        if self.kind == 'listed':
            return self._listed_labels(file, path)
        if self.kind == 'instances':
            ids = object_ids(file)
            return np.where(ids == self.ignore_value, np.uint8(IGNORE), ids != 0)
        classes = file.ids
        if self.kind != 'ids' or classes is None:
            raise InputError(
                f'{path} does not fit its data set, where {self}: save it like the rest.'
            )
        return np.where(classes == self.ignore_value, np.uint8(IGNORE), classes)

    def _listed_labels(self, file: MaskFile, path: str | Path) -> np.ndarray:
        table = {} if self.ignore_value is None else {tone_of(self.ignore_value): IGNORE}
        table |= {tone_of(v): label for label, v in enumerate(self.values) if v != 'absent'}
        if BLACK in table:
            table.setdefault(CLEAR, table[BLACK])
        by_colour = any(isinstance(value, list | tuple) for value in self.values)
        if by_colour or file.indices is None:
            tones = file.tones
        else:
            tones = file.indices * np.int32(tone_of(1))
        found = distinct(tones)
        labels = np.array([table.get(tone, -1) for tone in found.tolist()])
        if file.lossy and self.soft:
            offsets = _colours(found.tolist())[:, None] - _colours(list(table))
            distances = np.abs(offsets).max(axis=2)
            nearest = np.array(list(table.values()))[distances.argmin(axis=1)]
            labels = np.where(distances.min(axis=1) <= JPEG_REACH, nearest, -1)
        if labels.min() < 0 and not self.soft:
            unlisted = [value_of(tone) for tone in found[labels < 0].tolist()]
            raise InputError(
                f'{path} holds {first_few(unlisted)}, which mask_values does not list: add to the '
                'list, or correct the file.'
            )
        return np.where(labels < 0, IGNORE, labels).astype(np.uint8)[np.searchsorted(found, tones)]


def object_ids(file: MaskFile) -> np.ndarray:
    """A number for each value or colour: itself if it is a byte, and 0 for the background."""
    if file.indices is not None and not file.is_cutout:
        return file.indices
    tones = file.tones
    ids = np.where(
        (tones % tone_of(1) == 0) & (tones <= tone_of(255)), tones // tone_of(1), tones + 256
    )
    # On a see-through ground, black is an object too.
    return np.where(tones == CLEAR, 0, np.where(ids == 0, -1, ids)) if file.is_cutout else ids


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f'#{tone_of(value):06X}'
    return 'transparent' if value is None else str(value)


def _colours(tones: list[int]) -> np.ndarray:
    return np.array([colour_of(tone) for tone in tones], np.int16)
