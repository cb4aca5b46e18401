"""`mmpca reconstruct`: how much of each shape survives encoding and decoding."""

import heapq
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from ..utils.atomic import atomic_paths
from ..utils.errors import refuse_to_replace, writing_to
from .options import add_mask_sources, add_out, command_parser, new_run_folder


def main(arguments: list[str]) -> None:
    parser = command_parser('reconstruct', __doc__)
    parser.add_argument('basis', type=Path, help='a file from `mmpca fit`')
    add_mask_sources(parser, 'test')
    add_out(parser, new_run_folder('reconstruct'))
    options = parser.parse_args(arguments)

    from ..datasets.mask_sources import named_shapes
    from ..shape import ShapeBasis, iou
    from ..shape.alignment import SIZE
    from ..utils.tables import Cell, markdown_table, write_csv
    from ..visualization.figures import WORST_CASES, Reconstruction, worst_cases_figure

    files = [options.out / name for name in ('per_image.csv', 'per_class.md', 'worst.png')]
    refuse_to_replace(*files)
    basis = ShapeBasis.load(options.basis)
    size = options.size or (SIZE if basis.shared else len(basis.mean) * basis.patch_size)

    rows: list[list[Cell]] = []
    worst: list[Reconstruction] = []
    by_class: dict[tuple[str, str], list[float]] = defaultdict(list)
    for source, (image, class_name, mask) in named_shapes(options, size):
        restored = basis.reconstruct(mask)
        overlap = iou(restored, mask)
        rows.append([source, image, class_name, overlap])
        by_class[source, class_name].append(overlap)
        case = Reconstruction(f'{Path(image).name}\n{class_name}', overlap, mask, restored)
        worst = heapq.nsmallest(WORST_CASES, [*worst, case], key=lambda each: each.iou)

    groups = [
        *sorted(by_class.items()),
        (('all', 'all'), [s for each in by_class.values() for s in each]),
    ]
    table = markdown_table(
        ['Data set', 'Class', 'Shapes', 'IoU'],
        [[*names, str(len(scores)), f'{fmean(scores):.4f}'] for names, scores in groups],
    )
    print(table)
    with writing_to(options.out), atomic_paths(*files) as drafts:
        write_csv(drafts[0], ['data_set', 'image', 'class', 'IoU'], rows)
        drafts[1].write_text(table, encoding='utf-8', errors='replace')
        worst_cases_figure(worst).savefig(drafts[2])
    print('Wrote', *files)
