"""Fitting a model's config to images that do not have three channels."""

from mmengine.config import Config

from ..utils.config_parts import Part, type_name

# ImageNet's, averaged over its three channels.
CHANNEL_MEAN, CHANNEL_STD = 114.5, 57.6
# The prefix of pretrained weights whose first layer is to be adapted; see models/backbones.py.
CHANNELS_SCHEME = 'bands://'


def adapt_to_channels(config: Config, channels: int) -> None:
    """Set the preprocessor, the first layer and its pretrained weights, unless they are set."""
    model = config.model
    # A denoiser's input holds a mask, and its config counts that channel.
    if channels == 3 or type_name(model.get('decode_head')) == 'GatedPCAHead':
        return
    preprocessor = model.get('data_preprocessor') or {}
    if len(preprocessor.get('mean') or [0] * channels) != channels:
        preprocessor.update(mean=[CHANNEL_MEAN] * channels, std=[CHANNEL_STD] * channels)
    _adapt_backbone(model.get('backbone') or {}, channels, model)


def _adapt_backbone(backbone: Part, channels: int, owner: Part | None = None) -> None:
    if 'backbones' in backbone:
        for each in backbone['backbones'].values():
            _adapt_backbone(each, channels)
    elif 'backbone' in backbone:
        _adapt_backbone(backbone['backbone'], channels)
    elif backbone.get('in_channels') != channels:
        backbone['in_channels'] = channels
        if 'frozen_stages' in backbone:  # channels that share a frozen filter would look alike
            backbone['frozen_stages'] = -1
        if type_name(backbone).lower() == 'timmbackbone':  # timm adapts the weights itself
            return
        places = (
            (owner, 'pretrained'),
            (backbone, 'pretrained'),
            (backbone.get('init_cfg'), 'checkpoint'),
        )
        for holder, key in places:
            if isinstance(holder, dict) and isinstance(holder.get(key), str):
                holder[key] = f'{CHANNELS_SCHEME}{channels}/{holder[key]}'
