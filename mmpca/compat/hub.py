"""`hf://owner/name`: the `model.safetensors` of a model on the Hugging Face hub."""

from ..utils.errors import InputError
from ..utils.model_format import MODEL_FILE

SCHEME = 'hf://'


def local_path(source: str) -> str:
    """The cached download if `source` names a model on the hub, and otherwise `source` itself."""
    if not source.startswith(SCHEME):
        return source
    import huggingface_hub  # slow to import, and most commands never need it

    name = source.removeprefix(SCHEME)
    try:
        return huggingface_hub.hf_hub_download(name, MODEL_FILE)
    except Exception as error:  # each of the hub's transports has errors of its own
        raise InputError(
            f'Cannot get {MODEL_FILE} of {name} from huggingface.co ({type(error).__name__}): '
            f'check the name and the network, or download it elsewhere and put its path '
            f'in place of {source}.'
        ) from error
