"""The best class at each pixel, straight from the patches' coefficients.

A class's scores in a patch are their mean plus a ripple, and the length of the coefficients bounds
the ripple. Most patches then have one possible winner, and need no decoding.
"""

import torch

# Patches with up to so many possible winners are decoded together.
WIDTHS = (2, 4, 16)
# Keeps the bound safe from rounding.
SLACK = 1e-5


class Winners:
    """For components (Q, D). The mean patch is the same for all classes, so it plays no part."""

    def __init__(self, components: torch.Tensor) -> None:
        self.components, self.means = components, components.mean(1)
        exact = components.cpu().double()
        _, sizes, ripples = torch.linalg.svd(exact - exact.mean(1, keepdim=True), False)
        # The highest peak of any ripple of length 1.
        self.peak = float(ripples[sizes > SLACK].square().sum(0).max().sqrt())
        self.stretch = float(torch.linalg.matrix_norm(exact, 2)) ** 2 + SLACK  # 1 if orthonormal

    def __call__(self, coefficients: torch.Tensor) -> torch.Tensor:
        """Coefficients (patches, K, Q) to the number of the best class, (patches, D)."""
        dim, classes = self.components.shape[1], coefficients.shape[1]
        means = coefficients @ self.means
        energy = torch.linalg.vector_norm(coefficients, dim=2).square_().mul_(self.stretch)
        reach = energy.addcmul_(means, means, value=-dim).clamp_(min=0).sqrt_().mul_(self.peak)
        floor, leaders = (means - reach).max(1)
        ceilings = means.add_(reach)
        counts = (ceilings >= floor[:, None]).sum(1)
        labels = leaders.short()[:, None].repeat(1, dim)
        done = 1
        for width in (*(width for width in WIDTHS if width < classes), classes):
            [patches] = ((counts > done) & (counts <= width)).nonzero(as_tuple=True)
            done = width
            if len(patches):
                # In class order, so that a tie goes to the first, as with `argmax`.
                rivals = ceilings[patches].topk(width, sorted=False).indices.sort().values
                scores = self.components.T @ coefficients[patches[:, None], rivals].mT
                labels[patches] = rivals.gather(1, scores.max(2).indices).short()
        return labels
