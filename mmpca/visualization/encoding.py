"""Moved to `engine.outputs`."""

from ..engine.outputs.encoding import png_bytes

__all__ = ['png_bytes']
