"""Run one of MMSeg's analysis tools: `python tools/analyze.py get_flops CONFIG`.

Some of them import mmcv's compiled operators before they read a config, so mmpca must come first.
"""

import runpy
import sys
from importlib.resources import files

import mmpca  # noqa: F401

if __name__ == '__main__':
    folder = files('mmseg') / '.mim' / 'tools' / 'analysis_tools'
    names = sorted(each.name[:-3] for each in folder.iterdir() if each.name.endswith('.py'))
    if len(sys.argv) < 2 or sys.argv[1] not in names:
        sys.exit(f'Name a tool, and then give its arguments: {", ".join(names)}.')
    runpy.run_path(str(folder / f'{sys.argv.pop(1)}.py'), run_name='__main__')
