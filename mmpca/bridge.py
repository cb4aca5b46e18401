"""MMEngine's `Runner` becomes ours for a config that uses mmpca, unless `runner_type = 'Runner'`.

MMSeg's and MMDet's scripts build `Runner` by name, so a config that only swaps in our head would
otherwise run with no safeguard.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from mmengine.registry import HOOKS, MODELS, Registry
from mmengine.runner import Runner
from torch import nn


def install() -> None:
    Runner.__new__ = staticmethod(_new_runner)  # type: ignore[assignment,method-assign]


def _new_runner(cls: type[Runner], model: object = None, *_: object, **options: Any) -> Runner:
    if _wants_our_runner(model, options):
        from .training.runner import GuardedRunner

        if cls is Runner:
            cls = GuardedRunner
        elif not issubclass(cls, GuardedRunner):  # another project's subclass
            cls = type(cls.__name__, (cls, GuardedRunner), {})
    return object.__new__(cls)


def _wants_our_runner(model: object, options: Mapping[str, Any]) -> bool:
    config, scope = options.get('cfg') or {}, options.get('default_scope')
    if config.get('runner_type') in ('Runner', 'mmengine.Runner', Runner):
        return False
    imports = (config.get('custom_imports') or {}).get('imports') or []
    if any(map(_is_ours, [imports] if isinstance(imports, str) else imports)):
        return True
    hooks = options.get('default_hooks'), options.get('custom_hooks')
    for root, part in ((MODELS, model), (HOOKS, hooks)):
        with root.switch_scope_and_registry(scope) as registry:
            bases = [base for kind in _classes_in(part, registry) for base in kind.__mro__]
        if any(_is_ours(base.__module__) for base in bases):
            return True
    return False


def _classes_in(part: object, registry: Registry) -> Iterator[type]:
    """Those that a config names, or those of a model or hook that is already built."""
    if isinstance(part, nn.Module):
        yield from map(type, part.modules())
    elif isinstance(part, list | tuple):
        for each in part:
            yield from _classes_in(each, registry)
    elif isinstance(part, Mapping):
        named = part.get('type')
        if isinstance(kind := registry.get(named) if isinstance(named, str) else named, type):
            yield kind
        yield from _classes_in(list(part.values()), registry)
    else:
        yield type(part)


def _is_ours(module: str) -> bool:
    return module.partition('.')[0] == __package__
