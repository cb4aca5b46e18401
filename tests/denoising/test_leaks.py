import shutil
from pathlib import Path

import pytest
import torch

from mmpca.cli import main


@pytest.mark.parametrize('is_released', [False, True], ids=['model file', 'checkpoint of 0.1'])
def test_a_denoiser_is_never_scored_on_its_training_shapes(
    denoiser, shape_folder, monkeypatch, is_released
):
    monkeypatch.setattr('mmpca.benchmarking.noise.building.TUNING_PER_BIN', 1)
    Path('copies').mkdir()
    for number, mask in enumerate(sorted(shape_folder.glob('masks/*'))[:5]):
        shutil.copy(mask, f'copies/{number}.png')
    Path('copies/test.txt').write_text('0\n1\n2\n3\n')
    main(['noise-bench', 'build', 'copies', '-o', 'set.safetensors', '--per-bin', '1'])
    arguments = [str(Path(denoiser.checkpoint).with_name('model.safetensors'))]
    if is_released:
        torch.save(torch.load(denoiser.checkpoint)['state_dict'], 'old.pth')
        arguments = [denoiser.config, '--checkpoints', 'old.pth']
    with pytest.raises(SystemExit, match=r'was trained on [1-4] of the 4 shapes'):
        main(['noise-bench', 'run', 'set.safetensors', *arguments])
