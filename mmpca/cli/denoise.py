"""`mmpca denoise`: a cleaned copy of each mask, at its size."""

from pathlib import Path

from ..errors import InputError, first_few, writing_to
from ..output_folder import OutputFolder
from ..output_names import unique_stems
from ..progress import progress
from .model_source import command_model
from .options import add_device, add_mask_values, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('denoise', __doc__)
    add_model(parser, 'MASKS_OR_FOLDERS...')
    add_out(parser, 'denoised')
    add_mask_values(parser)
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    config, checkpoint, paths = command_model(options.words, options.cfg_options, 'the masks')

    from PIL import Image

    from ..datasets.shape_sources import read_binary_mask
    from ..denoising.denoiser import Denoiser
    from ..denoising.several_objects import clean_each_object
    from ..engine.image_files import fail_if_skipped, find_images, require_apart
    from ..visualization.encoding import png_bytes

    inputs = find_images(list(map(Path, paths)), 'masks')
    names = [f'{stem}.png' for stem in unique_stems(inputs)]
    require_apart(inputs, map(options.out.joinpath, names))
    folder = OutputFolder(options.out, names)
    denoiser, failures = Denoiser(config, checkpoint, options.device), []
    for path, name in progress(zip(inputs, names, strict=True), 'Denoising', len(inputs)):
        try:
            cleaned = clean_each_object(denoiser, read_binary_mask(path, options.mask_values))
        except InputError as error:
            failures.append(str(error))
            continue
        with writing_to(options.out):
            folder.write(name, png_bytes(Image.fromarray(cleaned.mask).convert('L')))
        if cleaned.erased_areas:
            areas = first_few(cleaned.erased_areas)
            print(f'{path}: erased separate objects of {areas} pixels as noise. Check the result.')
    print(f'Wrote {len(inputs) - len(failures)} masks to {options.out}.')
    fail_if_skipped(failures, len(inputs), 'masks')
