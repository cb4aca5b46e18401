import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import mmseg
import numpy as np
import pytest
from mmengine.config import Config
from support import make_runner

from mmpca.compat import mmseg_faults

TOOLS = Path(mmseg.__file__).parent / '.mim' / 'tools' / 'analysis_tools'


@pytest.fixture
def run_tool(monkeypatch):
    def run(name, *arguments):
        path = TOOLS / f'{name}.py'
        monkeypatch.setattr(sys, 'argv', [str(path), *arguments])
        main = runpy.run_path(str(path))['main']
        with monkeypatch.context() as patch:  # as when the script is the program
            patch.setitem(sys.modules, '__main__', type('Script', (), {})())
            sys.modules['__main__'].__dict__ = main.__globals__
            mmseg_faults._for_confusion_matrix(mmseg.registry)
        main()

    return run


def test_the_confusion_matrix_is_the_one_that_we_find(trained, shape_folder, run_tool, monkeypatch):
    names = sorted(path.stem for path in (shape_folder / 'images').iterdir())
    Path('data').mkdir()
    for kind in ('images', 'masks'):
        Path('data', kind).symlink_to(shape_folder / kind)
    Path('data/train.txt').write_text('\n'.join(names[3:]))
    Path('data/test.txt').write_text('\n'.join(names[2::-1]))
    config = Config.fromfile(trained.config)
    config.update(work_dir='run', load_from=trained.checkpoint)
    config.test_dataloader.dataset.data_root, config.test_evaluator.output_dir = 'data', 'out'
    config.dump('config.py')
    runner = make_runner(config)
    runner.test()
    monkeypatch.setattr(plt, 'savefig', lambda *args, **kwargs: None)
    run_tool('confusion_matrix', 'config.py', 'out', 'matrix')
    counts = runner.result.test.findings.classes.confusion
    drawn = plt.gcf().axes[0].images[0].get_array()
    plt.close()
    np.testing.assert_allclose(drawn, 100 * counts / counts.sum(1, keepdims=True), rtol=1e-4)


@pytest.mark.filterwarnings('ignore:Failed to add')
def test_the_data_can_be_browsed(trained, run_tool):
    few = '--cfg-options', 'train_dataloader.dataset.indices=2'
    run_tool('browse_dataset', trained.config, '--not-show', '--output-dir', 'shown', *few)
    assert len(list(Path('shown').iterdir())) == 2
