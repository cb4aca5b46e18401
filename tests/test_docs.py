"""The examples and links of every page. CONTRIBUTING.md says how to write one that runs here."""

import argparse
import ast
import contextlib
import doctest
import importlib
import itertools
import re
import runpy
import textwrap
from pathlib import Path

import pytest
from docs_support import StandIns, commands_in, examples_in, family_of
from mmengine.registry import MODELS
from mmengine.runner import Runner
from support import ALL_CONFIGS, REPOSITORY, count_parameters, load_config, shapes

import mmpca
from mmpca.cli import main
from mmpca.cli.options import command_parser
from mmpca.utils.config_files import read_config
from mmpca.utils.config_options import change_config
from mmpca.utils.config_parts import config_scope

PAGES = [REPOSITORY / 'README.md', *sorted(REPOSITORY.glob('docs/*.md'))]
# They set up an environment, and run nothing of ours.
NOT_RUN = {'pip', 'source', 'apt-get', 'git', 'cd'}
OUTPUT_FLAGS = {'-o', '--out', '--work-dir', '--show-dir'}
# Later flags win, so these cut a command short.
QUICKLY = {
    'benchmark': ['--size', '64', '--rounds', '1', '--batch-size', '2'],
    'noise-bench build': ['--per-bin', '1'],
}


class FarEnough(BaseException):
    """Ends an example at the point where it would start to take long."""


def far_enough(*args, **options):
    raise FarEnough


def train_one_step(source, train=mmpca.train, steps=None, **options):
    quickly = {'model.backbone.init_cfg': None, 'train_cfg.max_iters': 1}
    steps = 1 if isinstance(source, str) else None
    return train(source, steps=steps, cfg_options=quickly, **options)


@pytest.fixture(scope='module')
def stand_ins(tmp_path_factory, shape_folder, trained):
    return StandIns(tmp_path_factory.mktemp('stand_ins'), shape_folder, trained)


def run_command(words, stand_ins):
    with pytest.MonkeyPatch.context() as patch:
        while '=' in words[0]:
            patch.setenv(*words.pop(0).split('=', 1))
        program, *arguments = words
        if program == 'python' and arguments[0].startswith('tools/'):
            program, arguments[0] = 'mmpca', Path(arguments[0]).stem.replace('_', '-')
        if program == 'mmpca':
            arguments = with_stand_ins(arguments, stand_ins)
            patch.setattr(Runner, 'train', far_enough)
            with contextlib.suppress(FarEnough):
                main(arguments)
        elif program == 'python' and arguments[0] == '-c':
            compile(arguments[1], 'the command', 'exec')
        elif program == 'python':
            parse_script_arguments(REPOSITORY / arguments[0], arguments[1:], patch)
        elif program == 'make':
            assert f'\n{arguments[0]}:' in (REPOSITORY / 'Makefile').read_text(encoding='utf-8')
        else:
            assert program in NOT_RUN or (REPOSITORY / program).is_file()


def with_stand_ins(arguments, stand_ins):
    """A real config takes the command's `--cfg-options`, and a tiny one then runs in its place."""
    options = []
    if '--cfg-options' in arguments:
        start = arguments.index('--cfg-options')
        options = list(itertools.takewhile(lambda word: '=' in word, arguments[start + 1 :]))
        arguments = arguments[:start] + arguments[start + 1 + len(options) :]
    changes = [] if options in ([], ['KEY=VALUE']) else ['--cfg-options', *options]
    denoises = arguments[0] == 'denoise' or arguments[:2] == ['noise-bench', 'run']
    family, kept, result = 'denoiser' if denoises else 'segmentor', changes, []
    for previous, word in itertools.pairwise(['', *arguments]):
        if (name := Path(word).name.removesuffix('.py')) in ALL_CONFIGS and (
            word == name or (REPOSITORY / word).is_file()
        ):
            parsed = command_parser('', None).parse_args(changes).cfg_options
            change_config(load_config(name), parsed or {})
            word, family, kept = 'CONFIG', family_of(name), []
        result.append(word if previous in OUTPUT_FLAGS else stand_ins.file_for(word, family))
    return result + QUICKLY.get(result[0], QUICKLY.get(' '.join(result[:2]), [])) + kept


