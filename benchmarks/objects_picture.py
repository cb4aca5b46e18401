"""Draws docs/pictures/nuclei.png: images above the objects that a model finds in them."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import mmpca
from mmpca.datasets.images import read_photo
from mmpca.engine.outputs.pictures import object_overlay_picture

SIDE, GAP = 256, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model')
    parser.add_argument('images', nargs='+', type=Path)
    parser.add_argument('-o', '--out', type=Path, default=Path('docs/pictures/nuclei.png'))
    options = parser.parse_args()
    model, columns = mmpca.load(options.model), []
    for path in options.images:
        image, ids = read_photo(path)[:SIDE, :SIDE], model.predict(path).object_ids[:SIDE, :SIDE]
        bright = cv2.convertScaleAbs(image, alpha=255 / np.percentile(image, 99.8))
        pair = [bright, object_overlay_picture(bright, ids)]
        margins = (0, GAP), (0, GAP), (0, 0)
        columns.append(np.vstack([np.pad(each, margins, constant_values=255) for each in pair]))
    Image.fromarray(np.hstack(columns)[:-GAP, :-GAP]).save(options.out, optimize=True)


if __name__ == '__main__':
    main()
