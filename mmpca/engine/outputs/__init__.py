"""The files that `mmpca predict` writes. Nothing here needs PyTorch or OpenMMLab."""
