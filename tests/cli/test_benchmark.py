import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from PIL import Image
from support import ALL_CONFIGS, REPOSITORY

import mmpca
from mmpca.benchmarking import timing
from mmpca.benchmarking.comparison import Comparison
from mmpca.benchmarking.footprint import multiply_adds, peak_bytes
from mmpca.cli import main
from mmpca.visualization.frontier import Point, unbeaten

QUICK = ['--size', '64', '--rounds', '2', '--batch-size', '2', '-o', 'out']


@pytest.mark.parametrize('device', ['cpu', pytest.param('cuda', marks=pytest.mark.cuda)])
def test_the_report_has_every_measure_and_the_scores_of_mmpca_test(trained, device):
    odd_name = shutil.copy(trained.config, 'a|<b>$_$.py')
    pidnet = str(ALL_CONFIGS['pidnet-s_horse'])
    command = ['benchmark', odd_name, pidnet, '--checkpoints', trained.checkpoint, '-']
    main([*command, *QUICK, '--device', device, '--precision', 'float32'])
    ours, peer = json.loads(Path('out/benchmark.json').read_text())['models']
    expected = {key: value for key, value in trained.scores.items() if 'time' not in key}
    assert ours['scores'] == pytest.approx(expected, abs=2e-3 * (device != 'cpu'))
    assert peer['scores'] == {}
    assert peer['parameters_m'] == pytest.approx(7.7, abs=0.1)
    assert peer['gflops'] > ours['gflops'] > 0
    assert peer['peak_memory_mib'] > 7.6e6 * 4 / 2**20 > ours['peak_memory_mib']
    for key in ('latency_ms', 'times_backbone', 'images_per_second', 'training_step_ms'):
        assert ours[key] > 0
    assert r'| a\|\<b\>\$\_\$ | ' in Path('out/benchmark.md').read_text()
    assert Image.open('out/benchmark.png').width > 500
    with pytest.raises(SystemExit, match='exists'):
        main([*command, *QUICK])


def test_two_models_are_compared_on_the_images_that_neither_has_seen(trained, shape_folder, capsys):
    good = shutil.copy(Path(trained.config).with_name('model.safetensors'), 'good.safetensors')
    with safetensors.safe_open(good, 'pt') as file:
        weights, metadata = safetensors.torch.load_file(good), file.metadata()
    weights['decode_head.conv_seg.bias'][0] -= 4
    safetensors.torch.save_file(weights, 'shy.safetensors', metadata)
    shutil.copytree(shape_folder, 'data', ignore=shutil.ignore_patterns('*.txt'))
    main(['benchmark', 'shy.safetensors', good, 'data', *QUICK])
    results, tested = json.loads(Path('out/benchmark.json').read_text()), mmpca.test(good, 'data')
    compared = results['comparison']
    assert results['models'][1]['scores'] == tested.scores
    assert compared['images'] == len(tested.test.findings.per_image) == len(trained.test_pairs)
    for row, key in zip(results['models'], ('first', 'second'), strict=True):
        assert compared['classes']['foreground'][key] == row['scores']['ClassIoU']
    console = capsys.readouterr().out
    assert 'good is better than shy' in console and '| Model | ClassIoU | IoU |' in console
    assert Path('out/benchmark.html').read_text('utf-8').count('only good right</span>') == 4


def test_classes_are_matched_by_name_and_a_missing_one_scores_nothing(trained, shape_folder):
    for sample in mmpca.read_data(shutil.copytree(shape_folder, 'data')).samples:
        labels = 2 * sample.labels()
        labels[:3, :9] = 1
        Image.fromarray(labels).save(sample.annotation_file)
    data = mmpca.read_data('data', mask_values='ids', classes=['background', 'new', 'foreground'])
    model = mmpca.load(Path(trained.config).with_name('model.safetensors'))
    comparison = Comparison(dict(a=model, b=model), data, data.test)
    assert comparison.classes_lacking('a') == ['new'] and comparison.by_class['new'].first == 0
    score = comparison.by_class['foreground'].first
    assert score == pytest.approx(trained.scores['ClassIoU'], abs=0.02)
    assert 'neither a nor b is clearly better' in comparison.conclusion


def test_checkpoints_must_pair_with_configs(trained):
    with pytest.raises(SystemExit, match='2 configs and 1 checkpoints'):
        main(['benchmark', trained.config, trained.config, '--checkpoints', trained.checkpoint])
    with pytest.raises(SystemExit, match='lacks backbone'):
        main(['benchmark', 'pcaunet_r18_horse', '--checkpoints', trained.checkpoint])


def test_slow_tasks_get_fewer_rounds_spread_over_the_run(monkeypatch):
    calls = []
    monkeypatch.setattr(timing.time, 'perf_counter', lambda: sum(calls))
    tasks = {cost: lambda cost=cost: calls.append(cost) for cost in (1, 4, 30)}
    assert timing.time_in_turn(tasks, rounds=6, seconds=8) == {1: 1, 4: 4, 30: 30}
    assert calls == [1, 4, 30, 1, 1, 4, 1, 1, 1, 4, 1]


@pytest.mark.parametrize('need_weights', [False, True])
def test_attention_is_counted_even_where_it_is_frozen(need_weights):
    layer = torch.nn.MultiheadAttention(16, 2, batch_first=True).eval().requires_grad_(False)
    x = torch.zeros(1, 10, 16)
    found = multiply_adds(layer, lambda: layer(x, x, x, need_weights=need_weights))
    assert found == 4 * 10 * 16 * 16 + 2 * 10 * 10 * 16
    assert not layer.in_proj_weight.requires_grad


def test_peak_memory_is_the_most_at_one_time():
    def allocate():
        for _ in range(3):
            torch.empty(1000), torch.empty(500)

    assert peak_bytes(torch.nn.Linear(10, 10, bias=False), allocate) == 4 * (100 + 1500)


def test_the_frontier_leaves_out_what_is_beaten_on_both_counts():
    points = [Point('slow', 9, 0.9), Point('beaten', 5, 0.7), Point('fast', 1, 0.8)]
    assert [point.name for point in unbeaten(points)] == ['fast', 'slow']


def test_mmdet_models_are_timed_too():
    configs = [str(REPOSITORY / f'tests/released/0.1.0/{n}.py') for n in ('mask_head', 'two_step')]
    main(['benchmark', *configs, *QUICK])
    one_step, two_steps = json.loads(Path('out/benchmark.json').read_text())['models']
    assert one_step['training_step_ms'] > 0 and two_steps['training_step_ms'] is None
    assert one_step['gflops'] > 0.001 and two_steps['parameters_m'] > one_step['parameters_m']
