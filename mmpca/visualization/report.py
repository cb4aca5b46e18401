"""A run's report: one HTML file with its pictures inside, and no script."""

import base64
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..datasets.masks.legend import has_background
from ..evaluation.shape_metric import Findings
from ..evaluation.worst_images import ERROR_COLOURS, panels
from ..utils.atomic import write_atomic
from ..utils.choices import Choice

TEMPLATE = Path(__file__).with_name('page') / 'report.html'
MAX_CURVE_POINTS = 200
# A larger matrix cannot be read, so it shows the classes with the most errors.
MAX_MATRIX_CLASSES = 30
# The plot's area in the template's SVG: left, top, width and height.
PLOT = (52, 10, 400, 180)
INSTEAD_OF_BLACK = (150, 200, 235)

Curve = Sequence[Sequence[float]]


@dataclass
class Report:
    """What is known of a run. Each part that is empty is left off the page.

    Attributes:
        title: The run's name.
        split: The split that `scores` and `findings` are of, in words.
        notes: Sentences for the top of the page.
        curves: (step, value) pairs, by the name of the value.
        explain: The command that explains an image, less that image's path.
        config: The config's text.
    """

    title: str
    split: str = ''
    notes: Sequence[str] = ()
    scores: Mapping[str, float] = field(default_factory=dict)
    findings: Findings | None = None
    choices: Sequence[Choice] = ()
    curves: Mapping[str, Curve] = field(default_factory=dict)
    explain: Sequence[str] = ()
    config: str = ''

    def write(self, path: Path) -> None:
        template = jinja2.Template(
            TEMPLATE.read_text('utf-8'), autoescape=True, undefined=jinja2.StrictUndefined
        )
        page = template.render(
            report=self,
            plots={name: _plot(curve) for name, curve in self.curves.items() if len(curve)},
            area=PLOT,
            found=self.findings and self._findings(self.findings),
        )
        write_atomic(path, page)

    def _findings(self, findings: Findings) -> dict[str, Any]:
        classes = findings.classes
        palette = _palette(findings.palette, classes.names)
        kinds = ['missed', 'extra'] * has_background(classes.names)
        kinds += ['wrong class'] * (len(classes.names) > 2)
        examples = [
            dict(
                name=Path(example.path).name,
                score=example.score,
                command=self.explain and shlex.join([*self.explain, example.path]),
                pictures={
                    name: base64.b64encode(picture).decode()
                    for name, picture in panels(example, palette, findings.ignore_index).items()
                },
            )
            for example in findings.worst
        ]
        return dict(
            rows=classes.rows(),
            colours=[tuple(colour) for colour in palette.tolist()],
            matrix=_matrix(classes.confusion, classes.names),
            examples=examples,
            legend={kind: ERROR_COLOURS[kind] for kind in kinds},
        )


def _palette(given: Sequence[Sequence[int]], names: Sequence[str]) -> np.ndarray:
    """A colour for each of the 256 labels. Only a background is black, which is not drawn."""
    palette = np.random.default_rng(0).integers(48, 256, (256, 3), np.uint8)
    palette[: len(given[:256])] = np.reshape(given[:256], (-1, 3))
    palette[~palette.any(1)] = INSTEAD_OF_BLACK
    if has_background(names):
        palette[0] = 0
    return palette


def _matrix(confusion: np.ndarray, names: Sequence[str]) -> list[tuple[str, list[float]]]:
    """Each shown class's name, and the shares of its pixels that went to each shown class."""
    errors = confusion.sum(0) + confusion.sum(1) - 2 * np.diag(confusion)
    shown = np.sort(np.argsort(-errors, kind='stable')[:MAX_MATRIX_CLASSES])
    shares = confusion / np.maximum(confusion.sum(1, keepdims=True), 1)
    return [(names[label], shares[label, shown].tolist()) for label in shown]


def _plot(curve: Curve) -> dict[str, Any]:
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
