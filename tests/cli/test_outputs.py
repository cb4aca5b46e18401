"""No command destroys a user's file, or leaves half of its own."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import save, shapes

from mmpca.cli import main
from mmpca.shape import fit_basis

RELEASED = Path(__file__).parents[1] / 'released' / '0.1.0'


def command(name, family, *arguments):
    return [name, *(str(RELEASED / f'{family}.{end}') for end in ('py', 'pth')), *arguments]


@pytest.mark.parametrize(
    ('arguments', 'output'),
    [
        (command('predict', 'plain', str(RELEASED / 'shape.png')), 'predictions/masks/shape.png'),
        (command('denoise', 'gated', str(RELEASED / 'noisy.png')), 'denoised/noisy.png'),
    ],
    ids=['predict', 'denoise'],
)
def test_a_rerun_replaces_its_own_masks_but_no_corrected_one(arguments, output):
    main(arguments)
    main(arguments)
    corrected = np.array(Image.open(output))
    corrected[0, 0] ^= 255
    save(Path(output), corrected)
    with pytest.raises(SystemExit, match=f'edited since .{Path(output).name}'):
        main(arguments)
    assert np.array_equal(Image.open(output), corrected)


@pytest.mark.parametrize('name', ['explain', 'predict'])
def test_a_full_disk_gives_one_line_and_does_not_block_the_rerun(name):
    resource = pytest.importorskip('resource')
    arguments = command(name, 'plain', shutil.copy(RELEASED / 'shape.png', 'a.png'))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match='too large'):
            patch.setattr('sys.stderr', io.StringIO())  # pytest captures it in a file
            main(arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [
        path for path in Path().rglob('*') if path.is_file() and path.stat().st_size == 1000
    ]
    main(arguments)


def test_a_basis_file_has_the_usual_permissions():
    fit_basis(shapes(2), 4, 2, 0).save('basis.safetensors')
    Path('plain').touch()
    assert Path('basis.safetensors').stat().st_mode == Path('plain').stat().st_mode
