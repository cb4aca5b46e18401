"""Opening a model file."""

from os import PathLike

from ..modelfile.sources import described_config, read_checkpoint
from .detector import predictor_for
from .onnx_predictor import OnnxPredictor
from .predictor import Predictor


def load(model: str | PathLike[str], device: str | None = None) -> Predictor:
    """Open a trained model. This runs no code from the file, and reads no other file.

    Args:
        model: The path of a `model.safetensors`, or `hf://owner/name` for one on the Hugging Face
            hub. A training checkpoint works too, and so does a file from `mmpca export`.
        device: Such as `cpu` or `cuda:0`. By default, a GPU if there is one.

    Returns:
        A `Predictor`, for a semantic or an instance model.

    Example:
        >>> model = mmpca.load('work_dirs/my_data/model.safetensors')
        >>> model.classes
        ['background', 'foreground']
        >>> model.predict('photo.jpg').labels.shape
        (480, 640)
    """
    if str(model).lower().endswith('.onnx'):
        return OnnxPredictor(str(model), device)
    checkpoint = read_checkpoint(str(model))
    return predictor_for(described_config(checkpoint), checkpoint, device)
