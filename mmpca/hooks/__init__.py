"""What MMEngine's `Runner` calls during a run. Importing this package registers the hooks."""

from . import (  # noqa: F401
    batch_sizes,
    checkpoint_file,
    divergence,
    fit,
    guard,
    input_pictures,
    model_file,
    precision,
    resume,
)
