"""Any of timm's architectures as a backbone."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModule
from mmengine.runner import CheckpointLoader
from mmseg.registry import MODELS
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils import fuse_conv_bn_eval

from ..datasets.input_channels import CHANNEL_MEAN, CHANNEL_STD
from ..utils.errors import InputError
from ..utils.precision import is_plain_conv
from ..utils.weights import checkpoint_weights

# In these timm classes each convolution feeds the batch norm that is paired with it here, alone.
CONV_THEN_NORM = {
    'BasicBlock': [('conv1', 'bn1'), ('conv2', 'bn2')],
    'Bottleneck': [('conv1', 'bn1'), ('conv2', 'bn2'), ('conv3', 'bn3')],
    'ConvBnAct': [('conv', 'bn1')],
    'ConvNormAct': [('conv', 'bn')],
    'DepthwiseSeparableConv': [('conv_dw', 'bn1'), ('conv_pw', 'bn2')],
    'EdgeResidual': [('conv_exp', 'bn1'), ('conv_pwl', 'bn2')],
    'EfficientNet': [('conv_stem', 'bn1')],
    'InvertedResidual': [('conv_pw', 'bn1'), ('conv_dw', 'bn2'), ('conv_pwl', 'bn3')],
    'MobileNetV3': [('conv_stem', 'bn1')],
    'ResNet': [('conv1', 'bn1')],
}
# Other families use the same class names for blocks that are wired differently.
FOLDED_MODULES = (
    'timm.layers.conv_bn_act',
    'timm.models._efficientnet_blocks',
    'timm.models.efficientnet',
    'timm.models.mobilenetv3',
    'timm.models.resnet',
)


@MODELS.register_module()
class TimmBackbone(BaseModule):
    """The feature maps of a timm model. Stages after the last of them are dropped.

    Building it downloads nothing and opens no file: `init_weights` loads the pretrained weights.

    Args:
        name: A plain architecture name, as in `timm.list_models()`.
        out_indices: Which feature maps to return, finest first.
        in_channels: Channels of the input. The pretrained first layer is adapted to them.
        norm_eval: Keep batch norm's pretrained statistics while training.
        frozen_stages: The layers up to this feature map do not learn. -1 freezes none.
        widen: False leaves out the 1×1 convolution that widens a MobileNet's last feature map.
        init_cfg: `dict(type='Pretrained', checkpoint=...)`, with `hf://timm/NAME.TAG` or a file
            of the whole timm model's weights. None leaves the weights random.
        **options: Numbers, truth values and lists of them for `timm.create_model`, such as
            `drop_path_rate=0.1`, or `dynamic_img_size=True` for a ViT.

    Example:
        >>> backbone = TimmBackbone('resnet18', out_indices=(1, 2))
        >>> backbone.channels, backbone.strides
        ([64, 128], [4, 8])
    """

    _is_init: bool
    # A factor and a shift for each channel, from the model's normalisation to the weights' own.
    renormalisation: torch.Tensor | None

    def __init__(
        self,
        name: str,
        out_indices: Sequence[int] = (0, 1, 2, 3),
        in_channels: int = 3,
        norm_eval: bool = False,
        init_cfg: dict[str, Any] | None = None,
        frozen_stages: int = -1,
        widen: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(init_cfg)
        _check_name(name)
        _check_options(options)
        self.name = name
        self.norm_eval, self.frozen_stages, self.widen = norm_eval, frozen_stages, widen
        self._options = dict(options, out_indices=tuple(out_indices), in_chans=in_channels)
        self.features = self._create()
        self.channels: list[int] = self.features.feature_info.channels()
        self.strides: list[int] = self.features.feature_info.reduction()
        self.register_buffer('renormalisation', None)
        for module in self._frozen_modules():
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad = False

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if self.renormalisation is not None:
            factor, shift = self.renormalisation
            images = images * factor + shift
        return tuple(self.features(images))

    def expect_normalisation(self, mean: torch.Tensor, std: torch.Tensor) -> None:
        """Give the pretrained weights their own normalisation, if the input has ImageNet's.

        Any other `mean` and `std` of the preprocessor, each (C, 1, 1), were chosen on purpose.
        """
        import timm

        if not isinstance(self.init_cfg, dict):
            return
        tagged = str(self.init_cfg.get('checkpoint')).removeprefix('hf://timm/')
        is_tagged = tagged in timm.list_pretrained(f'{self.name}.*')
        own = timm.models.get_pretrained_cfg(tagged if is_tagged else self.name)
        if own is None:
            return
        own_mean, own_std = (
            255 * torch.tensor(each).view(-1, 1, 1) for each in (own.mean, own.std)
        )
        if _is_imagenets(mean, std) and not _is_imagenets(own_mean, own_std):
            if len(own_mean) != len(mean):
                own_mean, own_std = own_mean.mean(), own_std.mean()
            self.renormalisation = torch.stack([std, mean - own_mean]) / own_std

    def _load_from_state_dict(
        self, state_dict: dict[str, torch.Tensor], prefix: str, *others: Any
    ) -> None:
        # Trained weights go with the input that they were trained on, whatever the config says.
        if any(name.startswith(f'{prefix}features.') for name in state_dict):
            stored = state_dict.get(f'{prefix}renormalisation')
            device = next(self.parameters()).device
            self.renormalisation = None if stored is None else stored.to(device, copy=True)
        super()._load_from_state_dict(state_dict, prefix, *others)

    def train(self, mode: bool = True) -> 'TimmBackbone':
        super().train(mode)
        for module in self.modules() if self.norm_eval else self._frozen_modules():
            if isinstance(module, _BatchNorm):
                module.training = False
        return self

    def _frozen_modules(self) -> list[nn.Module]:
        """timm registers a model's layers in the order in which they run."""
        if self.frozen_stages < 0:
            return []
        model = getattr(self.features, 'model', self.features)
        modules = list(model.named_modules())
        last = self.features.feature_info.info[: self.frozen_stages + 1][-1]['module']
        places = [n for n, (name, _) in enumerate(modules) if f'{name}.'.startswith(f'{last}.')]
        if not places:
            raise InputError(
                f'timm does not say where the stages of {self.name} end: remove frozen_stages.'
            )
        return [module for _, module in modules[: places[-1] + 1]]

    def init_weights(self) -> None:
        # The base class would call timm's own `init_weights`, and load keys that timm renames.
        if self.init_cfg and not self._is_init:
            if not isinstance(self.init_cfg, dict) or self.init_cfg.get('type') != 'Pretrained':
                raise InputError(
                    "TimmBackbone takes init_cfg=dict(type='Pretrained', checkpoint=...), or None."
                )
            self._load(self.init_cfg['checkpoint'])
        self._is_init = True

    def _load(self, source: str) -> None:
        weights = checkpoint_weights(CheckpointLoader.load_checkpoint(source, 'cpu'))
        misfit = InputError(
            f'{source} does not hold the weights of {self.name}: correct its name or init_cfg.'
        )
        # timm only logs what a checkpoint lacks. Built from one seed, such a layer is its twin's.
        with torch.random.fork_rng(devices=[]):
            blank = self._create()
        try:
            loaded = self._create(pretrained=True, pretrained_cfg_overlay={'state_dict': weights})
        except RuntimeError as error:
            raise misfit from error
        twins = zip(loaded.parameters(), blank.parameters(), strict=True)
        if any(ours.ndim > 1 and ours.any() and torch.equal(ours, twin) for ours, twin in twins):
            raise misfit
        self.features.load_state_dict(loaded.state_dict())

    def fold(self) -> None:
        """Fold batch norm into the convolutions, for inference."""
        fold_timm_blocks(self)

    def _create(self, **loading: Any) -> Any:
        import timm  # slow to import, and most configs never need it

        arguments: dict[str, Any] = dict(self._options, features_only=True, **loading)
        try:
            # Only this wrapper drops the unused stages of every family, and reorders Swin's axes.
            features = timm.create_model(self.name, feature_cls='getter', **arguments)
        except (AssertionError, IndexError, TypeError) as error:
            if loading:
                raise
            raise InputError(
                f'timm cannot build {self.name} with {self._options} ({error}): correct the '
                "backbone's out_indices or options."
            ) from error
        if not self.widen:
            _remove_widening(features)
        if hasattr(features.model, 'forward_intermediates'):
            return features
        return timm.create_model(self.name, **arguments)


