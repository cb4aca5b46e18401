"""Reading data. The registered classes load on first use, so that reading needs no MMSeg."""

__all__ = [
    'CamVid11Dataset', 'FlycatcherDataset', 'JitterColour', 'LoadMask', 'MaskFolderDataset',
    'RandomWindow', 'ResizeLongSide', 'SyntheticShapeDataset', 'VOCMaskDataset',
    'WeizmannHorseDataset',
]  # fmt: skip


def __getattr__(name: str) -> type:
    if name not in __all__:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    from . import horse, public, synthetic, transforms

    return next(vars(m)[name] for m in (horse, public, synthetic, transforms) if name in vars(m))
