"""The training images whose annotations look wrong to a model, as a table and as a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..datasets.images import read_header, read_image
from ..datasets.samples import Data, Sample
from ..engine.explanation import has_coefficients
from ..engine.prediction import Prediction
from ..engine.predictor import Predictor
from ..evaluation.label_faults import Suspect, examine, rank_suspects
from ..utils.errors import InputError, first_few
from ..utils.tables import write_csv
from .layers import Legend
from .pages import explain_command, render
from .scenes import PAGE_BYTES, Card, Scene, cards_of

ON_PAGE = 20

Ranking = list[tuple[Sample, Suspect]]


class SuspectList(NamedTuple):
    """Of `total` training images, `checked` were looked at, and `found` of them are suspect."""

    cards: Sequence[Card]
    found: int
    checked: int
    total: int
    command: str = ''


@dataclass
class LabelCheck:
    """`model` is the predictor's file."""

    predictor: Predictor
    data: Data
    model: str | Path

    def __post_init__(self) -> None:
        own, found = self.predictor.classes, self.data.classes
        if len(own) != len(found) or (self.data.is_named and own != found):
            raise InputError(
                f'{self.model} finds {first_few(own)}, but {self.data.root} has '
                f'{first_few(found)}: give a model that was trained on these classes.'
            )

    def rank(self, samples: Iterable[Sample]) -> Ranking:
        """The most suspect first."""
        classes = self.predictor.classes
        seen = [(each, examine(*self._maps(each), len(classes))) for each in samples]
        suspects = rank_suspects([evidence for _, evidence in seen], classes)
        return [(seen[suspect.image][0], suspect) for suspect in suspects]

    def listed(self, ranked: Ranking, count: int, budget: int) -> SuspectList:
        """With the first `count` suspects, in so many bytes."""
        faulty = [(sample, suspect) for sample, suspect in ranked if suspect.fault]
        cards = cards_of((self._scene(*each) for each in faulty), min(count, len(faulty)), budget)
        return SuspectList(cards, len(faulty), len(ranked), len(self.data.train))

    def page(self, ranked: Ranking) -> str:
        title = f'Suspect annotations in {self.data.root.resolve().name}'
        return render(
            'suspects.html', title=title, suspects=self.listed(ranked, ON_PAGE, PAGE_BYTES)
        )

    def _maps(self, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        prediction = predict_sample(self.predictor, sample)
        return sample.labels(), prediction.labels, prediction.confidence

    def _scene(self, sample: Sample, suspect: Suspect) -> Scene:
        predictor = self.predictor
        can_explain = sample.page is None and has_coefficients(predictor.model)
        return Scene(
            f'{name_of(sample)}: {suspect.fault}',
            predictor.coding.preview(sample.photo()),
            Legend(predictor.classes, predictor.palette).layers(*self._maps(sample)),
            suspect.reason,
            explain_command([self.model], sample.path, self.data.root) if can_explain else '',
        )


def predict_sample(predictor: Predictor, sample: Sample) -> Prediction:
    """As `mmpca predict` does, also for a slice of a stack."""
    image, header = read_image(sample.path, sample.page), read_header(sample.path)
    [inferred] = predictor.infer([predictor.prepare(image, sample.path, header=header)])
    return predictor.finish(inferred)


def name_of(sample: Sample) -> str:
    return sample.path.name + ('' if sample.page is None else f', slice {sample.page}')


def write_suspects(path: Path, ranked: Ranking) -> None:
    rows = (
        (str(s.path.absolute()), '' if s.page is None else str(s.page), *suspect[1:])
        for s, suspect in ranked
    )
    write_csv(path, ['image', 'slice', 'score', 'fault', 'reason'], rows)
