"""A run's report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..evaluation.class_scores import ClassScores
from ..evaluation.headline import Headline
from ..utils.atomic import write_atomic
from ..utils.choices import Choice
from .pages import render
from .scenes import Card
from .suspects import SuspectList

MAX_CURVE_POINTS = 200
# A larger matrix cannot be read, so it shows the classes with the most errors.
MAX_MATRIX_CLASSES = 30
# The plot's area in the template's SVG: left, top, width and height.
PLOT = (52, 10, 400, 180)
# More steps do not teach a class that has a smaller share of the pixels.
RARE_SHARE = 0.001
OBJECT_ERRORS = {
    'missed': 'true objects that nothing matches at an IoU of 0.5',
    'extra': 'found objects that match nothing',
    'merged': 'true objects that share one found object',
    'split': 'true objects that were found in several pieces',
}

Curve = Sequence[tuple[float, float]]


@dataclass
class Report:
    """What is known of a run. Each part that is empty is left off the page.

    Attributes:
        title: The run's name.
        note: Which weights these are.
        split: The split that `scores`, `classes` and `worst` are of, and `images` its size.
        scores: The others, each with its meaning.
        colours: Of the classes.
        object_errors: How many objects have each kind of error in `OBJECT_ERRORS`.
        curves: (step, value) pairs, by the name of the value.
        config: The config's text.
    """

    title: str
    note: str = ''
    split: str = ''
    images: int = 0
    headline: Headline | None = None
    scores: Sequence[Headline] = ()
    classes: ClassScores | None = None
    colours: Sequence[Sequence[int]] = ()
    object_errors: Mapping[str, int] = field(default_factory=dict)
    worst: Sequence[Card] = ()
    suspects: SuspectList | None = None
    curves: Mapping[str, Curve] = field(default_factory=dict)
    choices: Sequence[Choice] = ()
    config: str = ''

    def write(self, path: Path) -> None:
        page = render(
            'report.html',
            title=self.title,
            report=self,
            advice=self.classes and _advice(self.classes),
            matrix=self.classes and _matrix(self.classes),
            plots={name: _plot(curve) for name, curve in self.curves.items() if len(curve)},
            area=PLOT,
            object_errors=OBJECT_ERRORS,
        )
        write_atomic(path, page)


def _advice(classes: ClassScores) -> list[str]:
    areas = classes.confusion.sum(1)
    shares = dict(zip(classes.names, areas / max(areas.sum(), 1), strict=True))
    common = [name for name in classes.never_predicted if shares[name] >= RARE_SHARE]
    rare = [f'{n} ({100 * shares[n]:.1g}%)' for n in classes.never_predicted if n not in common]
    advice = (
        (common, 'Train for more steps, or annotate more examples.'),
        (
            rare,
            'That is a tiny share of the pixels: annotate more, or drop a class that is a slip.',
        ),
    )
    return [
        f'The model never predicts: {", ".join(names)}. {fix}' for names, fix in advice if names
    ]


def _matrix(classes: ClassScores) -> list[tuple[str, list[float]]]:
    """Each shown class's name, and the shares of its pixels that went to each shown class."""
    confusion = classes.confusion
    errors = confusion.sum(0) + confusion.sum(1) - 2 * np.diag(confusion)
    shown = np.sort(np.argsort(-errors, kind='stable')[:MAX_MATRIX_CLASSES])
    shares = confusion / np.maximum(confusion.sum(1, keepdims=True), 1)
    return [(classes.names[label], shares[label, shown].tolist()) for label in shown]


def _plot(curve: Curve) -> dict[str, object]:
    """A curve's points and its axes' labels, in the SVG's coordinates."""
    points = np.array(curve, float)
    last = points[-1, 0]
    groups = np.array_split(points, min(len(points), MAX_CURVE_POINTS))
    steps, values = np.nan_to_num([group.mean(0) for group in groups], posinf=0, neginf=0).T
    margin = max(np.ptp(values) * 0.05, 0.002)
    low, high = max(values.min() - margin, min(values.min(), 0)), values.max() + margin
    left, top, width, height = PLOT
    places = np.stack([left + width * steps / last, top + height * (high - values) / (high - low)])
    quarters = np.linspace(0, 1, 5)
    return dict(
        points=places.T.round(1).tolist(),
        x_ticks=[(left + width * share, f'{last * share:.0f}') for share in quarters],
        y_ticks=[
            (top + height * share, f'{high - (high - low) * share:.3f}') for share in quarters
        ],
    )
