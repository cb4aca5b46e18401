"""Joining OpenMMLab: which modules hold the classes that configs name, and the Runner's bridge.

A registry imports its modules at its first look-up, so an MMSeg config never loads those of MMDet.
"""

from types import ModuleType

import wrapt

MODULES = {
    'mmseg.registry': {
        'DATASETS': [
            *(f'datasets.{n}' for n in ('horse', 'public', 'synthetic')),
            'denoising.dataset',
            'detection.crop_dataset',
        ],
        'DATA_SAMPLERS': ['denoising.dataset'],
        'HOOKS': ['training.hooks', 'training.closed_form_hook', 'training.report'],
        'METRICS': ['evaluation'],
        'MODELS': ['models', *(f'baselines.{n}' for n in ('asm', 'cdbm', 'dbm', 'dissm', 'ebm'))],
        'OPTIM_WRAPPER_CONSTRUCTORS': ['training.optim'],
        'PARAM_SCHEDULERS': ['training.optim'],
        'RUNNERS': ['training.runner'],
        'TRANSFORMS': [
            'datasets.transforms',
            'datasets.crops',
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


def _add_locations(library: ModuleType) -> None:
    for name, modules in MODULES[library.__name__].items():
        registry = getattr(library, name)
        registry._locations = [*registry._locations, *(f'{__package__}.{m}' for m in modules)]
        registry._imported = False


def _install_bridge(library: ModuleType) -> None:
    from . import bridge

    bridge.install()


wrapt.register_post_import_hook(_install_bridge, 'mmengine.runner')
for _library in MODULES:
    wrapt.register_post_import_hook(_add_locations, _library)
