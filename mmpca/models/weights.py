# SHIM
from ..utils.weights import diverged_weights, require_weights  # noqa: F401


def dataset_meta_in(content):
    meta = content.get('meta') or {}
    found = meta.get('dataset_meta') or {k: meta[k] for k in ('CLASSES', 'PALETTE') if k in meta}
    return {key.lower(): value for key, value in found.items()}
