"""Each class's scores, from the pixels of all images together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..utils.classes import foreground_labels

MEASURE_NAMES = ('IoU', 'Dice', 'Precision', 'Recall')
# As from `count_pairs`: a true label, a predicted label and their number of pixels.
Pairs = Sequence[tuple[int, int, int]]


@dataclass(frozen=True)
class ClassScores:
    """`confusion[t, p]` counts the pixels of class `t` that were predicted as class `p`."""

    names: Sequence[str]
    confusion: np.ndarray

    @classmethod
    def from_pairs(cls, names: Sequence[str], pairs: Pairs, ignore_index: int) -> 'ClassScores':
        counted = np.array([pair for pair in pairs if pair[0] != ignore_index], int).reshape(-1, 3)
        count = max(len(names), counted[:, :2].max(initial=0) + 1)
        confusion = np.zeros((count, count), int)
        np.add.at(confusion, (counted[:, 0], counted[:, 1]), counted[:, 2])
        return cls([*names, *(f'class_{label}' for label in range(len(names), count))], confusion)

    @property
    def measures(self) -> np.ndarray:
        """(classes, 4), as in `MEASURE_NAMES`. A measure with no pixels to go on is NaN."""
        hits = np.diag(self.confusion)
        true, predicted = self.confusion.sum(1), self.confusion.sum(0)
        totals = np.stack([true + predicted - hits, (true + predicted) / 2, predicted, true], 1)
        return hits[:, None] / np.where(totals > 0, totals, np.nan)

    @property
    def mean_iou(self) -> float:
        """Over the classes that are in a mask or a prediction, as in MMSeg's `IoUMetric`."""
        return float(np.nanmean(self.measures[:, 0]))

    @property
    def class_iou(self) -> float | None:
        """As `mean_iou`, without the background. None if the masks hold nothing else."""
        labels = foreground_labels(self.names)
        if not self.confusion[labels].any():
            return None
        return float(np.nanmean(self.measures[labels, 0]))

    @property
    def kappa(self) -> float | None:
        """Cohen's: 0 for a blank or a random prediction. None if the masks hold only one class."""
        shares = self.confusion / max(self.confusion.sum(), 1)
        if np.count_nonzero(shares.sum(1)) < 2:
            return None
        by_chance = shares.sum(1) @ shares.sum(0)
        return float((shares.trace() - by_chance) / (1 - by_chance))

    @property
    def never_predicted(self) -> list[str]:
        missed = (self.confusion.sum(1) > 0) & (self.confusion.sum(0) == 0)
        return [name for name, is_missed in zip(self.names, missed, strict=True) if is_missed]

    def rows(self) -> list[list[str]]:
        """A header, then each class's name, share of the pixels and measures."""
        shares = self.confusion.sum(1) / max(self.confusion.sum(), 1)
        return [['Class', 'Pixels', *MEASURE_NAMES]] + [
            [name, f'{share:.2%}', *('-' if np.isnan(each) else f'{each:.3f}' for each in scores)]
            for name, share, scores in zip(self.names, shares, self.measures, strict=True)
        ]

    def __str__(self) -> str:
        rows = self.rows()
        width = max(len(name) for name, *_ in rows)
        lines = [f'{name:{width}}' + ''.join(f'{c:>11}' for c in cells) for name, *cells in rows]
        if self.never_predicted:
            lines.append(f'The model never predicts: {", ".join(self.never_predicted)}.')
        return '\n'.join(lines)
