"""`mmpca denoise`: a cleaned copy of each mask, at its size."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..utils.errors import InputError, first_few, writing_to
from ..utils.output_folder import OutputFolder
from ..utils.output_names import unique_stems
from ..utils.progress import progress
from .model_source import command_model
from .options import add_device, add_mask_values, add_model, add_out, command_parser


def main(arguments: list[str]) -> None:
    parser = command_parser('denoise', __doc__)
    add_model(parser, 'MASKS_OR_FOLDERS...')
    parser.add_argument(
        '--photos', type=Path, help="the masks' images, for a denoiser that sees them"
    )
    add_out(parser, 'denoised')
    add_mask_values(parser)
    add_device(parser)
    options = parser.parse_intermixed_args(arguments)
    config, checkpoint, paths = command_model(options.words, options.cfg_options, 'the masks')

    from PIL import Image

    from ..datasets.shape_sources import read_binary_mask
    from ..engine.image_files import fail_if_skipped, find_images, require_apart
    from ..engine.outputs.encoding import png_bytes

    inputs = find_images(list(map(Path, paths)), 'masks')
    names = [f'{stem}.png' for stem in unique_stems(inputs)]
    photos = find_images([options.photos]) if options.photos else []
    require_apart(inputs + photos, map(options.out.joinpath, names))
    folder = OutputFolder(options.out, names)
    clean, failures = _cleaner(options, config, checkpoint, inputs, photos), []
    for path, name in progress(zip(inputs, names, strict=True), 'Denoising', len(inputs)):
        try:
            cleaned = clean(path, read_binary_mask(path, options.mask_values))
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


def _cleaner(
    options: argparse.Namespace, config: Any, checkpoint: Any, masks: list[Path], photos: list[Path]
) -> Callable[[Path, Any], Any]:
    """From a mask's path and its pixels to what is `Cleaned`."""
    from ..denoising.denoiser import Denoiser
    from ..denoising.photo_denoiser import PhotoDenoiser, photo_of_each
    from ..denoising.several_objects import Cleaned, clean_each_object

    if not photos:
        denoiser = Denoiser(config, checkpoint, options.device)
        return lambda path, mask: clean_each_object(denoiser, mask)
    mend = PhotoDenoiser(config, checkpoint, options.device)
    pairs = photo_of_each(masks, photos)

    def clean(path: Path, mask: Any) -> Cleaned:
        if path not in pairs:
            raise InputError(f'{path} has no photo in {options.photos}: give both the same name.')
        return Cleaned(mend(mask, pairs[path]), [])

    return clean
