import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import Config
from mmseg.apis import inference_model, init_model
from PIL import Image
from support import noise_photo, save

from mmpca.cli import main
from mmpca.engine.outputs.pictures import mask_picture
from mmpca.shape import iou
from mmpca.utils.output_names import unique_stems


def predict(trained, *arguments):
    main(['predict', trained.config, trained.checkpoint, *map(str, arguments)])


def names_in(folder):
    return sorted(path.name for path in Path(folder).glob('*.png'))


def test_the_three_pictures_show_the_models_mask(trained):
    path = trained.test_pairs[0].photo
    predict(trained, path)
    mask, overlay, cutout = (
        np.array(Image.open(next(Path('predictions', kind).glob(f'{path.stem}.*'))))
        for kind in ('masks', 'overlays', 'cutouts')
    )
    expected = inference_model(init_model(trained.config, trained.checkpoint, 'cpu'), str(path))
    assert np.array_equal(mask, expected.pred_sem_seg.data[0] * 255)
    photo, inside = np.array(Image.open(path)), mask > 0
    assert np.array_equal(cutout, np.dstack([photo * inside[:, :, None], mask]))
    change = np.abs(overlay - photo.astype(int)).mean(2)
    assert change[inside].mean() > 2 * change[~inside].mean()


def test_a_large_turned_photo_gets_an_upright_mask_of_its_size(trained, tmp_path):
    photo, mask = trained.test_pairs[0]
    tags = Image.Exif()
    tags[0x0112] = 6
    large = Image.open(photo).resize((800, 640)).transpose(Image.Transpose.ROTATE_90)
    config = Config.fromfile(trained.config)
    config.test_dataloader.dataset.pipeline.insert(1, dict(type='ResizeLongSide', size=80))
    config.dump('resizing.py')
    main(
        [
            'predict',
            'resizing.py',
            trained.checkpoint,
            str(save(tmp_path / 'a.jpg', large, exif=tags)),
        ]
    )
    found = np.array(Image.open('predictions/masks/a.png')) > 0
    assert iou(found, np.array(Image.open(mask).resize((800, 640)))) > 0.6


def header_of_png(width, height):
    chunks = [b'IHDR' + struct.pack('>IIBBBBB', width, height, 8, 2, 0, 0, 0), b'IDAT']
    return b'\x89PNG\r\n\x1a\n' + b''.join(
        struct.pack('>I', len(chunk) - 4) + chunk + struct.pack('>I', zlib.crc32(chunk))
        for chunk in chunks
    )


def test_a_folder_goes_on_past_bad_files_and_keeps_outputs_apart(trained, tmp_path, capsys):
    folder = tmp_path / 'photos'
    for name in ('a.jpg', 'a.png', 'more/a.jpg', 'z é.JPG', 'cut.jpg'):
        save(folder / name, noise_photo((33, 50)))
    (folder / 'cut.jpg').write_bytes((folder / 'cut.jpg').read_bytes()[:900])
    (folder / 'empty.png').touch()
    (folder / 'huge.png').write_bytes(header_of_png(13_000, 12_000))
    (folder / 'vast.png').write_bytes(header_of_png(60_000, 60_000))
    for _ in range(2):  # the second run must not take the first one's outputs for photos
        with pytest.raises(SystemExit, match='4 of 8 files were skipped'):
            predict(trained, folder, '-o', folder)
    assert names_in(folder / 'masks') == ['a.jpg.png', 'a.png.png', 'more__a.png', 'z é.png']
    errors = capsys.readouterr().err
    for expected in ('cut.jpg (', 'empty.png (', 'huge.png has over 150', 'vast.png has over 150'):
        assert expected in errors


def test_neither_inputs_nor_a_data_sets_masks_are_overwritten(trained, shape_folder, tmp_path):
    root = shutil.copytree(shape_folder, tmp_path / 'data')
    with pytest.raises(SystemExit, match='no predictions'):
        predict(trained, root / 'images', '-o', root)
    predict(trained, trained.test_pairs[0].photo)
    with pytest.raises(SystemExit, match='both an input and an output'):
        predict(trained, 'predictions/cutouts')


def test_a_checkpoint_with_no_weights_writes_nothing(trained):
    torch.save({'state_dict': {}}, 'empty.pth')
    with pytest.raises(SystemExit, match=r'empty\.pth lacks backbone'):
        main(['predict', trained.config, 'empty.pth', str(trained.test_pairs[0].photo)])
    assert not Path('predictions').exists()


def test_a_mask_of_many_classes_keeps_their_numbers(tmp_path):
    labels, palette = np.uint8([[0, 2], [4, 4]]), noise_photo((1, 5))[0]
    picture = Image.open(save(tmp_path / 'mask.png', mask_picture(labels, palette)))
    assert np.array_equal(picture, labels) and np.array_equal(
        picture.convert('RGB'), palette[labels]
    )


@given(
    st.lists(st.sampled_from(['a.jpg', 'A.jpg', 'a.png', 'x/a.jpg', 'a.jpg.png', 'a.jpg-2.png']))
)
def test_output_names_never_clash(names):
    assert len({stem.lower() for stem in unique_stems(list(map(Path, names)))}) == len(names)


def test_namesakes_are_named_after_their_folders():
    paths = [Path('cards', day, 'IMG_1.png') for day in ('day1/a', 'day2/a')] + [Path('IMG_2.png')]
    assert unique_stems(paths) == ['day1__a__IMG_1', 'day2__a__IMG_1', 'IMG_2']
