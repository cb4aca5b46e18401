from .predictor import load  # noqa: F401  # SHIM
