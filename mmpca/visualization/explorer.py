"""The explorer page: one HTML file with its data, style and script inside."""

import base64
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..engine.explanation import Explanation
from ..shape.basis import THRESHOLD
from ..shape.masks import resize, size_for_long_side

FOLDER = Path(__file__).with_name('page')
SHOWN_LONG_SIDE = 1280


def explorer_page(explanation: Explanation, name: str) -> str:
    photo, basis = explanation.photo, explanation.basis
    shown = resize(photo, size_for_long_side(photo.shape, min(max(photo.shape), SHOWN_LONG_SIDE)))
    data = {
        'name': name,
        'photo': 'data:image/jpeg;base64,' + _base64(cv2.imencode('.jpg', shown[:, :, ::-1])[1]),
        'photoSize': photo.shape[:2],
        'size': explanation.size,
        'shape': explanation.coefficients.shape,
        'patch': basis.patch_size,
        'shared': basis.shared,
        'threshold': THRESHOLD,
        'names': explanation.names,
        'palette': explanation.palette.tolist(),
        'mean': _floats(basis.mean),
        'components': _floats(basis.components),
        # A patch's coefficients lie together: (h, w, shapes, Q).
        'coefficients': _floats(explanation.coefficients.transpose(2, 3, 0, 1)),
    }
    page, script = ((FOLDER / f'explorer.{kind}').read_text('utf-8') for kind in ('html', 'js'))
    # With no `<` in it, a name cannot end the element that holds the data.
    text = json.dumps(data).replace('<', r'\u003c')
    return page.replace('/*SCRIPT*/', script).replace('/*DATA*/', text)


def _floats(values: Any) -> str:
    return _base64(np.asarray(values, '<f4'))


def _base64(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
