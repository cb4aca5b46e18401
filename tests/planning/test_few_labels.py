"""From a few masks to a model: `instant`, `ClosedFormHook`, `suggest` and `--teacher`."""

import contextlib
import io
import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmengine.config import Config
from PIL import Image
from planning_support import RANDOM_WEIGHTS, discs, lines, write_set
from support import make_runner, train

import mmpca
from mmpca.cli import main
from mmpca.datasets.folder import MaskFolderDataset
from mmpca.engine.suggestions import candidate_of, most_uncertain
from mmpca.planning import instant
from mmpca.utils.precision import dtype_of

# The tests download nothing. Even random features tell these colours apart.
TINY_VIT = dict(
    instant.DINOV2, img_size=56, embed_dims=32, num_heads=2, num_layers=2, init_cfg=None
)


@contextlib.contextmanager
def tiny_preset():
    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.redirect_stdout(io.StringIO()) as console,
    ):
        for name, value in dict(DINOV2=TINY_VIT, LAYERS=(0, 1), LONG_SIDE=140).items():
            patch.setattr(instant, name, value)
        patch.setattr('mmpca.training.closed_form.PENALTIES', (10, 300))
        yield console


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    """Five labelled images, six unlabelled ones and two for the test, in three classes."""
    root = write_set(tmp_path_factory.mktemp('data'), discs(13, (96, 112), 24, labels=(1, 2)))
    for number in range(7, 13):
        (root / f'masks/{number}.png').unlink()
    (root / 'test.txt').write_text('0\n1\n')
    folder = tmp_path_factory.mktemp('run')
    with tiny_preset() as console:
        main(['train', str(root), '--preset', 'instant', '--work-dir', str(folder)])
    model = str(folder / 'model.safetensors')
    return SimpleNamespace(root=root, folder=folder, model=model, console=console.getvalue())


def test_one_pass_gives_a_model_its_score_and_its_report(run):
    left_out = float(re.search(r'on 5 images.*IoU of ([\d.]+\d)', run.console)[1])
    tested = float(re.search(r'Test: ClassIoU ([\d.]+)', run.console)[1])
    assert tested > 0.7 and left_out == pytest.approx(tested, abs=0.12)
    assert float(re.search(r'lowest is ([\d.]+), for [2-6].jpg', run.console)[1]) < left_out
    assert 'Leaving out 5' in (run.folder / 'report.html').read_text('utf-8')
    assert not list(run.folder.glob('*.pth'))


def test_the_other_commands_work_on_it(run, capsys):
    image = str(run.root / 'images/0.jpg')
    main(['test', run.model])
    assert re.search('Test: .*', run.console)[0] in capsys.readouterr().out
    main(['explain', run.model, image])
    main(['export', run.model])
    labels = mmpca.load(run.model)(image)
    assert (labels == Image.open(run.root / 'masks/0.png')).mean() > 0.9
    assert (mmpca.load('model.onnx')(image) == labels).mean() > 0.998


def test_the_fit_uses_the_fast_precision(run, monkeypatch):
    used = set()
    monkeypatch.setattr('mmpca.utils.precision.best_dtype', lambda device: torch.bfloat16)
    monkeypatch.setattr('mmpca.training.views.dtype_of', lambda model: used.add(dtype_of(model)))
    with tiny_preset() as console:
        main(['train', str(run.root), '--preset', 'instant'])
    assert used == {torch.bfloat16}
    assert float(re.search(r'Test: ClassIoU ([\d.]+)', console.getvalue())[1]) > 0.7


def test_the_plan_names_the_better_preset_for_fine_lines():
    with tiny_preset() as console:
        main(['plan', str(write_set(Path('thin'), lines(2, (112, 112)))), '--preset', 'instant'])
    assert re.search(r'suits the data badly.*--preset[\s#]+fast', console.getvalue(), re.DOTALL)


def test_the_hook_makes_a_swapped_in_head_work_with_no_step(trained):
    config = Config.fromfile(trained.config)
    weights = torch.load(trained.checkpoint)['state_dict']
    torch.save({k: v for k, v in weights.items() if k.startswith('backbone')}, 'backbone.pth')
    config.update(work_dir='run', load_from='backbone.pth', param_scheduler=None)
    config.train_cfg.max_epochs, config.custom_hooks = 0, [dict(type='ClosedFormHook')]
    train(config)
    config.load_from = 'run/model.safetensors'
    assert make_runner(config).test()['IoU'] > trained.scores['IoU'] - 0.1


def test_suggest_drafts_masks_that_read_back(run, capsys):
    shutil.copytree(run.root / 'images', 'pool/images')
    main(['suggest', run.model, 'pool/images', '-n', '3', '-o', 'out'])
    chosen = re.findall(r'pool/images/(\d+)', capsys.readouterr().out)
    assert len(chosen) == 3 and sorted(chosen) == sorted(
        p.stem for p in Path('out/labelme').glob('*.json')
    )
    draft = json.loads(Path(f'out/labelme/{chosen[0]}.json').read_text())
    assert Path('out/labelme', draft['imagePath']).is_file() and len(draft['shapes']) >= 2
    assert len(json.loads(Path('out/coco/annotations.json').read_text())['images']) == 3


def test_the_most_doubtful_images_are_suggested_but_no_copies(run):
    image = Image.open(run.root / 'images/8.jpg')
    faint = Image.blend(image, Image.new('RGB', image.size, (40, 60, 50)), 0.55)
    faint.save('faint.png')
    faint.save('copy.png')
    predictor, trained_on = mmpca.load(run.model), run.root / 'images/2.jpg'
    paths = [trained_on, run.root / 'images/9.jpg', Path('faint.png'), Path('copy.png')]
    candidates = [candidate_of(predictor, path) for path in paths]
    chosen = most_uncertain(candidates, 3, predictor.spec.image_fingerprints)
    assert chosen == [paths[2], paths[1], paths[3]]


def test_a_teacher_labels_the_unlabelled_images_but_no_test_image(run):
    root = shutil.copytree(run.root, Path('data'))
    shutil.copy(root / 'images/0.jpg', root / 'images/copy of a test image.jpg')
    (root / 'masks/1.png').unlink()  # listed for the test, and now unlabelled
    flags = ['--teacher', run.model, '--steps', '2', '--work-dir', 'run', *RANDOM_WEIGHTS]
    main(['train', str(root), *flags])
    options = Config.fromfile('run/plan.py').train_dataloader.dataset
    dataset = MaskFolderDataset(**{key: options[key] for key in options if key != 'type'})
    assert sorted(int(sample.path.stem) for sample in dataset.samples) == list(range(2, 13))
    taught = dataset.samples[-1]
    assert np.array_equal(taught.labels(), mmpca.load(run.model)(taught.path))
    assert mmpca.load('run/model.safetensors').classes == mmpca.load(run.model).classes


def test_a_teacher_of_other_classes_is_refused(run, trained):
    with pytest.raises(SystemExit, match='use a teacher that was trained on these classes'):
        main(['train', str(run.root), '--teacher', trained.checkpoint])


def test_listing_the_labelled_images_for_training_leaves_the_others_to_the_teacher(run):
    root = shutil.copytree(run.root, Path('data'))
    (root / 'test.txt').rename(root / 'train.txt')
    data = mmpca.read_data(root, partly_labelled=True)
    assert (len(data.train), len(data.test), len(data.unlabelled)) == (2, 5, 6)