def parse_script_arguments(script, arguments, patch):
    if 'parse_' not in script.read_text(encoding='utf-8'):
        assert arguments == []
        return
    for method in ('parse_args', 'parse_known_args'):
        patch.setattr(argparse.ArgumentParser, method, parse_and_stop)
    patch.setattr('sys.argv', [str(script), *arguments])
    patch.syspath_prepend(script.parent)
    with pytest.raises(FarEnough):
        runpy.run_path(str(script), run_name='__main__')


def parse_and_stop(parser, *args, parse=argparse.ArgumentParser.parse_known_args):
    _, unknown = parse(parser, *args)
    assert unknown == [] or 'Unknown arguments go to' in parser.description
    raise FarEnough


def is_config(tree):
    """A config only assigns, and calls nothing but `dict`."""
    called = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return called <= {'dict'} and all(isinstance(node, ast.Assign) for node in tree.body)


def build_config(text):
    """Builds the whole model if the config has one, and otherwise the head that it shows."""
    Path('example.py').write_text(text.replace("'configs/", f"'{REPOSITORY.as_posix()}/configs/"))
    config = read_config('example.py')
    model = config.get('model', config)
    if 'type' in model:
        count_parameters(config)
    elif head := model.get('decode_head'):
        head.pop('_delete_', None)
        with config_scope(config):
            MODELS.build(head)


def run_python(text, names, stand_ins):
    tree = ast.parse(text)
    if is_config(tree):
        return build_config(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
            node.value = stand_ins.file_for(node.value, 'segmentor')
    exec(compile(tree, 'the example', 'exec'), names)


@pytest.mark.parametrize('page', list(filter(examples_in, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_in_order(page, stand_ins, tmp_path, monkeypatch):
    monkeypatch.setattr('mmpca.benchmarking.noise.building.TUNING_PER_BIN', 1)
    monkeypatch.setattr('mmpca.train', train_one_step)
    stand_ins.furnish(tmp_path)
    names = dict(masks=shapes(4, (100, 120)))
    for language, text in examples_in(page):
        print(f'Running, from {page.name}:\n{text}')
        if language == 'python':
            run_python(textwrap.dedent(text), names, stand_ins)
        else:
            for words in commands_in(text):
                run_command(words, stand_ins)


@pytest.mark.parametrize(
    'command',
    [
        'mmpca predict CONFIG CHECKPOINT photos/ --no-such-flag',
        'mmpca train pcaunet_r50_hors',
        'mmpca train pcaunet_r50_horse --no-such-flag',
        'python benchmarks/patch_ablation.py --no-such-flag',
        'make nothing',
    ],
)
def test_a_wrong_command_would_be_noticed(command, stand_ins):
    [words] = commands_in(command)
    with pytest.raises((SystemExit, AssertionError)):
        run_command(words, stand_ins)


@pytest.mark.parametrize('package', ['shape', 'noise', 'baselines'])
def test_the_examples_in_docstrings_give_what_they_show(package):
    paths = sorted((REPOSITORY / 'mmpca' / package).glob('[!_]*.py'))
    modules = [importlib.import_module(f'mmpca.{package}.{path.stem}') for path in paths]
    failed, attempted = map(sum, zip(*map(doctest.testmod, modules), strict=True))
    assert failed == 0 < attempted


def anchors_in(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r'^#+ (.*)', page.read_text(encoding='utf-8'), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', heading.lower()).replace(' ', '-') for heading in headings}


def test_links_lead_to_files_and_headings():
    broken = []
    for page in {*PAGES, *REPOSITORY.glob('*.md'), REPOSITORY / 'configs/README.md'}:
        for link in re.findall(r'\]\((?!http)([^)]+)\)', page.read_text(encoding='utf-8')):
            name, _, anchor = link.partition('#')
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append((page.name, link))
    assert broken == []
