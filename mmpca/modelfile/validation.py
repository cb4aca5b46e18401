# SHIM
from .safety import require_safe


def require_harmless(config, source):
    require_safe(config, config['default_scope'], source)
