"""The step that lets a detector train and test on a `DenoisingDataset`."""

from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS

from ..datasets.instance_masks import Record, instance_of


@TRANSFORMS.register_module()
class BoxShape(BaseTransform):
    """Makes the clean shape an instance, and the noisy one the `photo` that a second step crops."""

    def transform(self, results: Record) -> Record:
        mask = results.pop('gt_seg_map') == 1
        height, width = mask.shape
        results.update(height=height, width=width, photo=results['img'])
        instances = [instance_of(mask, 0)] if mask.any() else []
        return results | dict(instances=instances, img_id=results['sample_idx'])
