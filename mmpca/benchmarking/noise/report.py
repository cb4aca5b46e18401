"""Running the benchmark on one setting, and the files that it writes."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from ...utils.atomic import atomic_paths
from ...visualization.denoising import curves_figure, sheet_figure
from .benchmark_set import BINS, CLEAN, Case, Setting
from .methods import UNCHANGED, Method
from .scoring import Scores, bin_table, milliseconds_per_mask, score, summary_table, title_of

FILES = ('table.md', 'results.json', 'curves.png', 'examples.png')
EXAMPLE_BIN = 1


def write_report(
    out: Path,
    setting: Setting,
    cases: list[Case],
    scored: Mapping[str, Method],
    timed: Mapping[str, Method],
) -> str:
    """Write `FILES` into `out`. Returns the table of noises and methods."""
    with atomic_paths(*(out / name for name in FILES)) as drafts:
        return _write(drafts, setting, cases, scored, timed)


def _write(
    files: list[Path],
    setting: Setting,
    cases: list[Case],
    scored: Mapping[str, Method],
    timed: Mapping[str, Method],
) -> str:
    table_file, json_file, curves_file, examples_file = files
    scores = {name: score(method, setting, cases) for name, method in scored.items()}
    times = milliseconds_per_mask(timed, setting)
    table = summary_table(scores, times)
    text = f'{table}\n{bin_table(scores, cases)}'
    table_file.write_text(text, encoding='utf-8', errors='replace')
    json_file.write_text(json.dumps(_as_data(scores, times), indent=1))

    inputs = {noise: means for noise, means in scores[UNCHANGED].bins.items() if noise != CLEAN}
    panels = {
        title_of(noise): {
            name: (list(means.values()), list(each.bins[noise].values()))
            for name, each in scores.items()
        }
        for noise, means in inputs.items()
    }
    curves_figure(panels).savefig(curves_file)
    examples = _examples(cases, inputs)
    noisy = [setting.noisy(case) for case in examples]
    rows = {name: method(examples, noisy) for name, method in scored.items()}
    truth = {'Clean shape': [setting.shapes[case.shape] for case in examples]}
    sheet_figure(truth | rows, list(map(title_of, inputs))).savefig(examples_file)
    return table


def _examples(cases: list[Case], noises: Collection[str]) -> list[Case]:
    """The first of each noise in a fixed bin, or the nearest: no method has a say."""
    return [
        min((c for c in cases if c.noise == noise), key=lambda c: abs(c.bin - EXAMPLE_BIN))
        for noise in noises
    ]


def _as_data(scores: Mapping[str, Scores], times: Mapping[str, float]) -> dict[str, dict]:
    data: dict[str, dict] = {name: {} for name in (*scores, *times)}
    for name, each in scores.items():
        bins = {
            noise: {BINS[index]: mean for index, mean in means.items()}
            for noise, means in each.bins.items()
        }
        data[name].update(iou=each.summary(), bins=bins)
    for name, milliseconds in times.items():
        data[name].update(milliseconds=milliseconds)
    return data
