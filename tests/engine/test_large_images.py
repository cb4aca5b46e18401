"""Images of many tiles, and TIFFs that are never read whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import torch
from mmengine.config import Config
from mmseg.apis import inference_model, init_model
from PIL import Image

from mmpca import InputError
from mmpca.cli import main
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import read_photo
from mmpca.engine.predictor import Predictor
from mmpca.modelfile.checkpoint import read_checkpoint

TILES = dict(mode='slide', crop_size=(192, 192), stride=(128, 128), blend=True)
GEO = [(33550, 'd', 3, (0.5, 0.5, 0)), (33922, 'd', 6, (0, 0, 0, 5e5, 4e6, 0)),
       (34735, 'H', 8, (1, 1, 0, 1, 3072, 0, 1, 32633)), (34737, 's', 0, 'UTM 33N|')]  # fmt: skip


@pytest.fixture
def mosaic(trained):
    return np.tile(read_photo(trained.test_pairs[0].photo), (6, 5, 1))[:371, :390]


@pytest.fixture
def sliding(trained):
    config = Config.fromfile(trained.config)
    config.model.test_cfg = TILES
    return config


def test_tiles_give_the_whole_images_mask_and_that_of_mmseg(trained, sliding, mosaic):
    predictor, sizes = Predictor(sliding, trained.checkpoint), []
    predictor.model.backbone.register_forward_pre_hook(lambda _, x: sizes.append(x[0].shape[2:]))
    result = predictor.predict(mosaic)
    assert len(sizes) > 1 and max(map(max, sizes)) <= 192
    whole = Predictor(Config.fromfile(trained.config), trained.checkpoint)(mosaic)
    assert whole.any() and (result.labels != whole).mean() < 0.01
    assert np.array_equal(result.probabilities.argmax(0), result.labels)
    stock = inference_model(
        init_model(sliding, trained.checkpoint, 'cpu'), mosaic[:, :, ::-1].copy()
    )
    assert (stock.pred_sem_seg.data[0] != torch.tensor(result.labels)).sum() <= 2


def test_a_geotiff_past_the_limit_is_streamed_and_its_mask_keeps_its_place(
    trained, sliding, mosaic, monkeypatch
):
    expected = Predictor(sliding, trained.checkpoint)(mosaic)
    tifffile.imwrite('map.tif', mosaic, tile=(64, 64), compression='zlib', extratags=GEO)
    monkeypatch.setattr('mmpca.datasets.tiff.MIN_PIXELS_BY_ROWS', 0)
    monkeypatch.setattr('mmpca.datasets.pages.MAX_PIXELS', 1000)
    sliding.dump('sliding.py')
    main(['predict', 'sliding.py', trained.checkpoint, 'map.tif', '--outputs', 'masks'])
    assert np.array_equal(Image.open('predictions/masks/map.png'), expected * 255)
    with rasterio.open('predictions/masks/map.tif') as mask, rasterio.open('map.tif') as image:
        assert np.array_equal(mask.read(1), expected)
        assert (mask.crs, mask.transform) == (image.crs, image.transform)
    assert [path.name for path in Path('predictions').iterdir()] == ['masks']
    monkeypatch.setattr('mmpca.datasets.tiff.MAX_PIXELS_BY_ROWS', 1000)
    with pytest.raises(InputError, match='the limit'):
        Predictor(sliding, trained.checkpoint)('map.tif')


@pytest.mark.parametrize('in_memory', [0, 2**26])
def test_a_result_outlives_the_callers_buffer_and_can_be_pickled(
    trained, sliding, mosaic, monkeypatch, in_memory
):
    monkeypatch.setattr('mmpca.engine.prediction.MAX_BYTES_IN_MEMORY', in_memory)
    predictor = Predictor(sliding, trained.checkpoint)
    for image in mosaic.copy(), mosaic[:64, :80].copy():
        expected, result = predictor.predict(image).probabilities, predictor.predict(image)
        image[:] = 0
        for each in pickle.loads(pickle.dumps(result)), result:
            assert np.array_equal(each.probabilities, expected)


def test_no_data_stays_no_data_and_other_ranges_are_refused(trained, sliding, mosaic, monkeypatch):
    checkpoint = read_checkpoint(trained.checkpoint)
    deep = ImageCoding(3, 'float', [0] * 3, [255] * 3, levels=[90, 160])
    checkpoint.content['meta']['dataset_meta']['photo_coding'] = deep.as_dict()
    predictor, values = Predictor(sliding, checkpoint), mosaic.astype(np.float32)
    with pytest.raises(InputError, match='trained on values of 0 to 255'):
        predictor(values * 16)
    values[40:50, 20:] = -9999
    tifffile.imwrite('map.tif', values, photometric='rgb', tile=(64, 64))
    monkeypatch.setattr('mmpca.datasets.tiff.MIN_PIXELS_BY_ROWS', 0)
    for result in predictor.predict([values, values[:64, :80], 'map.tif']):
        missing = (values[:, :, 0] < 0)[: len(result.labels), : result.labels.shape[1]]
        assert np.array_equal(result.labels == 255, missing)
        assert np.array_equal(np.isnan(result.probabilities[1]), missing)
