"""Draw the scores in few_labels.json against the number of labels, with `all` from presets.json."""

import json
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

HERE = Path(__file__).parent
PICTURE = HERE.parent / 'docs/pictures/few_labels.png'
# The title, the number of training images, and the score.
SETS = {
    'horses': ('Horses', 159, 'IoU'),
    'kvasir': ('Kvasir', 900, 'IoU'),
    'carvana': ('Carvana', 48, 'IoU'),
    'camvid': ('CamVid', 367, 'mIoU'),
}
METHODS = {
    'instant': dict(label='instant', color='#0072b2', marker='o'),
    'probe': dict(label='Linear probe', color='#999999', marker='s'),
    'unet': dict(label='U-Net', color='#d55e00', marker='^', linestyle=''),
}


def main() -> None:
    few, full = (json.loads((HERE / f'{n}.json').read_text()) for n in ('few_labels', 'presets'))
    figure, panels = plt.subplots(1, len(SETS), figsize=(11, 3.1), layout='constrained')
    for panel, (name, (title, total, measure)) in zip(panels, SETS.items(), strict=True):
        rows = [*few[name].items(), ('all/0', {'unet': full[name]['unet']['scores'][measure]})]
        for method, style in METHODS.items():
            scores = defaultdict(list)
            for key, row in rows:
                if method in row:
                    scores[int(key.split('/')[0].replace('all', str(total)))].append(row[method])
            counts = sorted(scores)
            panel.plot(counts, [np.mean(scores[n]) for n in counts], **style)
            for count, draws in scores.items():
                panel.vlines(count, min(draws), max(draws), style['color'], alpha=0.5)
        panel.set(title=title, xscale='log', xlabel='Labelled images', ylabel=measure)
        panel.set_xticks([1, 5, 20, total], ['1', '5', '20', str(total)])
        panel.minorticks_off()
        panel.spines[['top', 'right']].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc='outside lower center', ncols=3)
    figure.savefig(PICTURE, dpi=100)


if __name__ == '__main__':
    main()
