"""Classical ways to denoise a shape: morphology, and five shape models."""
