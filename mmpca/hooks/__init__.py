"""What MMEngine's `Runner` calls during a run. Importing this package registers the hooks."""

from . import fit, guard, input_pictures, precision  # noqa: F401
