"""Shape denoising: noisy training data, and running a trained denoiser."""
