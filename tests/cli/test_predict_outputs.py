"""Probability maps, polygons, objects, stacks and maps."""

import base64
import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.features
import tifffile
from mmengine.config import Config
from PIL import Image
from support import save

import mmpca
from mmpca.cli import main
from mmpca.engine.prediction import Inferred, check_limits, prediction_of
from mmpca.engine.predictor import Predictor
from mmpca.shape import iou
from mmpca.shape.scores import Scores

RELEASED = Path(__file__).parents[1] / 'released' / '0.1.0'
SHAPE = np.array(Image.open(RELEASED / 'shape.png'))
MASK = np.array(Image.open(RELEASED / 'expected/plain.png'))


def predict(family, *arguments):
    model = (RELEASED / f'{family}.{suffix}' for suffix in ('py', 'pth'))
    main(['predict', *map(str, (*model, *arguments))])


@pytest.mark.parametrize('kind', ['coco', 'labelme'])
@pytest.mark.parametrize(('family', 'image'), [('plain', 'shape.png'), ('mask_head', 'scene.png')])
def test_read_data_reads_the_polygons_back(kind, family, image):
    Path('set/images').mkdir(parents=True)
    shutil.copy(RELEASED / image, 'set/images')
    predict(family, 'set/images', '-o', 'set', '--outputs', kind)
    data = mmpca.read_data('set')
    [sample] = [*data.train, *data.val, *data.test]
    expected = np.array(Image.open(RELEASED / f'expected/{family}.png'))
    assert (sample.labels() != np.where(expected == 255, 1, expected)).sum() <= 3
    assert data.classes[1:] == (['foreground'] if family == 'plain' else ['disc', 'square'])
    assert 'odel-labelled' in json.dumps(
        json.loads(next(Path('set', kind).glob('*.json')).read_text())
    )


def test_probabilities_and_the_soft_cutout_agree_with_the_mask():
    predict('plain', RELEASED / 'shape.png', '--outputs', 'probabilities', 'soft-cutouts')
    probabilities = tifffile.imread('predictions/probabilities/shape.tif')
    cutout = np.array(Image.open('predictions/soft-cutouts/shape.png'))
    assert (probabilities.argmax(0) != (MASK > 0)).sum() <= 3
    np.testing.assert_allclose(probabilities.sum(0), 1, atol=1e-6)
    assert iou(cutout[:, :, 3] > 127, MASK > 0) > 0.95 and len(np.unique(cutout[:, :, 3])) > 20
    assert np.array_equal(cutout[:, :, :3], SHAPE * (cutout[:, :, 3:] > 0))


def read_json(path):
    return json.loads(Path('predictions', path).read_text())


def table():
    with open('predictions/objects.csv', encoding='utf-8-sig', newline='') as file:
        return list(csv.DictReader(file))


def test_coco_names_are_the_ends_of_the_images_paths_as_cvat_needs():
    for name in ('day1/IMG_1.png', 'day2/IMG_1.png'):
        save(Path('cards', name), SHAPE)
    predict('plain', 'cards', '--outputs', 'coco')
    names = [image['file_name'] for image in read_json('coco/annotations.json')['images']]
    assert names == ['day1/IMG_1.png', 'day2/IMG_1.png']


def test_a_stack_gives_stacks_and_polygons_that_open_on_their_slices():
    slices = np.stack([SHAPE[:, ::-1], SHAPE])
    tifffile.imwrite('a.tif', slices, photometric='rgb')
    kinds = 'masks', 'overlays', 'cutouts', 'probabilities', 'objects'
    predict('plain', 'a.tif', '--outputs', *kinds, 'labelme', 'coco')
    files = [path for kind in kinds for path in Path('predictions', kind).glob('[!.]*')]
    masks, overlays, cutouts, probabilities, ids = map(tifffile.imread, files)
    assert (masks[1] != MASK).sum() <= 3 < (masks[0] != MASK).sum()
    assert overlays.shape == slices.shape and np.array_equal(cutouts[..., 3], masks)
    assert (probabilities.argmax(1) != (masks > 0)).sum() <= 3
    with tifffile.TiffFile(files[0]) as file:
        assert file.series[0].axes == 'ZYX'
    for row in table():
        assert (ids == int(row['id'])).sum((1, 2))[int(row['slice'])] == int(row['area'])
    assert len(table()) == ids.max() >= 2
    names = [image['file_name'] for image in read_json('coco/annotations.json')['images']]
    for number, expected in enumerate(slices):
        link = read_json(f'labelme/a_000{number}.json')['imagePath']
        assert np.array_equal(Image.open(Path('predictions/labelme', link)), expected)
        assert np.array_equal(Image.open(Path('predictions/coco', names[number])), expected)


