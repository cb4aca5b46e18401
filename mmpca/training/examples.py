"""Predicting an image of a scored split again, to show it. So scoring has to keep no pictures."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from mmengine.model import BaseTTAModel
from mmengine.runner import Runner, TestLoop, ValLoop
from mmengine.structures import BaseDataElement

from ..datasets.images import read_pixels
from ..datasets.samples import Data
from ..engine.detector_limits import without_limits
from ..evaluation.object_metric import unlabelled_in, without
from ..evaluation.shape_metric import ShapeIoUMetric
from ..objects.found import id_map
from ..objects.matching import match_objects
from ..utils.config_parts import InputKind, input_kind
from ..visualization.layers import ObjectMaps
from .runner_parts import final_model


class Example(NamedTuple):
    """`image` is RGB. `path` and `folder` are set if it is a whole file in a data set of ours."""

    name: str
    image: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray | None
    objects: ObjectMaps | None
    path: Path | None = None
    folder: Path | None = None


@torch.no_grad()
def predict_again(runner: Runner, loop: TestLoop | ValLoop, index: int) -> Example:
    """The sample of this index in the loop's data set, as the loop's metric saw it."""
    dataset, is_augmented = loop.dataloader.dataset, isinstance(runner.model, BaseTTAModel)
    batch = loop.dataloader.collate_fn([dataset[index]])
    inputs = batch['inputs'][0][0] if is_augmented else batch['inputs'][0]
    model = (runner.model if is_augmented else final_model(runner)).eval()
    [result] = without_limits(model, lambda: model.test_step(batch))
    metric = next(each for each in loop.evaluator.metrics if isinstance(each, ShapeIoUMetric))
    maps = *metric.label_maps(result.to_dict()), _confidence(result), _objects(result)
    path, page = Path(result.get('img_path') or f'Sample {index}'), result.get('page')
    data = getattr(dataset, 'data', None)
    if not isinstance(data, Data) or input_kind(runner.cfg) is not InputKind.IMAGE:
        return Example(path.name, _picture_of(inputs), *maps)
    image = data.photo_coding.preview(read_pixels(path, page))
    if page is not None:
        return Example(f'{path.name}, slice {page}', image, *maps)
    return Example(path.name, image, *maps, path, data.root)


def _confidence(result: BaseDataElement) -> np.ndarray | None:
    if 'confidence' in result:
        return result.confidence.data[0].cpu().numpy()
    if 'seg_logits' in result and len(logits := result.seg_logits.data) > 1:
        return logits.float().softmax(0).amax(0).cpu().numpy()
    return None


def _objects(result: BaseDataElement) -> ObjectMaps | None:
    if 'pred_objects' not in result or 'objects' not in result:
        return None
    found = without(unlabelled_in(result.metainfo), result.pred_objects)
    true = id_map([counts for _, counts, _ in result.objects], found.ids.shape)
    return ObjectMaps(true, found.ids, match_objects(result.objects, found).errors)


def _picture_of(inputs: torch.Tensor) -> np.ndarray:
    """A pipeline packs three channels in BGR order, and any other number in their own."""
    channels = [2, 1, 0] if len(inputs) == 3 else [min(n, len(inputs) - 1) for n in range(3)]
    return inputs[channels].clamp(0, 255).byte().permute(1, 2, 0).contiguous().cpu().numpy()
