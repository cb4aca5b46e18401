"""Moved to `engine.outputs`."""

from ..engine.outputs.prediction_files import PredictionFiles

__all__ = ['PredictionFiles']
