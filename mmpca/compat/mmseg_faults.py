"""Faults of MMSeg itself: one in its focal loss, and three that stop its analysis tools."""

import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
import wrapt


@wrapt.when_imported('mmseg.models')
def _for_focal_loss(models: ModuleType) -> None:
    """On the CPU it makes wrong one-hot labels, but it accepts ready ones."""
    upstream = models.losses.FocalLoss.forward

    def forward(
        self: object,
        pred: torch.Tensor,
        target: torch.Tensor,
        weight: torch.Tensor | None = None,
        *args: object,
        **kwargs: Any,
    ) -> torch.Tensor:
        if not pred.is_cuda and pred.shape[1] > 1 and pred.shape != target.shape:
            counted = target.ne(kwargs.get('ignore_index', 255))
            target = torch.nn.functional.one_hot(target * counted, pred.shape[1]).movedim(-1, 1)
            counted = counted.reshape(-1, 1).to(pred)
            weight = counted if weight is None else counted * weight.reshape(len(counted), -1)
        return upstream(self, pred, target, weight, *args, **kwargs)

    models.losses.FocalLoss.forward = forward


@wrapt.when_imported('mmengine.analysis')
def _for_get_flops(analysis: ModuleType) -> None:
    """It passes both a shape and inputs, which MMEngine refuses."""
    upstream = analysis.get_model_complexity_info

    def count(
        model: object,
        input_shape: object = None,
        inputs: object = None,
        *args: object,
        **kw: object,
    ) -> object:
        return upstream(model, input_shape if inputs is None else None, inputs, *args, **kw)

    vars(analysis)['get_model_complexity_info'] = count


@wrapt.when_imported('mmseg.visualization')
def _for_browse_dataset(visualization: ModuleType) -> None:
    """It passes an image that is stored channel by channel, on which OpenCV cannot draw."""
    visualizer = visualization.SegLocalVisualizer
    upstream = visualizer._draw_sem_seg

    def draw(self: object, image: np.ndarray, *args: object, **kwargs: object) -> np.ndarray:
        return upstream(self, np.ascontiguousarray(image), *args, **kwargs)

    visualizer._draw_sem_seg = draw


@wrapt.when_imported('mmseg.registry')
def _for_confusion_matrix(registry: ModuleType) -> None:
    """It opens every file in a folder of predictions as an image, even our table of scores."""

    def list_images(folder: str) -> list[str]:
        return [name for name in os.listdir(folder) if name.endswith('.png')]

    script = vars(sys.modules['__main__'])
    if Path(script.get('__file__') or '').match('analysis_tools/confusion_matrix.py'):
        script['os'] = SimpleNamespace(path=os.path, listdir=list_images)
