from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from support import save, tiny_config

import mmpca


def test_show_dir_draws_on_images_of_six_deep_bands(tmp_path):
    mask = np.zeros((64, 96), np.uint8)
    mask[16:48, 20:60] = 1
    Path('images').mkdir()
    for number in range(5):
        bands = np.random.default_rng(number).integers(0, 300, (64, 96, 6), np.uint16)
        bands[:, 80:, 0] += 3000
        tifffile.imwrite(f'images/{number}.tif', bands, planarconfig='contig')
        save(Path(f'masks/{number}.png'), mask)
    config = tiny_config(tmp_path, 'run', {'custom_hooks': []})
    mmpca.train(config)
    mmpca.test(config, checkpoint='run/epoch_1.pth', show_dir='shown')
    [picture] = Path('.').rglob('test_*.tif.png_*.png')
    red = np.array(Image.open(picture))[:8, :96, 0]
    assert red[:, 82:].mean() > red[:, :78].mean() + 80
