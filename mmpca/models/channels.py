from .backbones import weights_for_channels as weights_for_bands  # noqa: F401  # SHIM
