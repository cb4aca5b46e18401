"""What a `PCAObjectHead` takes from the data beside its weights: a basis, and thresholds."""

import numpy as np
import torch
from mmengine.dist import all_gather_object, broadcast
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...evaluation.object_metric import unlabelled_in, without
from ...models.head_basis import HeadBasis
from ...models.object_head import PCAObjectHead
from ...objects.matching import match_objects
from ...shape.basis import ShapeBasis
from ...shape.online_pca import OnlinePCA
from ...utils.errors import InputError
from ..runner_parts import bare_model, final_model

# Beside the head's own.
THRESHOLDS, OVERLAPS, LEAST_AREAS = (0.2, 0.3, 0.5, 0.6), (0.3, 0.7), (10, 20, 40, 80)
# A gain in `ObjectAccuracy` may be chance if it is under this, or under its standard error.
LEAST_GAIN = 0.003
# Further images are left out, to bound the time.
MAX_PIXELS = 2**24
# So many training crops give the shapes, and each up to so many.
CROPS, SHAPES_PER_CROP = 400, 10


def fit_whole_shapes(basis: HeadBasis, runner: Runner, seed: int) -> None:
    """Fit it to the objects as training shows them: turned, mirrored, and cut by the crops."""
    dataset, pca = runner.train_dataloader.dataset, OnlinePCA(basis.patch_size**2)
    state, shapes = np.random.get_state(), []
    np.random.seed(seed)
    for index in np.random.randint(len(dataset), size=CROPS).tolist():
        if targets := dataset[index]['data_samples'].get('object_targets'):
            shapes += list(np.random.permutation(targets.shapes)[:SHAPES_PER_CROP])
    np.random.set_state(state)
    if len(shapes) < 2:
        raise InputError(
            'The training crops show no objects to fit shapes to: use ObjectFolderDataset, with '
            'LoadObjects and PackObjectInputs in its training pipeline.'
        )
    variances, components = pca.update(np.array(shapes)).principal_components(basis.num_components)
    ratios = variances / max(pca.total_variance, 1e-9)
    basis.adopt(ShapeBasis(pca.mean, components.copy(), ratios), 'hook')
    for buffer in basis.buffers():
        broadcast(buffer)
    runner.logger.info(
        f'Fitted {basis.num_components} components to the shapes of {len(shapes)} objects: '
        f'explained variance {ratios.sum():.3f}.'
    )


@HOOKS.register_module()
class ObjectThresholdHook(Hook):
    """After training, stores the least area, score threshold and overlap that validate best."""

    # After BestWeightsHook, and before the test and the model file.
    priority = 45  # type: ignore[assignment]

    @torch.no_grad()
    def after_train(self, runner: Runner) -> None:
        model, images, pixels = final_model(runner).eval(), [], 0
        head: PCAObjectHead = model.decode_head
        for batch in runner.val_dataloader:
            for sample in model.val_step(batch):
                images.append((sample.objects, sample.separate, unlabelled_in(sample.metainfo)))
                pixels += np.prod(sample.ori_shape[:2])
            if pixels > MAX_PIXELS:
                break

        def accuracies(setting: tuple[float, ...]) -> np.ndarray:
            own = [
                match_objects(truth, without(unlabelled, separate(*setting))).accuracies.mean()
                for truth, separate, unlabelled in images
            ]
            return np.concatenate(all_gather_object(own))

        best = (*head.thresholds.tolist(), head.least_area.item())
        reached = accuracies(best)
        for axis, values in (2, LEAST_AREAS), (0, THRESHOLDS), (1, OVERLAPS):
            settings = [(*best[:axis], value, *best[axis + 1 :]) for value in values]
            tried = {each: accuracies(each) for each in settings}
            leader = max(tried, key=lambda each: tried[each].mean())
            gains = tried[leader] - reached
            if gains.mean() > max(LEAST_GAIN, gains.std() / len(gains) ** 0.5):
                reached, best = tried[leader], leader
        for each in (model, bare_model(runner.model)):
            each.decode_head.thresholds.copy_(torch.tensor(best[:2]))
            each.decode_head.least_area.fill_(best[2])
        runner.logger.info(
            f'Objects need a score of {best[0]:.2f} and {best[2]:.0f} pixels, and may overlap by '
            f'{best[1]:.2f}: that gives an ObjectAccuracy of {reached.mean():.3f} in validation.'
        )
