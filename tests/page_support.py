"""Looking at and clicking on the viewer's canvases."""

import base64
import io

import numpy as np
from PIL import Image

MARKUP = '<!--<script>"&amp;<img src=x onerror=document.title=1>'
AFTER_DRAWING = 'c => new Promise(done => requestAnimationFrame(() => done(c.toDataURL())))'


def pixels_of(url):
    picture = Image.open(io.BytesIO(base64.b64decode(url.partition(',')[2])))
    return np.array(picture.convert('RGB')).astype(int)


def shown(page, canvas='#stage'):
    return pixels_of(page.eval_on_selector(canvas, AFTER_DRAWING))


def screen_place(page, y, x, size):
    """Of a pixel's centre, while the whole image is in sight."""
    box = page.locator('#stage').bounding_box()
    zoom = min(box['height'] / size[0], box['width'] / size[1])
    return (
        box['x'] + box['width'] / 2 + (x + 0.5 - size[1] / 2) * zoom,
        box['y'] + box['height'] / 2 + (y + 0.5 - size[0] / 2) * zoom,
    )
