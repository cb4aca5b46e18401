"""The order of imports, and what each entry point loads."""

import ast
import re
import sys

import pytest
from support import REPOSITORY, python

PACKAGE = REPOSITORY / 'mmpca'
# A part may import those after it.
ORDER = [
    'cli', 'api', 'planning', 'benchmarking', 'detection', 'denoising', 'baselines', 'training',
    'visualization', 'engine', 'evaluation', 'modelfile', 'models', 'datasets', 'objects', 'compat',
    'noise', 'shape', 'utils',
]  # fmt: skip
HEAVY = {'mmseg', 'mmdet', 'mmcv', 'mmengine', 'matplotlib'}
# Each fork starts with PyTorch loaded, and nothing of ours or of OpenMMLab.
IN_FRESH_PROCESSES = """
import contextlib, io, os, sys
for statement in sys.argv[1:]:
    if os.fork() == 0:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
            exec(statement)
        print(*sys.modules, flush=True)
        os._exit(0)
    assert os.wait()[1] == 0
"""

needs_fork = pytest.mark.skipif(sys.platform == 'win32', reason='needs fork')


def loaded_by(statements, preloaded=''):
    lines = python('-c', preloaded + IN_FRESH_PROCESSES, *statements).splitlines()
    return [set(line.split()) for line in lines]


def parts():
    return sorted(path.parent.name for path in PACKAGE.glob('*/__init__.py'))


def modules_of(part):
    paths = (path.relative_to(REPOSITORY) for path in (PACKAGE / part).rglob('*.py'))
    return ['.'.join(path.with_suffix('').parts).removesuffix('.__init__') for path in paths]


def test_no_import_points_up_not_even_inside_a_function():
    assert set(parts()) <= set(ORDER)
    upward = []
    for path in PACKAGE.glob('*/**/*.py'):
        above = ORDER[: ORDER.index(path.relative_to(PACKAGE).parts[0])]
        for node in ast.walk(ast.parse(path.read_text('utf-8'))):
            level = getattr(node, 'level', 0)
            if level and path.parents[level - 1] == PACKAGE:
                names = [node.module] if node.module else [alias.name for alias in node.names]
                upward += [(path, name) for name in names if name.partition('.')[0] in above]
    assert upward == []


def test_no_import_points_up_from_a_string():
    """Neither by a module's name, nor by that of a registered class."""
    trees = {path: ast.parse(path.read_text('utf-8')) for path in PACKAGE.glob('*/**/*.py')}
    rank = {path: ORDER.index(path.relative_to(PACKAGE).parts[0]) for path in trees}
    homes = {
        node.name: rank[path]
        for path, tree in trees.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and 'register_module' in ast.unparse(node)
    }
    assert homes['PCADecodeHead'] == ORDER.index('models')
    upward = []
    for path, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                module = re.match(r'(?:mmpca\.|\.\.+)(\w+)\.\w', node.value)
                if module and module[1] in ORDER[: rank[path]]:
                    upward.append((path.name, node.value))
            elif isinstance(node, ast.keyword) and node.arg == 'type':
                name = str(getattr(node.value, 'value', '')).rpartition('.')[2]
                if homes.get(name, len(ORDER)) < rank[path]:
                    upward.append((path.name, name))
    assert upward == []


@needs_fork
def test_each_part_imports_by_itself_and_loads_nothing_above_it():
    # The libraries load first, so their patches apply as they do under MMSeg's own scripts.
    preloaded = 'import mmengine.runner, mmseg.structures, torchvision'
    statements = [f'import {", ".join(modules_of(part))}' for part in parts()]
    for part, modules in zip(parts(), loaded_by(statements, preloaded), strict=True):
        above = {f'mmpca.{name}' for name in ORDER[: ORDER.index(part)]}
        assert above & modules <= {'mmpca.compat'}, part  # the package itself imports that one


@needs_fork
def test_the_mathematics_loads_neither_openmmlab_nor_matplotlib():
    [modules] = loaded_by(['from mmpca.shape import *; import mmpca.noise'])
    assert 'mmpca.shape.basis' in modules and not modules & HEAVY


@needs_fork
def test_help_loads_no_pytorch():
    from mmpca.cli import COMMANDS

    calls = [['--help'], *([name, '--help'] for name in COMMANDS)]
    statements = [f'import mmpca.cli; mmpca.cli.main({call})' for call in calls]
    loaded = loaded_by(statements, 'import mmengine.config')
    assert [call for call, modules in zip(calls, loaded, strict=True) if 'torch' in modules] == []