def _remove_widening(features: Any) -> None:
    from timm.models._efficientnet_blocks import ConvBnAct

    stages: Any = getattr(features.model, 'blocks', [nn.Identity()])
    is_last = max(features.out_indices) == len(features.feature_info.info) - 1
    if not (is_last and [type(each) for each in stages[-1].children()] == [ConvBnAct]):
        raise InputError('widen=False is for the last feature map of a MobileNet: remove it.')
    features.feature_info.info[-1]['num_chs'] = stages[-1][0].conv.in_channels
    stages[-1] = nn.Sequential()


def fold_timm_blocks(network: nn.Module) -> None:
    """Fold batch norm in place, in those of timm's blocks whose wiring is known."""
    from timm.layers import BatchNormAct2d

    for parent in list(network.eval().modules()):
        if type(parent).__module__ not in FOLDED_MODULES:
            continue
        for conv_name, norm_name in CONV_THEN_NORM.get(type(parent).__name__, []):
            conv, norm = parent._modules.get(conv_name), parent._modules.get(norm_name)
            if is_plain_conv(conv) and type(norm) in (nn.BatchNorm2d, BatchNormAct2d):
                parent.add_module(conv_name, fuse_conv_bn_eval(conv, norm))  # type: ignore[arg-type, type-var]
                parent.add_module(norm_name, getattr(norm, 'act', nn.Identity()))


def _is_imagenets(mean: torch.Tensor, std: torch.Tensor) -> bool:
    """Also if the channels share the average."""
    return np.allclose(
        [mean.float().mean(), std.float().mean()], [CHANNEL_MEAN, CHANNEL_STD], atol=0.5
    )


def _check_name(name: object) -> None:
    """timm would read `hf-hub:` and `local-dir:` names as places to load from."""
    import timm

    if not (isinstance(name, str) and re.fullmatch(r'\w+', name) and timm.is_model(name)):
        raise InputError(
            f'{name!r} is not a timm architecture: give a name from timm.list_models(), such as '
            "'resnet18', and put the weights' source in init_cfg."
        )


def _check_options(options: dict[str, Any]) -> None:
    """A model file's architecture is untrusted, so no option may name or fetch a file."""
    for key, value in options.items():
        values = value if isinstance(value, list | tuple) else [value]
        loads = re.search('pretrained|checkpoint|cache|path$|file|feature', key)
        if loads or not all(isinstance(each, int | float) for each in values):
            raise InputError(
                f'TimmBackbone does not take {key}={value!r}: its options are numbers and truth '
                'values that shape the network, and weights come from init_cfg.'
            )
