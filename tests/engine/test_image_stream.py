import weakref

import numpy as np
import pytest
from mmengine.config import Config
from support import noise_photo, save

from mmpca.datasets.images import read_header, read_image, read_photo
from mmpca.engine import image_stream
from mmpca.engine.predictor import Predictor


def jobs(paths):
    return [image_stream.Job(path, path.stem, read_header(path).size) for path in paths]


@pytest.fixture
def predictor(trained):
    return Predictor(Config.fromfile(trained.config), trained.checkpoint, 'cpu')


def test_batched_photos_get_the_masks_that_they_get_alone(predictor, trained, tmp_path):
    paths = [
        save(tmp_path / f'{index}-{width}.png', read_photo(pair.photo)[:, :width])
        for index, pair in enumerate(trained.test_pairs[:6])
        for width in (80, 70, 50)
    ]
    batches, found = [], {}
    predictor.model.backbone.register_forward_pre_hook(lambda _, x: batches.append(len(x[0])))
    outcomes = image_stream.predict_jobs(
        predictor, jobs(paths), lambda job, _, result: found.update({job.path: result.labels})
    )
    assert list(outcomes) == [None] * len(paths)
    assert max(batches) > 4
    for path in paths:
        assert found[path].any() and np.array_equal(found[path], predictor(read_photo(path)))


@pytest.mark.parametrize(('limit', 'value'), [('CHUNK_IMAGES', 2), ('CHUNK_PIXELS', 2000)])
def test_few_photos_are_in_memory_at_once(predictor, tmp_path, monkeypatch, limit, value):
    photos, alive = [], []

    def read_and_watch(path, page):
        photo = read_image(path)
        photos.append(weakref.ref(photo.pixels))
        alive.append(sum(reference() is not None for reference in photos))
        return photo

    monkeypatch.setattr(image_stream, 'read_image', read_and_watch)
    monkeypatch.setattr(image_stream, limit, value)
    paths = [save(tmp_path / f'{index}.png', noise_photo((32, 32))) for index in range(40)]
    list(image_stream.predict_jobs(predictor, jobs(paths), lambda *pictures: None))
    assert len(alive) == 40 and max(alive) <= 8


def test_a_failure_to_write_ends_the_run(predictor, trained):
    def full_disk(*pictures):
        raise OSError('No space left on device')

    with pytest.raises(OSError, match='No space'):
        list(image_stream.predict_jobs(predictor, jobs([trained.test_pairs[0].photo]), full_disk))
