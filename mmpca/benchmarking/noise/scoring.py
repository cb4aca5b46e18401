"""Scoring and timing methods on one setting of a benchmark set, and the tables of that."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ...shape import iou
from ...utils.progress import progress
from ...utils.tables import markdown_table
from ..timing import time_in_turn
from .benchmark_set import BINS, CLEAN, Case, Setting
from .methods import Method

TABLE_4_NOISES = ('real_image', 'detection', 'thresholded_probability', 'occlusion')
BATCH_SIZE = 64
TIMED_MASKS, TIMED_ROUNDS, TIMED_SECONDS = 4, 10, 3


@dataclass
class Scores:
    """A method's mean IoU in each bin of each noise.

    `sizes` are those of the whole bins, by which a subsample estimates the whole set's means.
    """

    bins: dict[str, dict[int, float]]
    sizes: Mapping[tuple[str, int], int]

    def of_noise(self, noise: str) -> float:
        weights = [self.sizes[noise, index] for index in self.bins[noise]]
        total = sum(w * mean for w, mean in zip(weights, self.bins[noise].values(), strict=True))
        return total / sum(weights)

    def summary(self) -> dict[str, float]:
        """Each noise; then, if they are all there, the mean of the paper's four; then `clean`."""
        means = {noise: self.of_noise(noise) for noise in self.bins if noise != CLEAN}
        if set(TABLE_4_NOISES) <= set(means):
            means['overall'] = fmean(means[noise] for noise in TABLE_4_NOISES)
        return means | {CLEAN: self.of_noise(CLEAN)}


def score(method: Method, setting: Setting, cases: Sequence[Case]) -> Scores:
    overlaps = defaultdict(list)
    # Masks of one shape have one size, and so share a batch.
    ordered = sorted(cases, key=lambda case: case.shape)
    starts = range(0, len(ordered), BATCH_SIZE)
    for start in progress(starts, 'Scoring', len(starts)):
        batch = ordered[start : start + BATCH_SIZE]
        outputs = method(batch, [setting.noisy(case) for case in batch])
        for case, output in zip(batch, outputs, strict=True):
            overlaps[case.noise, case.bin].append(iou(output, setting.shapes[case.shape]))
    bins = {
        noise: {i: fmean(overlaps[noise, i]) for i in range(len(BINS)) if (noise, i) in overlaps}
        for noise in setting.cleanups
    }
    sizes = Counter((case.noise, case.bin) for case in setting.cases)
    return Scores({noise: means for noise, means in bins.items() if means}, sizes)


def milliseconds_per_mask(methods: Mapping[str, Method], setting: Setting) -> dict[str, float]:
    """One mask at a time, from its pixels to the result's."""
    cases = setting.cases[:: max(1, len(setting.cases) // TIMED_MASKS)][:TIMED_MASKS]
    calls = [([case], [setting.noisy(case)]) for case in cases]
    tasks = {
        name: lambda method=method: [method(*call) for call in calls]
        for name, method in methods.items()
    }
    times = time_in_turn(tasks, TIMED_ROUNDS, TIMED_SECONDS)
    return {name: 1000 * seconds / len(calls) for name, seconds in times.items()}


def title_of(noise: str) -> str:
    return noise.replace('_', ' ').capitalize()


def summary_table(scores: Mapping[str, Scores], times: Mapping[str, float]) -> str:
    """A row for each method. One that is only timed, or only scored, has empty cells."""
    summaries = {name: each.summary() for name, each in scores.items()}
    columns = list(next(iter(summaries.values())))
    rows = [
        [
            name,
            *(f'{summaries[name][each]:.4f}' if name in scores else '' for each in columns),
            f'{times[name]:.1f}' if name in times else '',
        ]
        for name in dict.fromkeys([*scores, *times])
    ]
    return markdown_table(['Method', *map(title_of, columns), 'ms for a mask'], rows)


def bin_table(scores: Mapping[str, Scores], scored: Sequence[Case]) -> str:
    """A row for each bin of each noise, and a column for each method."""
    first = next(iter(scores.values()))
    counts = Counter((case.noise, case.bin) for case in scored)
    rows = [
        [
            title_of(noise),
            BINS[index],
            f'{counts[noise, index]} of {first.sizes[noise, index]}',
            *(f'{each.bins[noise][index]:.3f}' for each in scores.values()),
        ]
        for noise, means in first.bins.items()
        for index in means
        if noise != CLEAN
    ]
    return markdown_table(['Noise', 'Input IoU', 'Masks', *scores], rows)
