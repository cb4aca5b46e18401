"""Joining OpenMMLab: which modules hold the classes that configs name, and the Runner's bridge.

A registry imports its modules at its first look-up, so an MMSeg config never loads those of MMDet.
"""

import importlib
import sys
from types import ModuleType

import wrapt

MODULES = {
    'mmseg.registry': {
        'DATASETS': [
            *(f'datasets.{n}' for n in ('horse', 'public', 'synthetic')),
            'datasets.object_folder',
            'denoising.dataset',
            'detection.crop_dataset',
        ],
        'DATA_SAMPLERS': ['denoising.dataset'],
        'HOOKS': ['training.hooks'],
        'METRICS': ['evaluation', 'evaluation.object_metric'],
        'MODELS': ['models'],
        'OPTIM_WRAPPER_CONSTRUCTORS': ['training.optim'],
        'PARAM_SCHEDULERS': ['training.optim'],
        'RUNNERS': ['training.runner'],
        'TRANSFORMS': [
            'datasets.transforms',
            'datasets.crops',
            'datasets.object_folder',
            'denoising.mask_band',
            'denoising.transforms',
            'detection.crop_dataset',
        ],
    },
    'mmdet.registry': {
        'DATASETS': ['detection.instances'],
        'HOOKS': ['training.hooks'],
        'METRICS': ['detection.metric'],
        'MODELS': ['detection.mask_head', 'detection.two_step'],
        'TRANSFORMS': ['detection.box_shape'],
    },
}
# Few configs name these, so each is imported only when one does.
SHAPE_MODELS = {
    'ASM': 'baselines.asm',
    'CDBM': 'baselines.cdbm',
    'DBM': 'baselines.dbm',
    'DISSM': 'baselines.dissm',
    'EBM': 'baselines.ebm',
}


class _WithLateModels(dict):
    """A registry's classes by their names."""

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and not super().__contains__(name):
            if name in SHAPE_MODELS:
                importlib.import_module(f'{__package__}.{SHAPE_MODELS[name]}')
            elif models := sys.modules.get('mmseg.models'):
                getattr(models, name, None)  # it may be one of compat/late_imports.py
        return super().__contains__(name)


def _add_locations(library: ModuleType) -> None:
    for name, modules in MODULES[library.__name__].items():
        registry = getattr(library, name)
        registry._locations = [*registry._locations, *(f'{__package__}.{m}' for m in modules)]
        registry._imported = False
    if library.__name__ == 'mmseg.registry':
        library.MODELS._module_dict = _WithLateModels(library.MODELS._module_dict)


def _install_bridge(library: ModuleType) -> None:
    from . import bridge

    bridge.install()


wrapt.register_post_import_hook(_install_bridge, 'mmengine.runner')
for _library in MODULES:
    wrapt.register_post_import_hook(_add_locations, _library)
