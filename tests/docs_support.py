"""Finding the examples in a page, and tiny stand-ins for the files that they name."""

import functools
import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

from denoising_support import on_shapes
from detection_support import dumped, tiny_crops, tiny_detector, write_scenes
from support import ALL_CONFIGS, train

from mmpca.cli import main

BLOCK = re.compile(r'(<!-- not run: .+? -->\s*)?^ *```(\w*)\n(.*?)^ *```', re.DOTALL | re.MULTILINE)
# What a synopsis's placeholders stand for. Configs, checkpoints and models are in `StandIns`.
PLACEHOLDERS = {
    'FOLDER': 'my_data',
    'PHOTOS': 'photos',
    'IMAGES': 'photos',
    'PHOTOS_OR_FOLDERS': 'photos',
    'DIR': 'some_folder',
    'N': '2',
}


def examples_in(page):
    """The (language, text) of each block that is to be run."""
    blocks = BLOCK.findall(page.read_text(encoding='utf-8'))
    return [(kind, text) for skip, kind, text in blocks if kind in ('python', 'sh') and not skip]


def commands_in(script):
    """Each command's words. A synopsis gets all its `[options]`, and the first of `a|b`."""
    script = re.sub(r'"\$\(cat \S+/last_checkpoint\)"', 'CHECKPOINT', script.replace('\\\n', ' '))
    script = re.sub(r'\[(-.*?)\]', r'\1', script.replace('[...]', '')).replace('...', '')
    for line in re.split(r'\n|&&', script):
        words = [word.partition('|')[0] for word in shlex.split(line, comments=True)]
        if words:
            yield [PLACEHOLDERS.get(word, word) for word in words]


def family_of(name):
    if 'denoise' in name or ALL_CONFIGS[name].parent.name == 'denoising':
        return 'denoiser'
    for pattern, family in (r'frcnn-', 'joined'), (r'rcnn', 'detector'), (r'_crops', 'crops'):
        if re.search(pattern, name):
            return family
    return 'segmentor'


class StandIns:
    """A tiny model of each family, trained for a few steps when an example first needs it."""

    def __init__(self, folder, shape_folder, trained):
        self.folder, self.shapes, self.segmentor = folder, shape_folder, trained

    def furnish(self, folder):
        """Put the images and masks that the docs speak of into `folder`."""
        shutil.copytree(self.shapes, folder / 'my_data')
        for source, target in ('images', 'photos'), ('images', 'images'), ('masks', 'my_masks'):
            (folder / target).mkdir()
            for path in sorted((self.shapes / source).iterdir())[:2]:
                shutil.copy(path, folder / target)
        # An outside denoiser that returns its inputs.
        (folder / 'my_method').symlink_to('inputs', target_is_directory=True)

    def file_for(self, word, family):
        """The stand-in for a file that is named but absent, or else the word itself."""
        if Path(word).exists():
            return word
        if word == 'CONFIG' or word.endswith('.py'):
            return getattr(self, family).config
        if word == 'CHECKPOINT' or word.endswith('.pth'):
            family = {'DETECTOR.pth': 'detector', 'SEGMENTOR.pth': 'crops'}.get(word, family)
            return getattr(self, family).checkpoint
        if word == 'MODEL' or word.endswith('model.safetensors') or word.startswith('hf://'):
            return str(Path(getattr(self, family).checkpoint).with_name('model.safetensors'))
        if word == 'horses.safetensors':
            return self.noise_set
        if word.endswith('.jpg'):
            Path(word).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.segmentor.test_pairs[0].photo, word)
        return word

    @functools.cached_property
    def denoiser(self):
        narrow = {
            'model.backbone.backbone': dict(stem_channels=8, base_channels=8),
            'model.decode_head': dict(in_channels=[8, 16, 32], channels=8),
        }
        name = 'denoise_pcaunet-gated_small_horse_all'
        return self._trained('denoiser', on_shapes(name, self.shapes, 1, narrow))

    @functools.cached_property
    def noise_set(self):
        path = str(self.folder / 'noise.safetensors')
        main(['noise-bench', 'build', str(self.shapes / 'masks'), '-o', path, '--per-bin', '1'])
        return path

    @functools.cached_property
    def scenes(self):
        write_scenes(self.folder / 'scenes', 6)
        return self.folder / 'scenes'

    @functools.cached_property
    def detector(self):
        return self._trained('detector', tiny_detector('frcnn_r50_horse', self.scenes))

    @functools.cached_property
    def crops(self):
        return self._trained('crops', tiny_crops(self.scenes))

    @functools.cached_property
    def joined(self):
        folder = self.folder / 'joined'
        folder.mkdir()
        config = dumped(tiny_detector('frcnn-pcaunet_r50_horse', self.scenes), folder / 'joined.py')
        checkpoint = str(folder / 'joined.pth')
        main(['join', config, self.detector.checkpoint, self.crops.checkpoint, '-o', checkpoint])
        return SimpleNamespace(config=config, checkpoint=checkpoint)

    def _trained(self, name, config):
        config.work_dir = str(self.folder / name)
        train(config)
        [checkpoint] = Path(config.pop('work_dir')).glob('*.pth')
        path = dumped(config, self.folder / f'{name}.py')
        return SimpleNamespace(config=path, checkpoint=str(checkpoint))
