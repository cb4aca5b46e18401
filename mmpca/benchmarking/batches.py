"""Batches of noise on which to time a model."""

import functools

import torch
from mmengine.structures import BaseDataElement, InstanceData, PixelData
from mmseg.structures import SegDataSample

from ..objects.targets import object_targets

Batch = dict[str, list[torch.Tensor] | list[BaseDataElement]]


def noise_batch(count: int, shape: tuple[int, int, int], for_mmdet: bool, labelled: bool) -> Batch:
    """Images of (C, H, W). If `labelled`, each has an object in one quarter."""
    image, labels = _example(shape)
    meta = dict(img_shape=shape[1:], ori_shape=shape[1:], scale_factor=(1.0, 1.0))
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
def _example(shape: tuple[int, int, int]) -> tuple[torch.Tensor, torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    labels = torch.zeros(1, *shape[1:], dtype=torch.long)
    labels[:, : shape[1] // 2, : shape[2] // 2] = 1
    return torch.randint(256, shape, dtype=torch.uint8, generator=generator), labels
