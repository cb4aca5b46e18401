import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image
from support import save, shapes

from mmpca import cli
from mmpca.baselines.morphology import Cleanup, score_cleanups
from mmpca.benchmarking.noise import benchmark_set
from mmpca.benchmarking.noise.benchmark_set import Case, Setting, load_setting, save_set
from mmpca.benchmarking.noise.scoring import score
from mmpca.noise import NOISES
from mmpca.shape import iou


def bench(*arguments):
    cli.main(['noise-bench', *map(str, arguments)])


@pytest.fixture
def bare_masks(monkeypatch):
    monkeypatch.setattr('mmpca.benchmarking.noise.building.TUNING_PER_BIN', 1)
    for number, shape in enumerate(shapes(12)):
        save(Path(f'bare/{number}.png'), shape)
    return 'bare'


@pytest.mark.parametrize('name', ['aligned', 'unaligned'])
def test_each_input_lies_in_its_bin_and_the_bins_fill(noise_set, name):
    setting = load_setting(noise_set, name)
    assert {shape.shape for shape in setting.shapes} == {
        (128, 128) if name == 'aligned' else (205, 256)
    }
    for case in setting.cases:
        overlap = iou(setting.noisy(case), setting.shapes[case.shape])
        assert 5 + case.bin <= 10 * overlap < 6 + case.bin or (case.noise, overlap) == ('clean', 1)
    sizes = Counter((case.noise, case.bin) for case in setting.cases if case.noise != 'clean')
    assert {noise for noise, _ in sizes} == set(NOISES)
    assert max(sizes.values()) == 4
    assert sum(sizes[noise, index] for noise in list(NOISES)[:4] for index in range(5)) > 72
    assert len({(c.noise, c.bits.tobytes()) for c in setting.cases}) == len(setting.cases)


def test_a_run_scores_models_and_outside_methods(noise_set, denoiser):
    bench('export', noise_set, '-o', 'copycat', '--per-bin', 2)
    shutil.copytree('copycat', 'or|acle.v2')
    for name in ('aligned', 'unaligned'):
        setting = load_setting(noise_set, name)
        for case in setting.chosen(2):
            truth = setting.shapes[case.shape].astype(np.uint8)
            save(Path('or|acle.v2', name, case.file_name), truth)
    bench('run', noise_set, denoiser.config, denoiser.config, '--checkpoints', denoiser.checkpoint,
          '-', '--outputs', 'copycat', 'or|acle.v2', '--per-bin', 2, '-o', 'out')  # fmt: skip
    for name in ('aligned', 'unaligned'):
        results = json.loads(Path('out', name, 'results.json').read_text())
        unchanged = results['Input unchanged']['iou']
        assert results['copycat']['iou'] == unchanged
        assert set(results['or|acle.v2']['iou'].values()) == {1}
        for method in ('small.py', 'Best morphology'):
            assert results[method]['iou']['salt_and_pepper'] > unchanged['salt_and_pepper'] + 0.05
        assert list(results['small.py-2']) == ['milliseconds']
        assert ('Mean shape' in results) == (name == 'aligned')
        four = ('real_image', 'occlusion', 'detection', 'thresholded_probability')
        assert unchanged['overall'] == pytest.approx(np.mean([unchanged[each] for each in four]))
        assert r'| or\|acle.v2 | 1.0000 |' in Path('out', name, 'table.md').read_text()
        for picture in ('curves.png', 'examples.png'):
            assert np.asarray(Image.open(Path('out', name, picture))).std() > 10
    with pytest.raises(SystemExit, match='exists'):
        bench('run', noise_set, '-o', 'out')
    with pytest.raises(SystemExit, match=r'copycat/aligned lacks salt_and_pepper/.*0002\.png'):
        bench('run', noise_set, '--outputs', 'copycat')
    save(Path('copycat/aligned/clean/0.9-1_0000.png'), np.ones((5, 5), bool))
    with pytest.raises(SystemExit, match=r'0000\.png has \(5, 5\) pixels'):
        bench('run', noise_set, '--outputs', 'copycat', '--per-bin', 1)


