"""What MMEngine's `Runner` calls during a run. Importing this package registers the hooks."""

from . import (  # noqa: F401
    batch_sizes,
    best_weights,
    checkpoint_file,
    closed_form_hook,
    divergence,
    fit,
    guard,
    input_pictures,
    model_file,
    precision,
    report,
    resume,
    round_trip,
)
