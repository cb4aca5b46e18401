"""How busy `mmpca predict` keeps its model, and how its memory grows with the folder."""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

from mmpca.config_files import read_config
from mmpca.datasets.images import list_images
from mmpca.engine.predictor import Predictor
from mmpca.visualization.prediction_files import write_predictions


class TimedPredictor(Predictor):
    busy = 0.0

    def infer(self, prepared: Any) -> Any:
        start = time.perf_counter()
        logits = super().infer(prepared)
        self.busy += time.perf_counter() - start
        return logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('checkpoint')
    parser.add_argument('photos', type=Path)
    options = parser.parse_args()
    predictor = TimedPredictor(read_config(options.config), options.checkpoint)
    photos = list_images(options.photos)
    for repeats in (1, 4):
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, str(number)) for number in range(repeats * len(photos))]
            for path, photo in zip(paths, photos * repeats, strict=True):
                path.symlink_to(photo.absolute())
            predictor.busy, start = 0.0, time.perf_counter()
            write_predictions(predictor, {path: path.name for path in paths}, Path(folder))
            taken = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts KiB
        print(
            f'{len(paths)} photos: {len(paths) / taken:.1f} a second, with the model busy for '
            f'{predictor.busy / taken:.0%} of the time; peak memory so far {peak:.0f} MiB'
        )


if __name__ == '__main__':
    main()
