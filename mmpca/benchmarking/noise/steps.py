"""The three steps of `mmpca noise-bench`. Each takes that step's parsed options."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from PIL import Image

from ...denoising.denoiser import Denoiser
from ...denoising.scenes import read_scenes, with_predictions
from ...noise import NOISES
from ...utils.atomic import atomic_path
from ...utils.config_files import read_config
from ...utils.errors import InputError, refuse_to_replace, require_new_file, writing_to
from ...utils.output_names import unique_stems
from ...utils.progress import progress
from ...utils.tables import markdown_table
from ..contestants import read_entries
from .benchmark_set import BINS, SETTINGS, Setting, load_setting, save_set
from .building import build_setting
from .leaks import require_unseen
from .methods import UNCHANGED, folder_method, model_method, untrained_methods
from .report import FILES, write_report
from .scoring import title_of

WITHOUT_PHOTOS = ('salt_and_pepper', 'circle')


def build(options: argparse.Namespace) -> None:
    require_new_file(options.out, '.safetensors')
    if options.seed < 0:
        raise InputError(f'--seed cannot be negative, but is {options.seed}.')
    with writing_to(options.out):
        options.out.parent.mkdir(parents=True, exist_ok=True)
    splits, has_photos = _splits(options.data, options.cfg_options)
    train, test = (read_scenes(split, has_photos) for split in splits)
    if shared := sorted(train.keys() & test.keys()):
        raise InputError(f'{shared[0]} is in both splits of {options.data}: keep them apart.')
    scenes = train | test
    for config, checkpoint in options.detector:
        before, scenes = scenes, with_predictions(scenes, config, checkpoint)
        if all(scenes[path] is before[path] for path in test):
            raise InputError(f'{config} trains on all the test photos: give another --detector.')
    noises = [noise for noise in NOISES if noise != 'detection' or options.detector]
    parts = [scenes[path] for path in test], [scenes[path] for path in train]
    settings = [
        build_setting(
            name, *parts, noises if has_photos else WITHOUT_PHOTOS, options.per_bin, options.seed
        )
        for name in SETTINGS
    ]
    origin = dict(
        photos=[path.name for path in test],
        detectors=[[Path(name).name for name in pair] for pair in options.detector],
        seed=options.seed,
    )
    with writing_to(options.out):
        save_set(options.out, settings, origin)
    print(_bin_sizes(settings))
    if not has_photos:
        print(f'{options.data} has no images/, so the noises that need photos are left out.')
    elif not options.detector:
        print('Detection noise is left out: it needs --detector.')
    print(f'Wrote {options.out}. Score denoisers with: mmpca noise-bench run {options.out}')


def _splits(data: str, changes: dict[str, Any] | None) -> tuple[list[dict[str, Any]], bool]:
    """The configs of the training and the test masks, and whether they come with photos."""
    folder = Path(data).expanduser()
    if folder.is_dir():
        masks = 'masks' if (folder / 'masks').is_dir() else '.'
        has_photos = masks == 'masks' and (folder / 'images').is_dir()
        kind = 'MaskFolderDataset' if has_photos else 'BareMaskDataset'
        common = dict(type=kind, data_root=str(folder), mask_folder=masks) | (changes or {})
        return [dict(common, split=split) for split in ('train', 'test')], has_photos
    config = read_config(data, changes)
    loaders = [config.get(f'{split}_dataloader') for split in ('train', 'test')]
    if not all(loaders):
        raise InputError(f'{data} needs both a train_dataloader and a test_dataloader.')
    datasets = [loader.dataset.get('instances', loader.dataset) for loader in loaders]
    return [dataset.get('masks', dataset) for dataset in datasets], True


def _bin_sizes(settings: list[Setting]) -> str:
    rows = []
    for setting in settings:
        sizes = Counter((case.noise, case.bin) for case in setting.cases)
        for noise in filter(NOISES.__contains__, setting.cleanups):
            counts = (str(sizes[noise, index]) for index in range(len(BINS)))
            rows.append([setting.name, title_of(noise), *counts])
    return markdown_table(['Setting', 'Noise', *BINS], rows)


def run(options: argparse.Namespace) -> None:
    settings = _settings(options)
    refuse_to_replace(*(options.out / each.name / name for each in settings for name in FILES))
    entries = read_entries(options.configs, options.checkpoints, options.cfg_options)
    paths = [entry.path for entry in entries]
    # The suffix keeps a dot in a folder's name from being taken for one.
    names = unique_stems([*paths, *(Path(f'{path.resolve()}.outputs') for path in options.outputs)])
    checkpoints, denoisers = {}, {}
    for name, entry in zip(names, entries, strict=False):
        checkpoints[name] = entry.checkpoint
        denoisers[name] = Denoiser(entry.config, entry.checkpoint, options.device)
        require_unseen(options.set, entry)
    folders = dict(zip(names[len(paths) :], options.outputs, strict=True))
    outside = [
        {name: folder_method(f, each, each.chosen(options.per_bin)) for name, f in folders.items()}
        for each in settings
    ]
    for setting, given in zip(settings, outside, strict=True):
        untrained = untrained_methods(setting)
        models = {name: model_method(each, setting) for name, each in denoisers.items()}
        scored = untrained | {name: each for name, each in models.items() if checkpoints[name]}
        timed = {name: each for name, each in (untrained | models).items() if name != UNCHANGED}
        out, cases = options.out / setting.name, setting.chosen(options.per_bin)
        with writing_to(options.out):
            table = write_report(out, setting, cases, scored | given, timed)
        print(f'\nMean IoU, {setting.name}:\n\n{table}\nWrote {", ".join(FILES)} to {out}.')


def export(options: argparse.Namespace) -> None:
    settings = _settings(options)
    refuse_to_replace(*(options.out / setting.name for setting in settings))
    for setting in settings:
        with writing_to(options.out), atomic_path(options.out / setting.name) as folder:
            cases = setting.chosen(options.per_bin)
            for case in progress(cases, f'Writing {setting.name} masks', len(cases)):
                path = folder / case.file_name
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(setting.noisy(case)).convert('L').save(path)
    print(f'Wrote {options.out}. Save your outputs under the same names in another folder.')


def _settings(options: argparse.Namespace) -> list[Setting]:
    return [load_setting(options.set, name) for name in SETTINGS if options.setting in (None, name)]
