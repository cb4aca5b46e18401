from .masks.coding import IGNORE, MaskCoding

__all__ = ['IGNORE', 'MaskCoding']
