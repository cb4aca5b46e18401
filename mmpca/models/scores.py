"""A network's output for one image, from which labels come without holding classes × pixels."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from ..shape.masks import resize
from ..shape.patches import from_patches, grid_size
from ..utils.precision import full_precision
from .resized_labels import FLOATS_AT_ONCE, resized_labels

Size = tuple[int, ...]


class Scores:
    """Logits (K, H, W). The subclasses hold less, and compute the logits as they are needed."""

    def __init__(self, field: torch.Tensor, size: Size) -> None:
        self.field, self.size = field[:, : size[0], : size[1]], tuple(size)
        self.count = len(field)

    def labels(self, size: Size, by_area: bool = False) -> np.ndarray:
        """The best class at each pixel, once the logits are resized to `size` bilinearly.

        With `by_area` they are shrunk by averaging, which gives smoother outlines.
        """
        kind = np.uint8 if self.count <= 256 else np.int16
        if tuple(size) == self.size:
            return self._own_labels().cpu().numpy().astype(kind)
        if not by_area or size[0] * size[1] >= self.size[0] * self.size[1]:
            return resized_labels(self._bands(), self.size, size).cpu().numpy().astype(kind)
        labels, best = np.zeros(size, kind), np.full(size, -np.inf, np.float32)
        for label, plane in enumerate(self._planes()):
            scores = resize(plane.cpu().numpy(), size)
            np.copyto(labels, kind(label), where=scores > best)
            np.maximum(best, scores, out=best)
        return labels

    def logits(self, size: Size) -> torch.Tensor:
        """(K, H, W), as MMSeg resizes them."""
        logits = torch.stack(list(self._planes()))
        return logits if tuple(size) == self.size else _bilinear(logits, size)

    def probabilities(self, size: Size) -> np.ndarray:
        logits = np.stack([resize(plane.cpu().numpy(), size) for plane in self._planes()])
        return torch.from_numpy(logits).softmax(0).numpy()

    def _own_labels(self) -> torch.Tensor:
        return torch.cat([band.max(2).indices.short() for band in self._bands()])

    def _planes(self) -> Iterator[torch.Tensor]:
        """Each class's logits, (H, W)."""
        yield from self.field

    def _bands(self) -> Iterator[torch.Tensor]:
        """The logits of a few rows at a time, (rows, W, K)."""
        rows = max(1, FLOATS_AT_ONCE // (self.count * self.size[1]))
        return (band.permute(1, 2, 0) for band in self.field.split(rows, 1))


class MarginScores(Scores):
    """Of two classes: the second one's logit less the first one's. It wins above `cut`."""

    def __init__(self, field: torch.Tensor, size: Size, cut: float = 0) -> None:
        super().__init__(field, size)
        self.count, self.cut = 2, cut

    def labels(self, size: Size, by_area: bool = False) -> np.ndarray:
        margin = self.field[0].cpu().numpy()
        if tuple(size) != self.size:
            margin = resize(margin, size) if by_area else cv2.resize(margin, size[::-1])
        return (margin > self.cut).view(np.uint8)

    def _planes(self) -> Iterator[torch.Tensor]:
        yield from (self.field[0] / -2, self.field[0] / 2)


class PatchScores(Scores):
    """Of a `PCADecodeHead`: the features (C, h, w) from which it predicts the coefficients."""

    def __init__(self, field: torch.Tensor, size: Size, head: Any) -> None:
        rows, columns = grid_size(size, head.basis.patch_size)
        self.field, self.size = field[:, :rows, :columns].permute(1, 2, 0), tuple(size)
        self.count, self.head = head.num_classes, head
        self.weight = head.conv_seg.weight.detach().flatten(1)
        self.bias = head.conv_seg.bias.detach()

    def _own_labels(self) -> torch.Tensor:
        winners, patches = self.head.basis.winners(), self.field.flatten(0, 1)
        with full_precision(patches.device):
            labels = [
                winners(F.linear(some, self.weight, self.bias).unflatten(1, (self.count, -1)))
                for some in patches.split(max(256, FLOATS_AT_ONCE // len(self.weight)))
            ]
        grid = torch.cat(labels).unflatten(0, self.field.shape[:2])
        return from_patches(grid, self.head.basis.patch_size)[: self.size[0], : self.size[1]]

    def _planes(self) -> Iterator[torch.Tensor]:
        for weight, bias in zip(
            self.weight.chunk(self.count), self.bias.chunk(self.count), strict=True
        ):
            yield self._decoded(self.field, weight, bias, self.size[0])[0]

    def _bands(self) -> Iterator[torch.Tensor]:
        side = self.head.basis.patch_size
        rows = max(1, FLOATS_AT_ONCE // (self.count * self.size[1] * side))
        for top in range(0, len(self.field), rows):
            features, rest = self.field[top : top + rows], self.size[0] - top * side
            yield self._decoded(features, self.weight, self.bias, rest).permute(1, 2, 0)

    def _decoded(self, features: torch.Tensor, weight: Any, bias: Any, height: int) -> torch.Tensor:
        with full_precision(features.device):
            coefficients = F.linear(features, weight, bias).permute(2, 0, 1)
        by_class = coefficients.unflatten(0, (-1, self.head.basis.num_components))
        return self.head.shape_logits(by_class, (height, self.size[1]))


def margin_if_two(logits: torch.Tensor) -> torch.Tensor:
    """Logits (N, K, H, W) as they are, or for two classes the field of `MarginScores`."""
    return logits[:, 1:] - logits[:, :1] if logits.shape[1] == 2 else logits


def _bilinear(logits: torch.Tensor, size: Size) -> torch.Tensor:
    return F.interpolate(logits[None], tuple(size), mode='bilinear')[0]
