"""He, Sun and Tang's guided filter, which moves a map's edges onto those of a colour image."""

from typing import Any

import torch
import torch.nn.functional as F

SMOOTHING = 1e-3  # for colours from 0 to 1


def guided_filter(maps: torch.Tensor, image: torch.Tensor, radius: int) -> torch.Tensor:
    """Maps (N, K, H, W), for an image (N, 3, H, W) of even sides.

    Around each pixel, a map is fitted as a linear function of the colour. The fit is made at half
    the resolution, where it is nearly the same and costs a quarter.
    """
    small, colours = F.avg_pool2d(maps, 2), F.avg_pool2d(image, 2).split(1, 1)

    def means(*parts: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Pooled together and channels-last, they take a third of the time."""
        reach, values = radius // 2, torch.cat(parts, 1).to(memory_format=torch.channels_last)
        for window, pads in ((1, 2 * reach + 1), (0, reach)), ((2 * reach + 1, 1), (reach, 0)):
            values = F.avg_pool2d(values, window, 1, pads, count_include_pad=False)
        return values.contiguous().split([part.shape[1] for part in parts], 1)

    pairs = [(i, j) for i in range(3) for j in range(i, 3)]
    level, *rest = means(
        small, *colours, *(c * small for c in colours), *(colours[i] * colours[j] for i, j in pairs)
    )
    centres, mixed, products = rest[:3], rest[3:6], rest[6:]
    spread = {
        (i, j): product - centres[i] * centres[j] + SMOOTHING * (i == j)
        for (i, j), product in zip(pairs, products, strict=True)
    }

    def at(i: int, j: int) -> torch.Tensor:
        return spread[min(i % 3, j % 3), max(i % 3, j % 3)]

    def cofactor(i: int, j: int) -> torch.Tensor:
        """For the inverse of `spread`, which ONNX has no operator for."""
        return at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1)

    determinant = sum(at(0, j) * cofactor(0, j) for j in range(3))
    together = [mixed[i] - centres[i] * level for i in range(3)]
    slopes: list[Any] = [
        sum(cofactor(i, j) / determinant * together[j] for j in range(3)) for i in range(3)
    ]
    offset = level - sum(slope * centre for slope, centre in zip(slopes, centres, strict=True))
    enlarged = (F.interpolate(m, scale_factor=2, mode='bilinear') for m in means(offset, *slopes))
    result = next(enlarged)
    for slope, colour in zip(enlarged, image.split(1, 1), strict=True):
        result = result + slope * colour
    return result
