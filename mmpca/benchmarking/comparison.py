"""Two trained models on the same images: class by class, and the images that changed most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..datasets.masks.coding import IGNORE
from ..datasets.samples import Data, Sample
from ..engine.predictor import Predictor
from ..evaluation.comparison import Difference, class_differences, paired_difference
from ..evaluation.headline import CLASS_IOU, ImageCounts, meaning_of
from ..shape.masks import resize_labels
from ..shape.overlap import count_pairs
from ..utils.classes import foreground_labels
from ..utils.progress import progress
from ..utils.tables import markdown_table
from ..visualization.layers import Legend
from ..visualization.pages import render
from ..visualization.scenes import PAGE_BYTES, Card, Scene, cards_of
from ..visualization.suspects import name_of, predict_sample

# Of the images that gained most, and again of those that lost most.
CHANGED_IMAGES = 4


@dataclass
class Comparison:
    """Of the second predictor against the first. Their classes are among the data's, by name."""

    predictors: Mapping[str, Predictor]
    data: Data
    samples: Sequence[Sample]

    def __post_init__(self) -> None:
        pairs = []
        for sample in progress(self.samples, 'Comparing', len(self.samples)):
            truth, predictions = self._labels(sample)
            pairs.append([count_pairs(truth, labels) for labels in predictions.values()])
        names, groups = self.data.classes, [sample.group for sample in self.samples]
        first, second = (ImageCounts.from_pairs(names, each) for each in zip(*pairs, strict=True))
        self.overall = paired_difference(first, second, groups)
        by_class = zip(
            foreground_labels(names), class_differences(first, second, groups), strict=True
        )
        self.by_class = {names[label]: each for label, each in by_class if each}
        self.by_image = [self._image_scores(each) for each in (first, second)]

    @property
    def conclusion(self) -> str:
        (first, second), overall = self.predictors, self.overall
        place = f'On the same {len(self.samples)} images of {self.data.root}'
        if not overall.is_clear:
            return f'{place}, neither {first} nor {second} is clearly better.'
        better, worse = (second, first) if overall.gain > 0 else (first, second)
        return (
            f'{place}, {better} is better than {worse}, by {abs(overall.gain):.3f} in {CLASS_IOU}.'
        )

    def classes_lacking(self, name: str) -> list[str]:
        known = self.predictors[name].classes if name in self.predictors else self.data.classes
        return [each for each in self.data.classes if each not in known]

    def rows(self) -> list[list[str]]:
        """A header, each class's IoU, and the headline."""
        named = [*self.by_class.items(), (CLASS_IOU, self.overall)]
        header = ['Class', *self.predictors, 'Change', '95% interval', 'Clearly']
        return [header, *([name, *_cells(each)] for name, each in named)]

    def as_markdown(self) -> str:
        header, *rows = self.rows()
        return markdown_table(header, rows)

    def as_dict(self) -> dict[str, object]:
        return {
            'images': len(self.samples),
            CLASS_IOU: self.overall._asdict(),
            'classes': {name: each._asdict() for name, each in self.by_class.items()},
        }

    def page(self) -> str:
        gains = self.by_image[1] - self.by_image[0]
        order = np.argsort(gains, kind='stable').tolist()
        worse = [index for index in order[:CHANGED_IMAGES] if gains[index] < 0]
        better = [index for index in order[::-1][:CHANGED_IMAGES] if gains[index] > 0]

        def cards(indices: list[int]) -> list[Card]:
            return cards_of(map(self._scene, indices), len(indices), PAGE_BYTES // 2)

        labels = [self.data.classes.index(name) for name in self.by_class]
        return render(
            'comparison.html',
            title='{1} against {0}'.format(*self.predictors),
            comparison=self,
            meaning=meaning_of(CLASS_IOU, len(self.data.classes) == 2),
            colours=[self.data.palette[label] for label in labels],
            galleries={'gained': cards(better), 'lost': cards(worse)},
        )

    def _labels(self, sample: Sample) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """In the data's numbers and at the mask's own resolution, as `mmpca test` scores them."""
        truth, predictions = sample.stored_labels(), {}
        for name, predictor in self.predictors.items():
            numbers = np.full(256, IGNORE, np.uint8)
            numbers[: len(predictor.classes)] = list(
                map(self.data.classes.index, predictor.classes)
            )
            labels = resize_labels(predict_sample(predictor, sample).labels, truth.shape)
            predictions[name] = numbers[labels]
        return truth, predictions

    @staticmethod
    def _image_scores(counts: ImageCounts) -> np.ndarray:
        """An image that is rightly empty scores 1."""
        occurring = np.count_nonzero(counts.unions, axis=1)
        total = (counts.overlaps / np.maximum(counts.unions, 1)).sum(1)
        return np.where(occurring, total / np.maximum(occurring, 1), 1)

    def _scene(self, index: int) -> Scene:
        sample, (before, after) = self.samples[index], (each[index] for each in self.by_image)
        return Scene(
            name_of(sample),
            self.data.photo_coding.preview(sample.photo()),
            Legend(self.data.classes, self.data.palette).change_layers(*self._labels(sample)),
            f'{CLASS_IOU} in this image went from {before:.3f} to {after:.3f}.',
        )


def _cells(difference: Difference) -> list[str]:
    first, second, margin = difference
    gain = difference.gain
    interval = (
        'too few images' if margin is None else f'{gain - margin:+.3f} to {gain + margin:+.3f}'
    )
    verdict = ('better' if gain > 0 else 'worse') if difference.is_clear else ''
    return [f'{first:.3f}', f'{second:.3f}', f'{gain:+.3f}', interval, verdict]