def test_labelme_gets_a_picture_of_an_image_that_it_cannot_open():
    tifffile.imwrite('a.tif', SHAPE.transpose(2, 0, 1), imagej=True, metadata=dict(axes='CYX'))
    predict('plain', 'a.tif', '--outputs', 'labelme')
    picture = io.BytesIO(base64.b64decode(read_json('labelme/a.json')['imageData']))
    assert np.array_equal(Image.open(picture), SHAPE)


def test_a_map_keeps_its_place_and_its_missing_pixels():
    pixels, transform = SHAPE.clip(1).transpose(2, 0, 1), rasterio.Affine(0.5, 0, 5e5, 0, -0.5, 4e6)
    pixels[:, :, :40] = 0
    place = dict(crs='EPSG:32633', transform=transform, nodata=0, endianness='big')
    with rasterio.open('a.tif', 'w', 'GTiff', 80, 64, 3, dtype='uint8', **place) as file:
        file.write(pixels)
    predict(
        'plain', 'a.tif', '--outputs', 'masks', 'probabilities', 'objects', 'cutouts', 'geojson'
    )
    bands = {}
    for kind in ('masks', 'probabilities', 'objects'):
        with rasterio.open(f'predictions/{kind}/a.tif') as file:
            assert (file.crs.to_epsg(), file.transform) == (32633, transform)
            bands[kind] = file.read(1, masked=True)
    for kind in ('masks', 'probabilities'):
        assert bands[kind].mask[:, :40].all() and not bands[kind].mask[:, 40:].any()
    for kind in ('masks', 'cutouts'):
        assert not np.array(Image.open(f'predictions/{kind}/a.png'))[:, :40].any()
    content = read_json('geojson/a.geojson')
    assert rasterio.CRS.from_user_input(content['crs']['properties']['name']).to_epsg() == 32633
    shapes = [(each['geometry'], each['properties']['id']) for each in content['features']]
    drawn = rasterio.features.rasterize(shapes, (64, 80), transform=transform)
    assert np.array_equal(drawn, bands['objects']) and np.array_equal(
        drawn > 0, bands['masks'].data == 1
    )
    row, (rows, columns) = table()[0], np.nonzero(drawn == 1)
    assert (row['unit'], float(row['physical_area'])) == ('m', len(rows) / 4)
    centre = rasterio.transform.xy(transform, rows.mean(), columns.mean())
    assert (float(row['map_x']), float(row['map_y'])) == pytest.approx(centre, abs=1e-3)


