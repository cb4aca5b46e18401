"""The plot of accuracy against latency."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

MARKERS = 'osD^vP*X<>'


class Point(NamedTuple):
    name: str
    latency_ms: float
    score: float


def unbeaten(points: Sequence[Point]) -> list[Point]:
    """Those that no other is both faster and more accurate than, fastest first."""
    best = [
        point
        for point in points
        if not any(
            other.latency_ms < point.latency_ms and other.score > point.score for other in points
        )
    ]
    return sorted(best, key=lambda point: point.latency_ms)


def frontier_figure(points: Sequence[Point], score: str, title: str) -> Figure:
    figure = Figure(figsize=(9, 4.5), dpi=110, layout='constrained')
    axes = figure.add_subplot(
        xscale='log', xlabel='Latency at batch 1 (ms)', ylabel=f'Test {score}'
    )
    _, latencies, scores = zip(*unbeaten(points), strict=True)
    axes.step(latencies, scores, where='post', color='0.7', zorder=1)
    # A legend, because labels beside the points collide just where the race is closest.
    ranked = sorted(points, key=lambda point: -point.score)
    marks = [
        axes.scatter(point.latency_ms, point.score, 60, marker=MARKERS[(rank + rank // 10) % 10])
        for rank, point in enumerate(ranked)
    ]
    names = [literal(point.name) for point in ranked]
    figure.legend(marks, names, loc='outside right center', frameon=False)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.grid(alpha=0.3)
    axes.set_title(title, fontsize='small')
    return figure


def literal(text: str) -> str:
    """Matplotlib reads what is between two dollar signs as mathematics."""
    return text.replace('$', r'\$')
