"""Single objects: separating, outlining, measuring and matching them. It needs no PyTorch."""
