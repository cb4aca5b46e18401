import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from denoising_support import on_shapes
from support import REPOSITORY, save, train
from torch import nn

from mmpca import InputError, cli
from mmpca.baselines.asm import ASM, DENSITY, match, outline_of
from mmpca.baselines.dissm import DISSM, signed_distances
from mmpca.baselines.ebm import EBM, langevin
from mmpca.noise import salt_and_pepper
from mmpca.shape import iou


def bean(bulge, zoom=1.0, degrees=0.0, shift=0j):
    """A family of shapes with one degree of freedom, and no symmetry."""
    angles = np.linspace(0, 2 * np.pi, 400)
    radii = 32 + 9 * np.cos(2 * angles) + 4 * np.sin(3 * angles) + 6 * bulge * np.cos(3 * angles)
    points = zoom * radii * np.exp(1j * (angles + np.radians(degrees))) + shift + 63.5 + 63.5j
    corners = np.rint(16 * points.view(float).reshape(-1, 2)).astype(np.int32)
    return cv2.fillPoly(np.zeros((128, 128), np.uint8), [corners], 1, shift=4) > 0


BEANS = torch.tensor(np.stack([bean(bulge) for bulge in np.linspace(-1, 1, 8)])).float()


def salted(mask, p=0.1):
    return torch.from_numpy(salt_and_pepper(mask, p, rng=np.random.default_rng(0))).float()[None]


def denoised(model, noisy):
    with torch.no_grad():
        return model(noisy[:, None])[0, 1].numpy() > 0


def test_landmarks_correspond_wherever_the_outline_starts():
    outline = outline_of(bean(0.5), 48 * DENSITY)
    assert np.array_equal(match(np.roll(outline, 37), outline[::DENSITY]), outline[::DENSITY])


def test_asm_recovers_a_known_pose_and_shape_and_bounds_the_shape():
    model = ASM(landmarks=48, modes=2)
    posed = [bean(bulge, 1 + bulge**2 / 10, shift=3j * bulge**2) for bulge in np.linspace(-1, 1, 8)]
    unexplained = model.loss(torch.tensor(np.stack(posed)).float(), torch.arange(8))['loss']
    assert unexplained < 0.2  # Procrustes has taken the poses out
    truth = bean(0.9, 1.1, 12, 5 - 4j)
    assert iou(bean(0), truth) < 0.75
    assert iou(denoised(model, salted(truth)), truth) > 0.95
    model.limit = 0.1
    assert iou(denoised(model, salted(truth)), truth) < 0.9


def test_langevin_samples_a_known_gaussian():
    mean, covariance = torch.tensor([1.0, -2.0]), torch.tensor([[1.0, 0.4], [0.4, 0.5]])
    target = torch.distributions.MultivariateNormal(mean, covariance)
    samples = langevin(
        torch.zeros(5000, 2), lambda z: -target.log_prob(z), 400, 0.2, lambda: torch.randn(5000, 2)
    )
    torch.testing.assert_close(samples.mean(0), mean, atol=0.05, rtol=0)
    torch.testing.assert_close(samples.T.cov(), covariance, atol=0.07, rtol=0)


def test_ebm_infers_the_posterior_of_a_linear_model_and_pulls_its_prior_toward_it(monkeypatch):
    monkeypatch.setattr('mmpca.baselines.ebm.SIDE', 4)
    model = EBM(latent=1, sigma=4.0, posterior=(60, 0.3))
    # Each of the 4² pixels is z, so together they observe z with a variance of 1.
    model.generator = nn.Sequential(nn.Unflatten(1, (1, 1, 1)), nn.Upsample(4))
    model.energy = nn.Linear(1, 1)
    nn.init.constant_(model.energy.weight, 0.5)  # the prior is N(−0.5, 1)
    z = model.infer(torch.ones(600, 4, 4), model.posterior, lambda: torch.randn(600, 1))
    assert [z.mean().item(), z.var().item()] == pytest.approx([0.25, 0.5], abs=0.1)
    model.loss(torch.ones(600, 4, 4), None)['loss_prior'].backward()
    assert model.energy.weight.grad.item() == pytest.approx(0.75, abs=0.15)


