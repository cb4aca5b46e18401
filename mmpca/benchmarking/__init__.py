"""Measuring models: their speed and memory, and how well they denoise."""
