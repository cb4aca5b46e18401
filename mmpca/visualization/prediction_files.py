"""The files that `mmpca predict` writes for each image."""

import io
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..engine.image_files import require_apart
from ..engine.photo_stream import predict_files
from ..engine.predictor import Predictor
from ..output_folder import OutputFolder
from ..progress import progress
from .pictures import cutout_picture, mask_picture, overlay_picture

# Each kind of output has a folder, and a format.
OUTPUTS = {'masks': '.png', 'overlays': '.jpg', 'cutouts': '.png', 'instances': '.json'}


class PredictionFiles:
    """Each image's outputs are named by its entry in `stems`. Making one checks `out`."""

    def __init__(self, stems: dict[Path, str], out: Path) -> None:
        self.stems = stems
        names = {kind: [stem + end for stem in stems.values()] for kind, end in OUTPUTS.items()}
        require_apart(stems, (out / kind / name for kind in names for name in names[kind]))
        self.folders = {kind: OutputFolder(out / kind, names[kind]) for kind in names}

    def write_all(self, predictor: Predictor) -> list[str]:
        """Returns the messages for the images that were skipped."""

        def write(path: Path, photo: np.ndarray, inferred: Any) -> None:
            result, photo = predictor.finish(inferred, photo.shape), predictor.coding.preview(photo)
            files = dict(
                masks=png_bytes(mask_picture(result.labels, predictor.palette)),
                overlays=_bytes(
                    overlay_picture(photo, result.labels, predictor.palette), 'JPEG', quality=90
                ),
                cutouts=png_bytes(cutout_picture(photo, result.labels)),
            )
            if result.instances is not None:
                files['instances'] = json.dumps(result.instances).encode()
            for kind, content in files.items():
                self.folders[kind].write(self.stems[path] + OUTPUTS[kind], content)

        outcomes = predict_files(predictor, list(self.stems), write)
        return [str(error) for error in progress(outcomes, 'Predicting', len(self.stems)) if error]


def png_bytes(picture: Image.Image) -> bytes:
    # Run-length coding is several times faster than zlib's search, and as small on these.
    return _bytes(picture, 'PNG', compress_type=zlib.Z_RLE)


def _bytes(picture: Image.Image, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()
