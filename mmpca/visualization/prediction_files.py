"""The files that `mmpca predict` writes for each photo."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.image_files import MARKER, protect_files
from ..engine.photo_stream import predict_files
from ..engine.predictor import Predictor
from ..progress import progress
from .pictures import cutout_picture, mask_picture, overlay_picture

# Each kind of output has a folder, and a format.
OUTPUTS = {'masks': '.png', 'overlays': '.jpg', 'cutouts': '.png'}
INSTANCES = 'instances'


def check_outputs(stems: dict[Path, str], out: Path) -> None:
    outputs = [path for stem in stems.values() for path in _output_paths(out, stem)]
    protect_files(stems, outputs, [out / kind for kind in (*OUTPUTS, INSTANCES)])


def write_predictions(predictor: Predictor, stems: dict[Path, str], out: Path) -> list[str]:
    """Write each photo's pictures under its stem. Returns the messages for those skipped."""
    for kind in OUTPUTS:
        (out / kind).mkdir(parents=True, exist_ok=True)
        (out / kind / MARKER).touch()

    def write(path: Path, photo: np.ndarray, inferred: Any) -> None:
        labels = predictor.labels(inferred, photo.shape)
        if hasattr(inferred, 'instances'):
            (out / INSTANCES).mkdir(exist_ok=True)
            (out / INSTANCES / MARKER).touch()
            (out / INSTANCES / f'{stems[path]}.json').write_text(json.dumps(inferred.instances))
        mask, overlay, cutout = _output_paths(out, stems[path])
        # Run-length coding is several times faster than zlib's search, and as small on these.
        mask_picture(labels, predictor.palette).save(mask, compress_type=zlib.Z_RLE)
        overlay_picture(photo, labels, predictor.palette).save(overlay, quality=90)
        cutout_picture(photo, labels).save(cutout, compress_type=zlib.Z_RLE)

    outcomes = predict_files(predictor, list(stems), write)
    return [str(error) for error in progress(outcomes, 'Predicting', len(stems)) if error]


def _output_paths(out: Path, stem: str) -> list[Path]:
    return [out / kind / f'{stem}{suffix}' for kind, suffix in OUTPUTS.items()]
