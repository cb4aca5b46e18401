"""Three faults that stop MMSeg's own analysis tools."""

import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import wrapt


@wrapt.when_imported('mmengine.analysis')
def _for_get_flops(analysis: ModuleType) -> None:
    """It passes both a shape and inputs, which MMEngine refuses."""
    upstream = analysis.get_model_complexity_info

    def count(
        model: object, input_shape: Any = None, inputs: Any = None, *args: Any, **kw: Any
    ) -> Any:
        return upstream(model, input_shape if inputs is None else None, inputs, *args, **kw)

    vars(analysis)['get_model_complexity_info'] = count


@wrapt.when_imported('mmseg.visualization')
def _for_browse_dataset(visualization: ModuleType) -> None:
    """It passes an image that is stored channel by channel, on which OpenCV cannot draw."""
    visualizer = visualization.SegLocalVisualizer
    upstream = visualizer._draw_sem_seg

    def draw(self: object, image: np.ndarray, *args: Any, **kwargs: Any) -> np.ndarray:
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
