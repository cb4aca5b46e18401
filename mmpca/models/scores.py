# SHIM
from ..shape import scores


class Scores(scores.Scores):
    def __init__(self, field, size):
        super().__init__(field.cpu().numpy(), size)

    def labels(self, size, by_area=True):
        return super().labels(size)
