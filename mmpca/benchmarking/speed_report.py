"""The files that `mmpca benchmark` writes."""

import json
from pathlib import Path
from typing import Any

from ..utils.atomic import atomic_paths
from ..utils.tables import markdown_table
from ..visualization.frontier import Point, frontier_figure

# A row's key, its heading, and its decimals.
COLUMNS = (
    ('parameters_m', 'Parameters (M)', 1),
    ('gflops', 'GFLOPs', 1),
    ('latency_ms', 'Latency (ms)', 1),
    ('times_backbone', '× backbone', 2),
    ('images_per_second', 'Images/s', 2),
    ('training_step_ms', 'Training step (ms)', 0),
    ('peak_memory_mib', 'Peak memory (MiB)', 0),
)


def write_report(results: dict[str, Any], out: Path) -> list[Path]:
    """The JSON, the Markdown and, if any model was scored, the plot."""
    scored = [row for row in results['models'] if row['scores']]
    files = report_files(out)[: 3 if scored else 2]
    with atomic_paths(*files) as drafts:
        drafts[0].write_text(json.dumps(results, indent=1) + '\n', encoding='utf-8')
        drafts[1].write_text(as_markdown(results), encoding='utf-8')
        if scored:
            points = [Point(row['name'], row['latency_ms'], row['scores']['IoU']) for row in scored]
            frontier_figure(points, _conditions(results)).savefig(drafts[2])
    return files


def as_markdown(results: dict[str, Any]) -> str:
    scores = dict.fromkeys(key for row in results['models'] for key in row['scores'])
    scores.pop('Dice', None)
    rows = [
        [
            row['name'],
            *(
                '' if row[key] is None else f'{row[key]:.{decimals}f}'
                for key, _, decimals in COLUMNS
            ),
            *(f'{row["scores"][key]:.4f}' if key in row['scores'] else '' for key in scores),
        ]
        for row in results['models']
    ]
    table = markdown_table(['Config', *(heading for _, heading, _ in COLUMNS), *scores], rows)
    batch_size = results['terms']['batch_size']
    return f'{_conditions(results)}. Throughput and training at batch {batch_size}.\n\n{table}'


def report_files(out: Path) -> list[Path]:
    return [out / f'benchmark.{suffix}' for suffix in ('json', 'md', 'png')]


def _conditions(results: dict[str, Any]) -> str:
    return '{size}×{size} in {precision} on {0}'.format(results['machine'], **results['terms'])
