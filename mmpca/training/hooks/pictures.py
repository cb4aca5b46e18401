"""Pictures for `--show-dir`, where MMSeg's and MMDet's hooks would draw on the wrong image."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.structures import BaseDataElement
from mmseg.engine import SegVisualizationHook
from mmseg.registry import HOOKS
from PIL import Image
from torch.utils.data import DataLoader

from ...datasets.image_coding import ImageCoding
from ...datasets.images import read_pixels
from ...shape.masks import resize

Samples = Sequence[BaseDataElement]
# They read `img_path` again, with OpenCV.
UPSTREAM_HOOKS = ('SegVisualizationHook', 'DetVisualizationHook')
OPENCV_SUFFIXES = ('.bmp', '.jpeg', '.jpg', '.png', '.webp')


class PreviewHook(Hook):
    """Points those hooks at an 8-bit PNG of a deep, multi-channel or HEIC image, or of a slice."""

    # After the metrics have seen the true path, and ahead of the hooks that draw.
    priority = 'ABOVE_NORMAL'
    _folder: tempfile.TemporaryDirectory | None = None

    def after_val_iter(self, runner: Runner, outputs: Samples = (), **_: object) -> None:  # type: ignore[override]
        self._write_previews(runner, runner.val_dataloader, outputs)

    def after_test_iter(self, runner: Runner, outputs: Samples = (), **_: object) -> None:  # type: ignore[override]
        self._write_previews(runner, runner.test_dataloader, outputs)

    def after_run(self, runner: Runner) -> None:
        if self._folder:
            self._folder.cleanup()

    def _write_previews(self, runner: Runner, loader: DataLoader, samples: Samples) -> None:
        if not any(type(h).__name__ in UPSTREAM_HOOKS and vars(h)['draw'] for h in runner.hooks):
            return
        if (stored := getattr(loader.dataset, 'metainfo', {}).get('photo_coding')) is None:
            return
        self.after_run(runner)
        self._folder, coding = tempfile.TemporaryDirectory(), ImageCoding(**stored)
        for sample in samples:
            path, page = Path(sample.get('img_path')), sample.get('page')
            if path.suffix.lower() not in OPENCV_SUFFIXES or coding.bands != 3 or coding.low:
                name = f'{path.name}{"" if page is None else f"_{page}"}.png'
                preview = Path(self._folder.name, name)
                pixels = coding.preview(read_pixels(path, page))
                Image.fromarray(pixels).save(preview, compress_level=0)
                sample.set_metainfo({'img_path': str(preview)})


@HOOKS.register_module()
class InputVisualizationHook(SegVisualizationHook):
    """Draws on the network's input, such as a crop or a noisy mask, and not on the image's file."""

    def _after_iter(
        self, runner: Runner, batch_idx: int, data_batch: dict, outputs: Samples, mode: str = 'val'
    ) -> None:
        if not self.draw or mode == 'train' or batch_idx % self.interval:
            return
        for number, (image, output) in enumerate(zip(data_batch['inputs'], outputs, strict=True)):
            pixels = image.flip(0).permute(1, 2, 0).contiguous().cpu().numpy()
            self._visualizer.add_datasample(
                f'{mode}_{Path(output.get("img_path")).name}_{batch_idx}_{number}',
                resize(pixels, output.get('ori_shape')),
                data_sample=output,
                show=self.show,
                wait_time=self.wait_time,
                step=runner.iter,
            )
