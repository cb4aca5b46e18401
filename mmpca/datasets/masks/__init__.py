"""Mask files and drawn shapes, and what their values mean."""
