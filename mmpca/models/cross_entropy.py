"""The head's default cross-entropy."""

from mmseg.models.losses import CrossEntropyLoss
from mmseg.registry import MODELS


@MODELS.register_module()
class MeanCrossEntropy(CrossEntropyLoss):
    """MMSeg's `CrossEntropyLoss`, as a mean over the pixels that are not ignored."""

    def __init__(self) -> None:
        super().__init__(avg_non_ignore=True)
