"""The denoising benchmark: a fixed set of noisy masks, and the scores of methods on it."""
