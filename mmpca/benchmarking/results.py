"""What `mmpca benchmark` found, and the files that it writes."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..evaluation.headline import LEADING_KEYS
from ..training.result import Evaluation
from ..utils.atomic import atomic_paths
from ..utils.tables import markdown_table
from ..visualization.frontier import Point, frontier_figure
from .comparison import Comparison
from .contestants import Entry
from .speed import Costs, Terms

# A field of `Costs`, its heading, and its decimals.
COLUMNS = (
    ('latency_ms', 'Latency (ms)', 1),
    ('times_backbone', '× backbone', 2),
    ('images_per_second', 'Images/s', 2),
    ('training_step_ms', 'Training step (ms)', 0),
    ('parameters_m', 'Parameters (M)', 1),
    ('gflops', 'GFLOPs', 1),
    ('peak_memory_mib', 'Peak memory (MiB)', 0),
)


def result_files(out: Path) -> list[Path]:
    return [out / f'benchmark.{suffix}' for suffix in ('json', 'md', 'png', 'html')]


@dataclass
class Results:
    """Each mapping is by the models' names. A model that was not scored has no test."""

    terms: Terms
    entries: Mapping[str, Entry]
    costs: Mapping[str, Costs]
    tests: Mapping[str, Evaluation | None]
    comparison: Comparison | None

    def write(self, out: Path) -> list[Path]:
        """The JSON and the Markdown; the plot if a model was scored; the page of a comparison."""
        data, table, plot, page = result_files(out)
        texts = {data: json.dumps(self.as_dict(), indent=1) + '\n', table: self.as_markdown()}
        if self.comparison:
            texts[page] = self.comparison.page()
        leading = self._leading_keys()[:1]
        points = [
            Point(name, costs.latency_ms, self._scores(name)[key])
            for key in leading
            for name, costs in self.costs.items()
            if key in self._scores(name)
        ]
        files = [*texts, plot] if points else list(texts)
        with atomic_paths(*files) as drafts:
            for draft, text in zip(drafts, texts.values(), strict=False):
                draft.write_text(text, encoding='utf-8', errors='replace')
            if points:
                frontier_figure(points, leading[0], str(self.terms)).savefig(drafts[-1])
        return files

    def as_dict(self) -> dict[str, object]:
        models = [
            dict(name=name, checkpoint=entry.checkpoint and entry.checkpoint.source)
            | dict(scores=self._scores(name), **asdict(self.costs[name]))
            for name, entry in self.entries.items()
        ]
        results = dict(terms=asdict(self.terms), machine=self.terms.machine, models=models)
        return results | ({'comparison': self.comparison.as_dict()} if self.comparison else {})

    def as_markdown(self) -> str:
        """The headline comes first. Of the others, those of objects and the IoUs."""
        leading = self._leading_keys()
        meanings = {
            key: test.meaning_of(key)
            for name, test in self.tests.items()
            if test
            for key in (*leading, *self._scores(name))
            if key in leading or key.startswith(('Object', 'Count', 'IoU', 'BoundaryIoU'))
        }
        header = ['Model', *meanings, *(heading for _, heading, _ in COLUMNS)]
        rows = [
            [
                name,
                *(_cell(self._scores(name).get(key), 4) for key in meanings),
                *(_cell(getattr(costs, key), decimals) for key, _, decimals in COLUMNS),
            ]
            for name, costs in self.costs.items()
        ]
        parts = [
            f'{self.terms}. Throughput and training at batch {self.terms.batch_size}.\n',
            markdown_table(header, rows),
            ''.join(f'- {key}: {meaning}\n' for key, meaning in meanings.items()),
        ]
        parts += [self.comparison.as_markdown()] if self.comparison else []
        return '\n'.join(filter(None, parts))

    def _scores(self, name: str) -> dict[str, float]:
        """Ours too, where the config's own metric is MMSeg's."""
        if not (test := self.tests.get(name)):
            return {}
        leading = {test.headline.key: test.headline.value} if test.headline else {}
        images = [image.scores for image in test.findings.per_image] if test.findings else [{}]
        means = {key: float(np.nanmean([each[key] for each in images])) for key in images[0]}
        return leading | means | test.scores

    def _leading_keys(self) -> list[str]:
        """Models of several kinds have several headlines."""
        return [key for key in LEADING_KEYS if any(key in self._scores(n) for n in self.tests)]


def _cell(value: float | None, decimals: int) -> str:
    return '' if value is None else f'{value:.{decimals}f}'
