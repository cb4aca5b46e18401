"""One picture of a data set: images of each split, with their labels over them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..datasets.masks.coding import IGNORE
from ..datasets.samples import Data, Sample
from ..utils.classes import foreground_labels

COLUMNS, CELL, GAP, LINE = 6, 256, 8, 20
ROWS = {'train': 2, 'val': 1, 'test': 1}
OPACITY = 0.45
BLANK, TEXT, IGNORED = (250, 250, 250), (30, 30, 30), (128, 128, 128)


def contact_sheet(data: Data) -> Image.Image:
    font = ImageFont.load_default(14)
    chosen = [s for name, samples in data.splits() for s in _choose(samples, ROWS[name] * COLUMNS)]
    cells = [_overlay(data, sample) for sample in chosen]
    shown = [n for n in foreground_labels(data.classes) if any(s.class_pixels[n] for s in chosen)]
    key = [(data.classes[n], tuple(data.palette[n])) for n in shown]
    key += [('ignored (striped)', IGNORED)] if any(ignores for _, ignores in cells) else []
    step = max(cell.height for cell, _ in cells) + LINE + GAP
    top = math.ceil(len(key) / COLUMNS) * LINE + 2 * GAP
    size = COLUMNS * (CELL + GAP) + GAP, top + math.ceil(len(cells) / COLUMNS) * step
    sheet = Image.new('RGB', size, BLANK)
    pen = ImageDraw.Draw(sheet)
    for index, (name, colour) in enumerate(key):
        x, y = GAP + index % COLUMNS * (CELL + GAP), GAP + index // COLUMNS * LINE
        pen.rectangle((x, y + 1, x + 14, y + 15), colour, TEXT)
        pen.text((x + 20, y), _shortened(name, font, CELL - 20), TEXT, font)
    for index, (sample, (cell, _)) in enumerate(zip(chosen, cells, strict=True)):
        x, y = GAP + index % COLUMNS * (CELL + GAP), top + index // COLUMNS * step
        page = '' if sample.page is None else f' #{sample.page}'
        pen.text((x, y), _shortened(f'{sample.split}: {sample.name}{page}', font, CELL), TEXT, font)
        sheet.paste(cell, (x, y + LINE))
    return sheet


def _choose(samples: Sequence[Sample], count: int) -> list[Sample]:
    """Evenly spread, but with an image for each class that those lack, the rarest first."""
    if len(samples) <= count:
        return list(samples)
    areas = np.array([sample.class_pixels for sample in samples])
    chosen: list[int] = []
    for label in np.argsort((areas > 0).sum(axis=0), kind='stable'):
        if areas[:, label].any() and not areas[chosen, label].any() and len(chosen) < count / 2:
            chosen.append(int(areas[:, label].argmax()))
    spread = np.linspace(0, len(samples) - 1, count).round().astype(int).tolist()
    return [samples[index] for index in sorted(list(dict.fromkeys(chosen + spread))[:count])]


def _overlay(data: Data, sample: Sample) -> tuple[Image.Image, bool]:
    """Also whether it has pixels to ignore."""
    size = [max(1, round(side * CELL / max(sample.size))) for side in sample.size[::-1]]
    image = cv2.resize(
        data.photo_coding.preview(sample.photo()), size, interpolation=cv2.INTER_AREA
    )
    labels, picture = sample.stored_labels(), image.astype(np.float32)
    for label in np.flatnonzero(np.bincount(labels.ravel())):
        if label == IGNORE or label in foreground_labels(data.classes):
            cover = cv2.resize(
                (labels == label).view(np.uint8) * 255, size, interpolation=cv2.INTER_AREA
            )
            # The root keeps thin lines in sight, and the edge is drawn in full colour.
            edge = cv2.morphologyEx(cover, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
            weight = np.maximum(OPACITY * cover / 255, np.sqrt(edge / 255) * (cover > 0))
            if label == IGNORE:
                weight = (cover > 127) * (np.indices(cover.shape).sum(axis=0) % 6 < 3)
            colour = IGNORED if label == IGNORE else data.palette[label]
            picture += weight[:, :, None] * (np.array(colour) - picture)
    return Image.fromarray(picture.astype(np.uint8)), bool(labels.max() == IGNORE)


def _shortened(text: str, font: ImageFont.ImageFont | ImageFont.FreeTypeFont, width: int) -> str:
    keep = len(text)
    while font.getlength(text[:keep]) > width - 12:
        keep -= 1
    return text if keep == len(text) else text[:keep] + '...'
