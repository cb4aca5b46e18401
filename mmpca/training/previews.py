"""Pictures for `--show-dir`, of images that OpenCV cannot show: deep, multi-band, HEIC, slices."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from ..datasets.image_coding import ImageCoding
from ..datasets.images import read_pixels

# They read `img_path` again, with OpenCV.
STOCK_HOOKS = ('SegVisualizationHook', 'DetVisualizationHook')
OPENCV_SUFFIXES = ('.bmp', '.jpeg', '.jpg', '.png', '.webp')


def draw_on_previews(runner: Any) -> None:
    for hook in runner.hooks:
        if type(hook).__name__ in STOCK_HOOKS and hook.draw:
            for split in ('val', 'test'):
                stage = f'after_{split}_iter'
                setattr(hook, stage, functools.partial(_draw, getattr(hook, stage), split))


def _draw(stock: Callable, split: str, runner: Any, outputs: list, **arguments: Any) -> None:
    metainfo = getattr(getattr(runner, f'{split}_dataloader').dataset, 'metainfo', {})
    with tempfile.TemporaryDirectory() as folder:
        if 'photo_coding' in metainfo:
            coding = ImageCoding(**metainfo['photo_coding'])
            outputs = [_with_preview(output, coding, folder) for output in outputs]
        stock(runner, outputs=outputs, **arguments)


def _with_preview(sample: Any, coding: ImageCoding, folder: str) -> Any:
    path, page = Path(sample.img_path), sample.get('page')
    if path.suffix.lower() in OPENCV_SUFFIXES and coding.bands == 3 and not coding.low:
        return sample
    preview = Path(folder, f'{path.name}{"" if page is None else f"_{page}"}.png')
    Image.fromarray(coding.preview(read_pixels(path, page))).save(preview, compress_level=0)
    shown = sample.clone()
    shown.set_metainfo({'img_path': str(preview)})
    return shown
