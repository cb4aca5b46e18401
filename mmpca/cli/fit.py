"""`mmpca fit`: a basis file, and pictures of it, from masks."""

from ..utils.atomic import atomic_paths
from ..utils.errors import refuse_to_replace, require_new_file, writing_to
from .options import add_mask_sources, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('fit', __doc__)
    add_mask_sources(parser, 'train')
    add = parser.add_argument
    add_out(parser, 'basis.safetensors')
    add('--patch-size', type=int, default=32, help='default: %(default)s')
    add('--num-components', type=int, default=64, help='default: %(default)s')
    add('--perturbations', type=int, default=10, help='of each shape (default: %(default)s)')
    add('--grid', action='store_true', help='a separate PCA for each place on the grid')
    add('--seed', type=int, default=0)
    options = parser.parse_args(arguments)

    import numpy as np

    from ..datasets.mask_sources import named_shapes
    from ..shape import fit_basis
    from ..shape.alignment import SIZE
    from ..shape.figures import components_figure, spectrum_figure
    from ..shape.fitting import check_basis_size
    from ..utils.progress import progress

    out = options.out
    require_new_file(out, '.safetensors')
    components, spectrum = (
        out.with_name(f'{out.stem}_{n}.png') for n in ('components', 'spectrum')
    )
    refuse_to_replace(components, spectrum)
    check_basis_size(options.patch_size, options.num_components)
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)

    # Kept as bits, so that the fit knows how much is to come.
    packed = [
        (np.packbits(shape.mask, axis=1), shape.mask.shape[1])
        for _, shape in named_shapes(options, options.size or SIZE)
    ]
    masks = (np.unpackbits(bits, axis=1, count=width).view(bool) for bits, width in packed)
    basis = fit_basis(
        progress(masks, 'Fitting', len(packed)),
        options.patch_size,
        options.num_components,
        options.perturbations,
        shared=not options.grid,
        seed=options.seed,
    )
    with writing_to(out), atomic_paths(out, components, spectrum) as drafts:
        basis.save(drafts[0])
        components_figure(basis).savefig(drafts[1])
        spectrum_figure(basis).savefig(drafts[2])
    print(
        f'Fitted {basis.extra_repr()} on {len(packed)} shapes. Wrote {out} {components} {spectrum}'
    )
