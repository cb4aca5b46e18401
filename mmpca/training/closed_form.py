"""Fitting a PCA head's last layer by least squares, in one pass over the images.

The decoder is linear and orthonormal, so the layer with the least squared error on the pixels is
the one with the least on the masks' coefficients. Subtracting an image's sums leaves that image
out, which gives a score on unseen images with none held out.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.ndimage
import torch
import torch.nn.functional as F
from mmengine.dist import all_gather_object, all_reduce, broadcast
from torch import nn

from ..evaluation.class_scores import ClassScores
from ..models.pca_head import PCADecodeHead
from ..models.refined_head import RefinedPCAHead
from ..shape.overlap import count_pairs
from ..shape.patches import to_patches
from ..utils.classes import default_names
from ..utils.errors import InputError
from .ridge import RidgeSums

# In units of the features' variance, rising. With one image there is nothing to choose by.
PENALTIES, USUAL_PENALTY = (300, 1500, 7000, 30000), 7000
SECOND_PENALTY = 30
# The first so many images stay in memory, to be left out in turn. Fewer choose the penalty.
KEPT_IMAGES, CHOOSING_IMAGES, KEPT_BYTES = 20, 6, 768 * 2**20

Value = TypeVar('Value')
# (True label, predicted label, pixels).
Pairs = list[tuple[int, int, int]]


class View(NamedTuple):
    """The patches' features (h, w, C), the labels (H, W), and the network's input (C, H, W)."""

    features: torch.Tensor
    labels: np.ndarray
    image: torch.Tensor
    name: str = ''


class Fit(NamedTuple):
    """`score` is the class IoU of the `scored` images, each left out in turn; None for one image.

    It is taken at the network's scale. `worst` is the lowest of one image, with that image's name.
    """

    images: int
    penalty: int
    score: float | None
    scored: int
    worst: tuple[float, str]


# An image's views, such as its mirror image, are left out together. The first is scored.
Image = Sequence[View]


class Example(NamedTuple):
    """An image's views, the targets and weights of each, and the first layer's sums over all."""

    views: Image
    targets: list[tuple[torch.Tensor, torch.Tensor]]
    sums: RidgeSums

    @classmethod
    def of(cls, head: PCADecodeHead, views: Image) -> 'Example':
        targets = [_targets(head, view) for view in views]
        rows = torch.cat([view.features.flatten(0, 1) for view in views])
        return cls(views, targets, RidgeSums.of(rows, *map(torch.cat, zip(*targets, strict=True))))

    @property
    def nbytes(self) -> int:
        tensors = chain(self.sums, *self.targets, *((v.features, v.image) for v in self.views))
        return sum(each.nbytes for each in tensors) + sum(v.labels.nbytes for v in self.views)


@torch.no_grad()
def fit_head(head: PCADecodeHead, images: Iterable[Image], names: Sequence[str] = ()) -> Fit:
    """Set the head's linear layers. In a distributed run, each process gives its own images."""
    total, kept, count = _first_pass(head, images)
    names = names or default_names(head.num_classes)
    # A sparsely labelled patch weighs little, and so must the penalty.
    weights = [example.targets[0][1] for example in kept]
    unit = total.variance * float(np.mean(_gathered([float(w[w > 0].mean()) for w in weights])))

    def score(pairs: Iterable[Pairs]) -> float | None:
        return ClassScores.from_pairs(names, list(chain(*pairs)), head.ignore_index).class_iou

    def left_out(example: Example, penalty: int) -> list[torch.Tensor]:
        layer = total.solve(unit * penalty, example.sums if count > 1 else None)
        return [_coefficients(head, view, layer) for view in example.views]

    penalty, known, best = USUAL_PENALTY, [], -1.0
    for tried in PENALTIES if count > 1 else ():
        trial = [left_out(example, tried) for example in kept[:CHOOSING_IMAGES]]
        pairs = [_pairs(head, e.views[0], each[0]) for e, each in zip(kept, trial, strict=False)]
        if (found := score(_gathered(pairs)) or 0) < best:
            break  # past the peak
        if found > best:
            penalty, known, best = tried, trial, found
    results = known + [left_out(example, penalty) for example in kept[len(known) :]]
    _set(head.conv_seg, total.solve(unit * penalty))
    firsts = [each[0] for each in results]
    if isinstance(head, RefinedPCAHead):
        firsts = _fit_refinement(head, kept, results, can_leave_out=count > 1)
    scored = zip((example.views[0] for example in kept), firsts, strict=True)
    named = _gathered([(_pairs(head, view, each), view.name) for view, each in scored])
    own = [(iou, name) for pairs, name in named if (iou := score([pairs])) is not None]
    pooled = (score(pairs for pairs, _ in named) or 0) if count > 1 else None
    return Fit(count, penalty, pooled, len(named), min(own, default=(0, named[0][1])))


