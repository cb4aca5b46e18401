"""Batches on which to time a model."""

import functools

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.structures import BaseDataElement, InstanceData, PixelData
from mmseg.structures import SegDataSample

from ..objects.targets import object_targets

Batch = dict[str, list[torch.Tensor] | list[BaseDataElement]]


def noise(channels: int, side: int) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (channels, side, side), dtype=torch.uint8, generator=generator)


def typical_image(dataset: BaseDataset, side: int) -> torch.Tensor:
    """The input with the median number of objects, cut or mirrored so that they keep their size."""
    infos = map(dataset.get_data_info, range(len(dataset)))
    counts = [len(each.get('objects') or each.get('instances') or ()) for each in infos]
    image = dataset[int(np.argsort(counts, kind='stable')[len(counts) // 2])]['inputs'].numpy()
    top, left = (max(0, length - side) // 2 for length in image.shape[1:])
    image = image[:, top : top + side, left : left + side]
    lacking = [(0, 0), *((0, side - length) for length in image.shape[1:])]
    return torch.from_numpy(np.pad(image, lacking, 'symmetric'))


def batch_of(image: torch.Tensor, count: int, for_mmdet: bool, labelled: bool) -> Batch:
    """Copies of a (C, H, W) image. If `labelled`, each has an object in one quarter."""
    size = tuple(image.shape[1:])
    labels = _quarter(size)
    meta = dict(img_shape=size, ori_shape=size, scale_factor=(1.0, 1.0))
    make = _detection_sample if for_mmdet else _segmentation_sample
    samples = [make(meta, image, labels if labelled else None) for _ in range(count)]
    return dict(inputs=[image] * count, data_samples=samples)


def _segmentation_sample(
    meta: dict, image: torch.Tensor, labels: torch.Tensor | None
) -> BaseDataElement:
    sample = SegDataSample(metainfo=meta)
    if labels is not None:
        sample.gt_sem_seg = PixelData(data=labels)
        sample.gt_edge_map = PixelData(data=labels)  # PIDNet trains on edges too
        sample.object_targets = object_targets(labels[0].numpy())  # and PCAObjectHead on objects
    return sample


def _detection_sample(
    meta: dict, image: torch.Tensor, labels: torch.Tensor | None
) -> BaseDataElement:
    from mmdet.structures import DetDataSample
    from mmdet.structures.mask import BitmapMasks

    height, width = image.shape[1:]
    sample = DetDataSample(metainfo=meta | {'photo': image.permute(1, 2, 0).numpy()})
    if labels is not None:
        sample.gt_instances = InstanceData(
            bboxes=torch.tensor([[0.0, 0, width // 2, height // 2]]),
            labels=torch.tensor([0]),
            masks=BitmapMasks(labels.byte().numpy(), height, width),
        )
    return sample


@functools.cache
def _quarter(size: tuple[int, ...]) -> torch.Tensor:
    labels = torch.zeros(1, *size, dtype=torch.long)
    labels[:, : size[0] // 2, : size[1] // 2] = 1
    return labels