def test_a_seed_fixes_the_file_and_masks_alone_give_two_noises(bare_masks):
    for name, seed in ('a', 0), ('b', 0), ('c', 1):
        bench('build', bare_masks, '-o', f'{name}.safetensors', '--per-bin', 2, '--seed', seed)
    a, b = (Path(f'{name}.safetensors').read_bytes() for name in 'ab')
    assert a == b
    first, other = (load_setting(Path(f'{name}.safetensors'), 'aligned') for name in 'ac')
    assert not np.array_equal(first.cases[0].bits, other.cases[0].bits)
    assert list(first.cleanups) == ['salt_and_pepper', 'circle', 'clean']
    with pytest.raises(SystemExit, match='exists'):
        bench('build', bare_masks, '-o', 'a.safetensors')


def test_an_interrupted_build_leaves_nothing(bare_masks, monkeypatch):
    def interrupted(path, content):
        path.write_text('half')
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, 'write_bytes', interrupted)
    with pytest.raises(SystemExit, match='130'):
        bench('build', bare_masks, '-o', 'sets/a.safetensors', '--per-bin', 1)
    assert list(Path('sets').iterdir()) == []


def test_files_that_are_no_whole_set_are_refused(noise_set, monkeypatch):
    Path('cut.safetensors').write_bytes(noise_set.read_bytes()[:-100])
    safetensors.numpy.save_file({'a': np.zeros(1)}, 'other.safetensors')
    for name in ('cut', 'other', 'absent'):
        with pytest.raises(SystemExit, match=f'{name}.safetensors is missing, damaged or no'):
            bench('run', f'{name}.safetensors')
    setting = load_setting(noise_set, 'aligned')
    with monkeypatch.context() as patch:
        patch.setattr(benchmark_set, 'FORMAT_VERSION', 2)
        save_set(Path('new.safetensors'), [setting], {})
    with pytest.raises(SystemExit, match=r'version 2.*upgrade'):
        bench('run', 'new.safetensors')


def test_format_version_1_as_documented():
    """Written without our writer: a change that stops this from opening needs a migration."""
    arrays = {
        'aligned.sizes': np.int32([[1, 3], [3, 3]]),
        'aligned.shapes': np.uint8([0b10100000, 0b11111111, 0b10000000]),
        'aligned.cases': np.int32([[0, 3, 0, 1], [0, 0, 0, 0]]),
        'aligned.inputs': np.uint8([0b11111111, 0b00000000, 0b10000000]),
    }
    noises = {'aligned': [['circle', [[['close', 2]], True, False]]]}
    header = dict(format='mmpca.noise-bench', format_version=1, origin={}, noises=noises)
    safetensors.numpy.save_file(arrays, 'one.safetensors', {'mmpca': json.dumps(header)})
    setting = load_setting(Path('one.safetensors'), 'aligned')
    assert [iou(setting.noisy(c), setting.shapes[c.shape]) for c in setting.cases] == [8 / 9, 0.5]
    assert setting.cases[0].file_name == 'circle/0.8-0.9_0000.png'
    assert setting.cleanups == {'circle': Cleanup((('close', 2),), True, False)}


def test_a_subsample_weighs_the_bins_by_their_whole_sizes():
    shape, half = np.ones((1, 8), bool), np.uint8([0b11110000])
    cases = [Case('circle', 0, number, 0, half) for number in range(3)]
    cases.append(Case('circle', 4, 0, 0, np.uint8([255])))
    setting = Setting('aligned', [shape], cases, {'circle': Cleanup()}, None)
    for per_bin in (1, None):
        scores = score(lambda cases, masks: masks, setting, setting.chosen(per_bin))
        assert scores.of_noise('circle') == (3 * 0.5 + 1) / 4


def test_the_search_finds_the_cleanup_that_undoes_the_damage():
    clean = np.pad(np.ones((40, 40), bool), 30)
    noisy = clean.copy()
    noisy[38:62, 38:62], noisy[:22, :22] = False, True
    scores = score_cleanups([(noisy, clean)])
    best = max(scores, key=scores.get)
    assert best == Cleanup((), keep_largest=True, fill_holes=True)
    assert np.array_equal(best(noisy), clean)
    assert all(iou(each(noisy), clean) == value for each, value in scores.items())
