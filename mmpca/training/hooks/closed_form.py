"""Fitting a PCA head's last layer before the first training step."""

import time
from collections.abc import Sequence

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...models import PCADecodeHead
from ...models.gated_head import GatedPCAHead
from ...utils.errors import InputError
from ...utils.progress import progress
from ..closed_form import Fit, fit_head
from ..runner_parts import bare_model
from ..views import FeatureCache, views_of

# In the message hub, for the console and the report.
FIT_NOTE = 'closed_form_note'
# Below this, the closed-form fit of a frozen backbone is no model to use.
POOR_SCORE = 0.6


@HOOKS.register_module()
class ClosedFormHook(Hook):
    """Sets the last layer of a `PCADecodeHead` by least squares, in one pass over the training set.

    With `load_from`, a model whose head was swapped for ours then works before any gradient step.
    A resumed run keeps its weights.

    Args:
        max_images: Fit on at most so many images, chosen at random.
        mirror: Also fit on each image's mirror image.
        cache: Keep the features on disk, which pays if the pipeline has nothing random.
        mirror_labels: The label that each class has in a mirror image, if some are left or right.
    """

    # After PCAFitHook has settled the basis.
    priority = 'BELOW_NORMAL'

    def __init__(
        self,
        max_images: int | None = None,
        mirror: bool = False,
        cache: bool = False,
        mirror_labels: Sequence[int] = (),
    ) -> None:
        self.max_images, self.mirror, self.cache = max_images, mirror, cache
        self.mirror_labels = mirror_labels

    def before_train(self, runner: Runner) -> None:
        model = bare_model(runner.model)
        head = getattr(model, 'decode_head', None)
        if (
            not isinstance(head, PCADecodeHead)
            or isinstance(head, GatedPCAHead)
            or not head.basis.shared
        ):
            raise InputError(
                'ClosedFormHook needs a PCADecodeHead with no `grid`: remove the hook.'
            )
        if runner.iter:
            return
        start, dataset = time.perf_counter(), runner.train_dataloader.dataset
        chosen = np.random.default_rng(0).permutation(len(dataset))[: self.max_images].tolist()
        own = chosen[runner.rank :: runner.world_size]
        samples = (dataset[index] for index in progress(own, 'Fitting the head', len(own)))
        cache = FeatureCache(model) if self.cache else None
        views = views_of(model.eval(), samples, self.mirror, cache, self.mirror_labels)
        fit = fit_head(head, views, dataset.metainfo.get('classes') or ())
        head.mark_trained()
        note = _note(fit, time.perf_counter() - start, is_final=not runner.max_iters)
        runner.message_hub.update_info(FIT_NOTE, note)
        runner.logger.info(note)


def _note(fit: Fit, seconds: float, is_final: bool) -> str:
    note = f'Fitted the head in closed form in {seconds:.0f} s, on '
    if fit.score is None:
        return note + 'one image. It takes two to estimate the IoU.'
    note += f'{fit.images} images. Leaving out {fit.scored} of them in turn gives a class IoU of '
    note += f"{fit.score:.3f} at the network's scale, an estimate from training images. "
    note += f'The lowest is {fit.worst[0]:.3f}, for {fit.worst[1]}.'
    if is_final and fit.score < POOR_SCORE:
        note += ' That is poor: label more images, or train with --preset fast.'
    return note
