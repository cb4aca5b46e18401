# SHIM
from ..utils.precision import autocast, best_dtype, dtype_of, full_precision, tune_model  # noqa: F401
