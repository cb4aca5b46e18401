"""`mmpca denoise`: a cleaned copy of each mask, at its size."""

from pathlib import Path

from ..errors import InputError, writing_to
from .options import add_device, add_mask_values, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('denoise', __doc__)
    add_model(parser)
    parser.add_argument('masks', nargs='+', type=Path, help='files, or folders to search')
    add_out(parser, 'denoised')
    add_mask_values(parser)
    add_device(parser)
    options = parser.parse_args(arguments)

    from PIL import Image

    from ..config_files import read_config
    from ..datasets.shape_sources import read_binary_mask
    from ..denoising.denoiser import Denoiser
    from ..engine.image_files import MARKER, fail_if_skipped, find_images, protect_files
    from ..output_names import unique_stems
    from ..progress import progress

    inputs = find_images(options.masks, 'masks')
    outputs = [options.out / f'{stem}.png' for stem in unique_stems(inputs)]
    protect_files(inputs, outputs, [options.out])
    config = read_config(options.config, options.cfg_options)
    denoiser, failures = Denoiser(config, options.checkpoint, options.device), []
    with writing_to(options.out):
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / MARKER).touch()
        for path, output in progress(zip(inputs, outputs, strict=True), 'Denoising', len(inputs)):
            try:
                [clean] = denoiser([read_binary_mask(path, options.mask_values)])
            except InputError as error:
                failures.append(str(error))
            else:
                Image.fromarray(clean).convert('L').save(output)
    print(f'Wrote {len(inputs) - len(failures)} masks to {options.out}.')
    fail_if_skipped(failures, len(inputs), 'masks')
