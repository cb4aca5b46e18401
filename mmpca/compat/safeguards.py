"""Every `Runner` that uses mmpca gets its safeguard hooks. Any other is left as it is."""

from typing import Any

from mmengine.runner import Runner

PACKAGE = __name__.partition('.')[0]
HOOKS = (
    'RunGuardHook',
    'DivergenceHook',
    'BatchSizesHook',
    'CheckpointFileHook',
    'ResumeHook',
    'MaskSurvivalHook',
    'ModelFileHook',
    'ReportHook',
)

_stock_register_hooks = Runner.register_hooks
_stock_dump_config = Runner.dump_config


def _classes(objects: Any) -> set[type]:
    return {base for kind in set(map(type, objects)) for base in kind.__mro__}


def _uses_mmpca(runner: Runner) -> bool:
    imports = (runner.cfg.get('custom_imports') or {}).get('imports') or []
    modules = [imports] if isinstance(imports, str) else list(imports)
    modules += [kind.__module__ for kind in _classes([*runner.model.modules(), *runner.hooks])]
    return any(module.partition('.')[0] == PACKAGE for module in modules)


def register_hooks(self: Runner, *args: Any, **kwargs: Any) -> None:
    _stock_register_hooks(self, *args, **kwargs)
    if not _uses_mmpca(self):
        return
    present = {kind.__name__ for kind in _classes(self.hooks)}
    is_detector = getattr(self.default_scope, 'scope_name', None) == 'mmdet'
    for name in HOOKS:
        if name not in present:
            scope = 'mmdet' if is_detector and name == 'RunGuardHook' else 'mmseg'
            self.register_hook(dict(type=f'{scope}.{name}'))
    # A stage of our own, since `before_run` comes after the loops and their workers have started.
    self.call_hook('after_register')


def dump_config(self: Runner) -> None:
    """`RunGuardHook` saves the config instead, once it is certain that training starts."""
    if not _uses_mmpca(self):
        _stock_dump_config(self)


Runner.register_hooks = register_hooks  # type: ignore[method-assign]
Runner.dump_config = dump_config  # type: ignore[method-assign]
