"""An MMDet config's limits on objects, which would cut a crowded image short and say nothing."""

from collections.abc import Callable
from contextlib import ExitStack

from torch import nn

from ..datasets.instance_masks import SCORE_THRESHOLD

# Up to this, a config's `score_thr` is for the tail of a precision-recall curve, and not for use.
AP_THRESHOLD = 0.05
# An object takes up about so many of the proposals that a config allows. If they may have run out,
# the image is run again with so many times as many.
CROWDED, RAISE = 8, 4


def least_score(model: nn.Module) -> float:
    """Of a detection that counts as an object."""
    model = getattr(model, 'module', model)
    test_cfg = getattr(model, 'test_cfg', None) or {}
    given = (test_cfg.get('rcnn') or test_cfg).get('score_thr', 0)
    own = given if given > AP_THRESHOLD else SCORE_THRESHOLD
    return getattr(model, 'score_thr', own)  # a two-step model's


def without_limits(
    model: nn.Module, step: Callable[[], list], threshold: float | None = None
) -> list:
    """The samples from `step`, which runs any model. A detector's may be run several times."""
    samples = step()
    if not samples or 'pred_instances' not in samples[0]:
        return samples
    least, all_limits = least_score(model) if threshold is None else threshold, _limits_of(model)

    def scores() -> list:
        return [each.pred_instances.scores for each in samples if 'pred_instances' in each]

    def count() -> int:
        return max(int((each >= least).sum()) for each in scores())

    # A mask for each weak detection would fill the memory, so none is weaker than at first.
    weakest = min([least, *(float(each.min()) for each in scores() if len(each))])
    with ExitStack() as restoring:
        while any(CROWDED * count() > each['max_per_img'] for each in all_limits):
            for limits in all_limits:
                restoring.callback(limits.update, dict(limits))
                for key in {'nms_pre', 'max_per_img'} & set(limits):
                    limits[key] *= RAISE
                if 'score_thr' in limits:
                    limits['score_thr'] = max(limits['score_thr'], weakest)
            earlier, samples = count(), step()
            if count() <= earlier:
                break
    return samples


def _limits_of(model: nn.Module) -> list[dict]:
    """A limit of 1 is meant: it asks for the best object alone."""
    names = 'test_cfg', 'tta_cfg'
    settings = (getattr(each, name, None) or {} for each in model.modules() for name in names)
    with_nms = {id(each): each for each in settings if 'nms' in each}  # modules share them
    return [each for each in with_nms.values() if each.get('max_per_img', 0) > 1]
