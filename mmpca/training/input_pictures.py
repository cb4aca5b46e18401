"""Pictures for `--show-dir`, of models whose input is not the file at `img_path`."""

from pathlib import Path
from typing import Any

from mmseg.engine import SegVisualizationHook
from mmseg.registry import HOOKS

from ..shape.masks import resize


@HOOKS.register_module()
class InputVisualizationHook(SegVisualizationHook):
    """Draws on the crop or the noisy mask, where MMSeg's hook reads the photo again."""

    def _after_iter(
        self, runner: Any, batch_idx: int, data_batch: Any, outputs: Any, mode: str = 'val'
    ) -> None:
        if not self.draw or mode == 'train' or batch_idx % self.interval:
            return
        for number, (image, output) in enumerate(zip(data_batch['inputs'], outputs, strict=True)):
            self._visualizer.add_datasample(
                f'{mode}_{Path(output.img_path).name}_{batch_idx}_{number}',
                resize(image.flip(0).permute(1, 2, 0).contiguous().cpu().numpy(), output.ori_shape),
                data_sample=output,
                show=self.show,
                wait_time=self.wait_time,
                step=runner.iter,
            )
