# SHIM
from ..utils.config_parts import CONVERTED_KEYS as WRAPPED_KEYS  # noqa: F401
from ..utils.config_parts import readers_of
from .spec import MEANING_KEYS, ModelSpec  # noqa: F401


def describe(config, model, dataset_meta):
    spec = ModelSpec.from_config(config, dataset_meta, model)
    return dict(spec=spec, config=spec._config_parts())


def inference_weights(model):
    weights = model.state_dict()
    return {name: weights[name] for name in weights if 'auxiliary_head' not in name.split('.')}


def reader_of(config):
    return (readers_of(config, 'test') or [{}])[0]
