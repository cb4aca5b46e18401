"""Loading MMEngine's checkpoints on today's PyTorch, without running code from them."""

import http.client
import pickle
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
from mmengine.runner import CheckpointLoader
from mmengine.runner import checkpoint as upstream_checkpoints
from safetensors import SafetensorError

from ..utils.errors import InputError
from ..utils.model_format import read_safetensors
from . import hub, older_torch
from .allowed_globals import allowed_globals
from .plain_data import restore_histories

HAS_SAFE_GLOBALS = torch.__version__ >= '2.6'

Location = str | torch.device | None


def load_from_local(filename: str, map_location: Location) -> Any:
    # MMEngine logs this function's name, less its first ten letters.
    path = Path(hub.local_path(filename)).expanduser()
    if not path.is_file():
        raise InputError(f'The checkpoint {filename} does not exist: check its path.')
    try:
        if path.suffix == '.safetensors':
            return read_safetensors(path)
        if HAS_SAFE_GLOBALS:
            return torch.load(path, map_location=map_location, weights_only=True)
        return older_torch.restricted_load(path, map_location, allowed_globals())
    except pickle.UnpicklingError as error:
        # PyTorch's own message advises turning the protection off.
        refused = ''.join(f' ({name})' for name in re.findall(r'GLOBAL (\S+)', str(error))[:1])
        raise InputError(
            f'{filename} is no checkpoint, or holds Python objects that could run code{refused}: '
            'use a file of weights and plain data.'
        ) from None
    except (EOFError, LookupError, OSError, RuntimeError, SafetensorError, struct.error) as error:
        raise InputError(
            f'Cannot read {filename} ({type(error).__name__}): it is cut short, damaged or no '
            'checkpoint. Copy it again, or use an earlier one.'
        ) from error


def load_url(url: str, model_dir: str | None, map_location: Location, progress: bool) -> Any:
    """As `torch.hub` does it, and with the same cache, but its default is still unrestricted."""
    folder = Path(model_dir or Path(torch.hub.get_dir(), 'checkpoints'))
    path = folder / Path(urlparse(url).path).name
    if path.exists():
        return load_from_local(str(path), map_location)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        torch.hub.download_url_to_file(url, str(path), progress=progress)
    except (OSError, http.client.HTTPException) as error:
        raise InputError(f'Cannot download {url} ({error}): put that file at {path}.') from None
    try:
        return load_from_local(str(path), map_location)
    except InputError:
        path.unlink()  # PyTorch takes a dropped download for a whole one, and would cache it
        raise


def drop_config_text(checkpoint: dict[str, Any]) -> None:
    """Remove the text that `Runner.resume`, or an inferencer with no config, would execute."""
    meta, log = checkpoint.get('meta') or {}, checkpoint.get('message_hub') or {}
    meta.pop('config', None)
    for holder in (meta, log.get('runtime_info', {}), log.get('resumed_keys', {})):
        holder.pop('cfg', None)


_upstream_load = CheckpointLoader.load_checkpoint


def load_checkpoint(
    filename: str, map_location: Location = None, logger: object = None
) -> dict[str, Any]:
    # With no logger, MMEngine would print to a console that is meant to be quiet.
    checkpoint = _upstream_load(str(filename), map_location, logger or 'current')
    if not isinstance(checkpoint, dict):
        raise InputError(f'{filename} holds no named weights: give a checkpoint from training.')
    drop_config_text(checkpoint)
    restore_histories(checkpoint)
    return checkpoint


if HAS_SAFE_GLOBALS:
    torch.serialization.add_safe_globals([(v, name) for name, v in allowed_globals().items()])
CheckpointLoader.register_scheme(['', hub.SCHEME], load_from_local, force=True)
CheckpointLoader.load_checkpoint = staticmethod(load_checkpoint)  # type: ignore
# The http, torchvision and open-mmlab schemes all end here.
upstream_checkpoints.load_url = load_url  # type: ignore