def _first_pass(
    head: PCADecodeHead, images: Iterable[Image]
) -> tuple[RidgeSums, list[Example], int]:
    total = _zeros(head.conv_seg)
    kept: list[Example] = []
    count = size = 0
    for image in images:
        if (image[0].labels != head.ignore_index).any():
            example = Example.of(head, image)
            total, count, size = total.plus(example.sums), count + 1, size + example.nbytes
            if not kept or (len(kept) < KEPT_IMAGES and size < KEPT_BYTES):
                kept.append(example)
    count = sum(_gathered([count]))
    if not count:
        raise InputError('No training mask has a labelled pixel: check ignore_index.')
    return _summed_everywhere(total), kept, count


def _fit_refinement(
    head: RefinedPCAHead,
    examples: list[Example],
    results: list[list[torch.Tensor]],
    can_leave_out: bool,
) -> list[torch.Tensor]:
    """On the first layer's results for images that it has not seen, as it will get in use.

    Returns each image's refined coefficients, from a fit without that image.
    """

    def context(view: View, coefficients: torch.Tensor) -> torch.Tensor:
        return head.context(coefficients[None], view.image[None].to(coefficients))[0]

    parts = []
    for (views, wanted, _), coefficients in zip(examples, results, strict=True):
        sums = _zeros(head.refine)
        for view, (targets, weights), each in zip(views, wanted, coefficients, strict=True):
            by_class = targets.unflatten(1, (head.num_shapes, -1)).transpose(0, 1).flatten(0, 1)
            rows = context(view, each).flatten(0, 2)
            sums = sums.plus(RidgeSums.of(rows, by_class, weights.repeat(head.num_shapes)))
        parts.append(sums)
    total = _summed_everywhere(reduce(RidgeSums.plus, parts, _zeros(head.refine)))
    _set(head.refine, total.solve(SECOND_PENALTY))
    refined = []
    for example, coefficients, own in zip(examples, results, parts, strict=True):
        layer = total.solve(SECOND_PENALTY, own if can_leave_out else None)
        rows = context(example.views[0], coefficients[0])
        refined.append(F.linear(rows, *(part.to(rows) for part in layer)).movedim(-1, 1))
    return refined


def _targets(head: PCADecodeHead, view: View) -> tuple[torch.Tensor, torch.Tensor]:
    """Each patch's coefficients (patches, shapes·Q), and the share of it that is labelled.

    An ignored pixel takes the nearest label, so that only labelled pixels shape a patch's target.
    """
    side, (rows, columns) = head.basis.patch_size, view.features.shape[:2]
    labels = np.full((rows * side, columns * side), head.ignore_index, view.labels.dtype)
    labels[: view.labels.shape[0], : view.labels.shape[1]] = view.labels
    ignored = labels == head.ignore_index
    if ignored.any():
        nearest = scipy.ndimage.distance_transform_edt(ignored, None, False, True)
        labels = labels[tuple(nearest)]
    device = head.basis.mean.device
    patches, counted = (
        to_patches(torch.from_numpy(each).to(device), side).flatten(0, 1)
        for each in (labels, ~ignored)
    )
    shapes = [1] if head.num_shapes == 1 else range(head.num_shapes)
    targets = [((patches == n).float() - head.basis.mean) @ head.basis.components.T for n in shapes]
    return torch.cat(targets, 1), counted.float().mean(1)


def _coefficients(
    head: PCADecodeHead, view: View, layer: tuple[torch.Tensor, torch.Tensor]
) -> torch.Tensor:
    """(shapes, Q, h, w)."""
    features = view.features.float()
    flat = F.linear(features, *(part.to(features) for part in layer))
    return flat.permute(2, 0, 1).unflatten(0, (head.num_shapes, -1))


def _pairs(head: PCADecodeHead, view: View, coefficients: torch.Tensor) -> Pairs:
    logits = head.decode(coefficients[None], view.labels.shape)[0]
    return count_pairs(view.labels, logits.max(0).indices.cpu().numpy())


def _zeros(layer: nn.Conv2d | nn.Linear) -> RidgeSums:
    outputs, inputs = layer.weight.shape[:2]
    return RidgeSums(*(torch.zeros(inputs + 1, n).double() for n in (inputs + 1, outputs)))


def _set(layer: nn.Conv2d | nn.Linear, solution: tuple[torch.Tensor, torch.Tensor]) -> None:
    assert layer.bias is not None
    for parameter, values in zip((layer.weight, layer.bias), solution, strict=True):
        parameter.copy_(values.view_as(parameter))
        broadcast(parameter.data)  # unlike machines could round differently


def _summed_everywhere(sums: RidgeSums) -> RidgeSums:
    for part in sums:
        all_reduce(part)
    return sums


def _gathered(values: list[Value]) -> list[Value]:
    return [value for part in all_gather_object(values) for value in part]