def test_objects_are_measured_in_the_files_units_and_names_stay_text():
    image, name = np.hstack([SHAPE, SHAPE]), '=cells.tif'
    tifffile.imwrite(name, image, imagej=True, resolution=(4, 4), metadata=dict(unit='um'))
    predict('plain', name, '--outputs', 'objects', 'overlays', '--min-area', 50)
    with tifffile.TiffFile('predictions/objects/=cells.tif') as file:
        ids, calibration = file.asarray(), (file.pages[0].resolution, file.imagej_metadata['unit'])
    assert calibration == ((4, 4), 'um') and ids.max() == len(table()) == 2
    for row in table():
        rows, columns = np.nonzero(mask := ids == int(row['id']))
        expected = dict(
            area=len(rows), centroid_x=columns.mean(), centroid_y=rows.mean(), box_top=rows.min(),
            box_width=np.ptp(columns) + 1, mean_3=image[mask, 2].mean(),
            physical_area=len(rows) / 16, physical_perimeter=float(row['perimeter']) / 4,
        )  # fmt: skip
        assert {key: float(row[key]) for key in expected} == pytest.approx(expected)
        assert (row['image'], row['class'], row['unit']) == ("'=cells.tif", 'foreground', 'µm')
        assert 0.5 < float(row['score']) < 1
    tints = np.array(Image.open('predictions/overlays/=cells.jpg')) - image / 2
    assert np.abs(tints[ids == 1].mean(0) - tints[ids == 2].mean(0)).max() > 30
    Path('predictions/objects.csv').write_text('my notes')
    with pytest.raises(SystemExit, match=r'edited since .objects\.csv'):
        predict('plain', name, '--outputs', 'objects')


def test_a_threshold_moves_the_outline():
    predict(
        'plain', RELEASED / 'shape.png', '--outputs', 'masks', 'probabilities', '--threshold', 0.9
    )
    mask = np.array(Image.open('predictions/masks/shape.png'))
    foreground = tifffile.imread('predictions/probabilities/shape.tif')[1]
    assert ((mask > 0) != (foreground > 0.9)).sum() <= 3 < (mask != MASK).sum()


def test_a_threshold_and_a_least_area_apply_in_python():
    model = Predictor(Config.fromfile(RELEASED / 'plain.py'), RELEASED / 'plain.pth')
    usual = model.predict(SHAPE)
    for threshold in (0.1, 0.9):
        labels = model.predict(SHAPE, threshold=threshold).labels
        assert (
            (labels != (usual.probabilities[1] > threshold)).sum()
            <= 3
            < (labels != usual.labels).sum()
        )
    largest = np.bincount(usual.object_ids.ravel())[1:].max()
    kept, dropped = (model.predict(SHAPE, min_area=area) for area in (largest, largest + 1))
    assert kept.object_ids.sum() == kept.labels.sum() == largest
    assert not dropped.labels.any() and not dropped.object_ids.any()
    assert not model.predict(SHAPE, threshold=1).labels.any()
    for options in (dict(threshold=50), dict(threshold=float('nan')), dict(min_area=-1)):
        with pytest.raises(mmpca.InputError, match=next(iter(options))):
            model.predict(SHAPE, **options)


def test_files_of_other_kinds_are_named_for_what_they_are(capsys):
    for name in ('scans/a.nii.gz', 'scans/b.mp4', 'c.zarr/0'):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(bytes(400))
    with pytest.raises(SystemExit, match=r'no images.*a\.nii\.gz is a NIfTI.*b\.mp4 is a video'):
        predict('plain', 'scans')
    save(Path('scans/folder.png/d.png'), SHAPE)
    with pytest.raises(SystemExit, match='2 of 3'):
        predict('plain', 'scans', 'scans/a.nii.gz', 'c.zarr')
    messages = capsys.readouterr().err
    assert messages.count('NIfTI') == 2 and 'arrays' in messages and 'damaged' not in messages


@pytest.mark.parametrize('size', [(12, 10), (36, 30)])
def test_among_many_classes_a_threshold_is_on_all_of_the_foreground(size):
    logits = np.random.default_rng(0).normal(0, 2, (4, 12, 10)).astype(np.float32)
    inferred = Inferred(size, Scores(logits, (12, 10)))
    result = prediction_of(inferred, ['background', *'abc'], threshold=0.8)
    step = size[0] // 12
    own = np.s_[..., step // 2 :: step, step // 2 :: step]
    probabilities = result.probabilities[own]
    expected = (1 + probabilities[1:].argmax(0)) * (1 - probabilities[0] > 0.8)
    assert np.array_equal(result.labels[own], expected)
    assert len(result.object_scores()) == result.object_ids.max()
    with pytest.raises(mmpca.InputError, match='class 0 of this model is sky'):
        check_limits(['sky', *'abc'], 0.8, 0)
