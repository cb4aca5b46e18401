"""The commands on tensors that are not the CPU's. `make gpu-check` does it on a real GPU."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from detection_support import dumped, tiny_detector, write_scenes
from PIL import Image
from support import REPOSITORY, python
from torch.utils import backend_registration

import mmpca

PROGRAM = """
import sys
import other_device
from mmpca import cli
from mmpca.utils import devices

devices.default_device = lambda: other_device.NAME
for command in sys.argv[1:]:
    before = other_device.operators_run
    cli.main(command.split())
    assert other_device.operators_run > before + 50, f'{command} did not use the device'
"""


@pytest.mark.skipif(
    not hasattr(backend_registration, '_setup_privateuseone_for_python_backend'),
    reason='this PyTorch has no devices that are written in Python',
)
def test_the_commands_run_on_another_device_and_agree_with_the_cpu(config, trained):
    config.train_dataloader.dataset.indices = config.test_dataloader.dataset.indices = 4
    config.update(
        val_dataloader=config.test_dataloader, val_evaluator=config.test_evaluator, val_cfg={}
    )
    config.custom_hooks += [
        dict(type=f'{name}Hook') for name in ('ClosedForm', 'EMA', 'BestWeights')
    ]
    config.dump('semantic.py')
    write_scenes(Path('scenes').absolute(), 2)
    detector = tiny_detector('maskrcnn-pca_r50_horse', Path('scenes').absolute())
    detector.test_dataloader.dataset.indices = 1
    dumped(detector, 'detector.py')
    Path('images').mkdir()
    for pair in trained.test_pairs[:2]:
        shutil.copy(pair.photo, 'images')
    model, image = (
        Path(trained.checkpoint).with_name('model.safetensors'),
        next(Path('images').iterdir()),
    )
    commands = [
        'train semantic.py',
        'train semantic.py --resume --cfg-options train_cfg.max_epochs=2',
        f'test {model} --tta --work-dir scored',
        f'predict {model} images --outputs masks probabilities --out on_device',
        f'explain {model} {image}',
        f'suggest {model} images',
        'train detector.py --work-dir detector',
        'predict detector/model.safetensors scenes/images/0.png',
    ]
    paths = os.pathsep.join(map(str, [REPOSITORY, REPOSITORY / 'tests']))
    python('-c', PROGRAM, *commands, env=os.environ | {'PYTHONPATH': paths})

    on_cpu = mmpca.test(model, tta=True, device='cpu').scores
    [logged] = Path('scored').glob('*/*.json')
    on_device = json.loads(logged.read_text())
    assert {key: on_device[key] for key in on_cpu} == pytest.approx(on_cpu, abs=1e-3)
    labels = mmpca.load(model, 'cpu').predict(image).labels
    saved = np.array(Image.open(f'on_device/masks/{image.stem}.png'))
    assert labels.any() and np.mean((saved > 0) == (labels > 0)) > 0.999
