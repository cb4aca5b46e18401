# SHIM
from .checkpoint import Checkpoint, CheckpointSource, read_checkpoint  # noqa: F401


def described_config(checkpoint):
    return checkpoint.config()


def adopt_class_counts(model, checkpoint):
    checkpoint.adapt(model)
