from .peer_heads import MAEDecodeHead  # noqa: F401  # SHIM
