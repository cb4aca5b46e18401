"""Draws the denoising study: each method's IoU against the input's, for each noise."""

import json
from pathlib import Path

from mmpca.visualization.denoising import curves_figure

# For each noise and method, the mean IoU in each of the five bins.
SCORES = Path(__file__).with_name('denoising_study.json')
PICTURE = Path(__file__).parents[1] / 'docs/pictures/denoising.png'


def main() -> None:
    panels = {
        noise: {method: (scores['Input'], ious) for method, ious in scores.items()}
        for noise, scores in json.loads(SCORES.read_text('utf-8')).items()
    }
    curves_figure(panels).savefig(PICTURE, dpi=90)


if __name__ == '__main__':
    main()
