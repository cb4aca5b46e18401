"""Importing this package registers the hooks."""

from mmengine.hooks import Hook
from mmseg.registry import HOOKS

from . import (  # noqa: F401
    basis_fit,
    best_weights,
    closed_form,
    divergence,
    guard,
    keep_classes,
    model_file,
    objects,
    pictures,
    precision,
    report,
    resume,
    round_trip,
)

# Configs may name these. Their work is the Runner's own.
HOOKS.register_module(['BatchSizesHook', 'CheckpointFileHook'], module=Hook)
