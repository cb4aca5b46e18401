"""Fitting each head's basis before the first training step."""

import time
from typing import Any

import numpy as np
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...datasets.training_shapes import sample_shapes
from ...models.head_basis import HeadBasis
from ...models.object_head import PCAObjectHead
from ...shape import align_shape, fit_basis, iou
from ...shape.figures import as_pixels, components_figure, spectrum_figure
from ...utils.errors import InputError
from ...utils.progress import progress
from .objects import fit_whole_shapes


@HOOKS.register_module()
class PCAFitHook(Hook):
    """Fits the basis of every PCA head that has none from a checkpoint or a file.

    It sends pictures of each basis to the visualiser.

    Args:
        max_masks: How many training shapes to sample at most.
        perturbations: Random variants of each.
        size, scale: As in `align_shape`. The paper's scale is 80 for horses and 60 for birds.
        seed: For the sample and the variants. The run's own seed has no effect on the basis.
    """

    def __init__(
        self,
        max_masks: int = 200,
        perturbations: int = 10,
        size: int = 256,
        scale: float = 80,
        seed: int = 0,
    ) -> None:
        if max_masks < 1:
            raise InputError(f'PCAFitHook needs max_masks of at least 1, not {max_masks}.')
        self.max_masks = max_masks
        self.perturbations = perturbations
        self.size = size
        self.scale = scale
        self.seed = seed

    def before_train(self, runner: Runner) -> None:
        modules: list[Any] = list(runner.model.modules())
        heads = [each for each in modules if isinstance(getattr(each, 'basis', None), HeadBasis)]
        for number, head in enumerate(heads):
            if head.basis.replaceable:
                self._fit(head, runner)
            if isinstance(head, PCAObjectHead) and head.shapes.replaceable:
                fit_whole_shapes(head.shapes, runner, self.seed)
            head.basis.settle()
            if runner.rank == 0:
                _show(head.basis, f'basis{number or ""}', runner)

    def _fit(self, head: Any, runner: Runner) -> None:
        start = time.perf_counter()
        dataset, rng = runner.train_dataloader.dataset, np.random.default_rng(self.seed)
        # A grid basis fixes the size of the canvas.
        size = self.size if head.basis.shared else len(head.basis.mean) * head.basis.patch_size
        shapes = [
            align_shape(shape, size, self.scale * size / self.size)
            for shape in sample_shapes(dataset, self.max_masks, head.num_classes, rng)
        ]
        if not shapes:
            raise InputError(
                'PCAFitHook found no object in the training masks. If they are saved as 0 and 255, '
                'MMSeg reads 255 as "ignore": use MaskFolderDataset with LoadMask.'
            )
        basis = fit_basis(
            progress(shapes, 'Fitting the shape basis', len(shapes)),
            head.basis.patch_size,
            head.basis.num_components,
            self.perturbations,
            head.basis.shared,
            self.seed,
        )
        head.basis.adopt(basis, 'hook')
        # Every rank fits the same sample, but unlike machines could round differently.
        for buffer in head.basis.buffers():
            broadcast(buffer)
        overlap = np.mean([iou(basis.reconstruct(shape), shape) for shape in shapes])
        runner.logger.info(
            f'Fitted {basis.extra_repr()} on {len(shapes)} training shapes in '
            f'{time.perf_counter() - start:.1f} s: explained variance '
            f'{basis.explained_variance_ratio.sum():.3f}, reconstruction IoU {overlap:.3f}.'
        )


def _show(basis: HeadBasis, name: str, runner: Runner) -> None:
    for kind, draw in ('components', components_figure), ('spectrum', spectrum_figure):
        runner.visualizer.add_image(f'{name}_{kind}', as_pixels(draw(basis)))