def test_signed_distances_of_a_disc():
    radii = np.hypot(*(np.mgrid[:128, :128] - 63.5))
    np.testing.assert_allclose(signed_distances(radii < 40), (radii - 40) / 64, atol=0.015)


def test_dissm_recovers_a_known_pose_and_code():
    model = DISSM(latent=4, width=48, max_shapes=10, points=256, stages=(15, 15, 50))
    optimiser = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(400):
        optimiser.zero_grad()
        sum(model.loss(BEANS, torch.arange(8)).values()).backward()
        optimiser.step()
    truth = bean(1, 1.1, 8, 6 - 4j)
    [pose], [code] = model.estimate(salted(truth))
    assert pose.tolist() == pytest.approx([6 / 64, -4 / 64, np.log(1.1), np.radians(8)], abs=0.05)
    assert (model.codes[:8] - code).norm(dim=1).argmin() >= 6
    assert iou(denoised(model, salted(truth)), truth) > 0.93
    with pytest.raises(InputError, match='max_shapes'):
        model.loss(BEANS[:1], torch.tensor([10]))


SMALL = {
    'asm': (1, dict(landmarks=32, modes=8)),
    'dbm': (60, dict(side=32, hidden=(40, 10), pretraining_steps=(40, 10))),
    'cdbm': (30, dict(side=32, channels=(8, 8), kernels=(8, 3))),
    'ebm': (90, dict(latent=10, width=4, prior=(3, 0.4), posterior=(5, 0.1), denoising=(10, 0.1))),
    'dissm': (80, dict(latent=8, width=32, points=128, stages=(2, 2, 8))),
}


@pytest.mark.parametrize('name', SMALL)
def test_each_trains_through_the_runner_and_denoises_each_mask_by_itself(name, shape_folder):
    steps, model = SMALL[name]
    options = {'model': model, 'train_dataloader.batch_size': 8, 'optim_wrapper.optimizer.lr': 1e-2}
    config = on_shapes(f'{name}_horse', shape_folder, steps, options)
    config.test_dataloader.dataset.noises = [dict(type='SaltAndPepperNoise', strength=0.5)]
    runner = train(config)
    assert runner.test()['IoU'] > 0.6
    with torch.no_grad():
        together, alone = runner.model(BEANS[:3, None]), runner.model(BEANS[2:3, None])
    assert ((together[2] > 0) != (alone[0] > 0)).float().mean() < 0.002
    config.dump('method.py')
    mask = save(Path('a.png'), np.pad(bean(0), ((0, 50), (200, 0))))
    cli.main(['denoise', 'method.py', f'{name}_horse/iter_{steps}.pth', str(mask)])
    assert iou(cv2.imread('denoised/a.png', 0) > 0, cv2.imread('a.png', 0) > 0) > 0.6


def test_the_method_in_the_docs_trains_and_is_scored(shape_folder, monkeypatch):
    page = (REPOSITORY / 'docs' / 'baselines.md').read_text(encoding='utf-8')
    method, settings = re.findall(r'```python\n(.*?)```', page, re.DOTALL)
    assert len(method.splitlines()) <= 20
    Path('autoencoder.py').write_text(method)
    Path('mine.py').write_text(settings.replace("'configs/", f"'{REPOSITORY}/configs/"))
    monkeypatch.syspath_prepend('.')
    monkeypatch.setattr('mmpca.benchmarking.noise.building.TUNING_PER_BIN', 1)
    config = on_shapes('mine.py', shape_folder, 30)
    config.work_dir = 'run'
    train(config)
    cli.main(['noise-bench', 'build', str(shape_folder / 'masks'), '-o', 's.safetensors',
              '--per-bin', '1'])  # fmt: skip
    cli.main(['noise-bench', 'run', 's.safetensors', 'mine.py', '--checkpoints', 'run/iter_30.pth',
              '--setting', 'aligned', '-o', 'out'])  # fmt: skip
    assert json.loads(Path('out/aligned/results.json').read_text())['mine']['iou']['clean'] > 0.6
