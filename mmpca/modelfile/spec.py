"""What a trained model is: all that inference needs, and nothing of the machine it came from.

Reading a description imports neither PyTorch nor OpenMMLab.
"""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np

from .. import __version__
from ..datasets.image_coding import ImageCoding
from ..datasets.images import MAX_CHANNELS
from ..utils.config_parts import (
    CONVERTED_KEYS,
    InputKind,
    Part,
    dataset_of,
    hooks_of,
    inference_steps,
    input_kind,
    type_name,
)
from ..utils.errors import InputError
from ..utils.model_format import KEY, description_text, read_description
from ..utils.palette import rgb_of
from . import agreement, safety

if TYPE_CHECKING:
    from mmengine.config import Config
    from torch import nn

# What a data set's masks mean. A config may give these to its training data alone.
MEANING_KEYS = ('mask_values', 'mask_frame', 'check_aspect', 'ignore_index', 'reduce_zero_label')
# Where the files of upstream's data sets lie inside their folder, and how our converters use them.
LAYOUT_KEYS = (
    'type', 'split', 'data_prefix', 'img_suffix', 'seg_map_suffix', 'noises', 'aligned',
    'test_mode', 'pipeline',
)  # fmt: skip
# These steps read a file or need the truth.
FILE_STEPS = ('LoadImageFromFile', 'LoadPhoto', 'LoadAnnotations', 'LoadMask', 'BoxShape')

Byte = Annotated[int, msgspec.Meta(ge=0, le=255)]
Colour = Annotated[list[Byte], msgspec.Meta(min_length=3, max_length=3)]
Side = Annotated[int, msgspec.Meta(ge=1, le=16384)]


class Precision(TypedDict, total=False):
    precision: Literal['auto', 'float32', 'bfloat16', 'float16']
    channels_last: bool


@dataclass(frozen=True)
class ModelSpec:
    """The description in a model file or a checkpoint. An ONNX file's has no `model`.

    Attributes:
        scope: The library that builds it.
        model: The config of its architecture.
        dataset: The options of its test data set, with the `pipeline`.
        metric_long_side: The option `long_side` of its metric.
        classes, palette: As the training data named them, so an MMDet model has no background.
        coding, mask_coding: How the stored values of images and masks were read.
        shape_digests: Of a denoiser's training shapes.
        image_fingerprints, validation_fingerprints: Of the images that training has seen.
        recipe: The planner's choices. Nothing here checks or uses them.
        settings: What a config must agree with.
    """

    scope: Literal['mmseg', 'mmdet'] = 'mmseg'
    model: Part = field(default_factory=dict)
    dataset: Part = field(default_factory=dict)
    tta_pipeline: list[Part] | None = None
    metric_long_side: Side | None = None
    precision: Precision = field(default_factory=lambda: Precision())
    classes: list[str] = field(default_factory=list)
    palette: list[Colour] = field(default_factory=list)
    coding: ImageCoding = field(default_factory=ImageCoding)
    mask_coding: dict[str, Any] = field(default_factory=dict)
    shape_digests: list[str] = field(default_factory=list)
    image_fingerprints: list[str] = field(default_factory=list)
    validation_fingerprints: list[str] = field(default_factory=list)
    recipe: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_config(
        cls, config: 'Config', dataset_meta: Mapping[str, Any], model: 'nn.Module | None' = None
    ) -> 'ModelSpec':
        """`dataset_meta` is the training data's `metainfo`, and `model` was built from `config`."""
        steps, metric = inference_steps(config), config.get('test_evaluator')
        dataset = _data_options(dataset_of(config, 'test'), dataset_of(config, 'train'))
        hooks = [
            *hooks_of(config, 'PrecisionHook'),
            (config.get('default_hooks') or {}).get('precision'),  # `to_config` gives it no type
        ]
        hook = next((each for each in hooks if each is not None), {'precision': 'float32'})
        palette = dataset_meta.get('palette')
        meta = {key: list(dataset_meta.get(key) or ()) for key in _LISTS}
        return cls(
            scope=config.get('default_scope') or 'mmseg',
            model=_for_inference(config.model),
            dataset=_for_inference({**dataset, 'pipeline': steps}),
            tta_pipeline=_for_inference(config.get('tta_pipeline')),
            metric_long_side=metric.get('long_side') if isinstance(metric, dict) else None,
            precision={key: hook[key] for key in Precision.__annotations__ if key in hook},  # type: ignore[arg-type]
            classes=[str(name) for name in dataset_meta.get('classes') or ()],
            # MMDet also takes the name of a palette.
            palette=[] if isinstance(palette, str | None) else list(map(rgb_of, palette)),
            coding=ImageCoding(**dataset_meta.get('photo_coding', {})),
            mask_coding=dict(dataset_meta.get('mask_coding') or {}),
            recipe=_for_inference(config.get('plan_recipe', {})),
            settings={} if model is None else agreement.settings_of(model, steps),
            **meta,
        )

    @classmethod
    def from_json(cls, text: str, source: object) -> 'ModelSpec':
        """`source` names the file in messages."""
        stored = read_description(text, source)
        config, meta = stored['config'], stored['dataset_meta']
        fields = {name: config[key] for key, name in _CONFIG_FIELDS.items() if key in config}
        fields |= {'recipe': stored.get('recipe', {}), 'settings': stored['facts']}
        return cls.checked(meta, source, **fields)

    @classmethod
    def checked(cls, dataset_meta: Mapping[str, Any], source: object, **fields: Any) -> 'ModelSpec':
        """From a file's values, which may be of any type and size."""
        fields |= {key: dataset_meta[key] for key in _META_FIELDS if key in dataset_meta}
        with damaged_if_wrong(source):
            fields['coding'] = vars(ImageCoding(**dataset_meta.get('photo_coding', {})))
            spec = msgspec.convert(fields, cls)
            _check_coding(spec.coding)
            msgspec.convert(spec.dataset.get('pipeline', []), list[Part])
            for step in spec.image_steps:
                if type_name(step) == 'ResizeLongSide':
                    msgspec.convert(step['size'], Side)
        return spec

    @classmethod
    def in_checkpoint(cls, content: Mapping[str, Any], source: object) -> 'ModelSpec | None':
        """None for a checkpoint that has no description, such as one of release 0.1."""
        text = (content.get('meta') or {}).get(KEY)
        return None if text is None else cls.from_json(text, source)

    def to_json(self) -> str:
        return description_text(
            mmpca_version=__version__,
            config=self._config_parts(),
            dataset_meta=self.dataset_meta,
            facts=self.settings,
            recipe=self.recipe,
        )

    def to_config(self) -> 'Config':
        """Its values, in the places where a config has them. Call `require_safe` first."""
        from mmengine.config import Config

        settings: dict[str, object] = dict(
            default_scope=self.scope,
            model=self.model,
            test_dataloader=dict(dataset=self.dataset),
            test_evaluator=dict(long_side=self.metric_long_side),
            default_hooks=dict(precision=self.precision),
        )
        if self.tta_pipeline:
            settings['tta_pipeline'] = self.tta_pipeline
        return Config(copy.deepcopy(settings))

    @property
    def dataset_meta(self) -> dict[str, Any]:
        """As MMEngine keeps it in a checkpoint."""
        meta = {key: value for key in _META_FIELDS if (value := getattr(self, key))}
        return meta | {'photo_coding': self.coding.as_dict()}

    @property
    def pipeline(self) -> list[Part]:
        return list(self.dataset.get('pipeline', ()))

    @property
    def input_kind(self) -> InputKind:
        return input_kind({'test_dataloader': {'dataset': self.dataset}})  # type: ignore[arg-type]

    @property
    def image_steps(self) -> list[Part]:
        """The steps of the test pipeline that change an image. The last step only packs it."""
        return [step for step in self.pipeline[:-1] if type_name(step) not in FILE_STEPS]

    @property
    def long_side(self) -> int | None:
        """The longer side that images are resized to, if that is all that is done to them."""
        names = list(map(type_name, self.image_steps))
        return self.image_steps[0]['size'] if names == ['ResizeLongSide'] else None

    def require_safe(self, source: object) -> None:
        """Stop unless it can be stored and read again, and building it runs and reads nothing."""
        safety.require_safe(self._config_parts(), self.scope, source)
        ModelSpec.from_json(self.to_json(), source)

    def require_agreement(
        self, model: 'nn.Module', config: 'Config | None', source: object
    ) -> None:
        """Stop if `model`, built from `config`, is not as it was in training."""
        steps = [] if config is None else inference_steps(config)
        agreement.require_same_settings(self.settings, agreement.settings_of(model, steps), source)

    def _config_parts(self) -> dict[str, Any]:
        return {key: getattr(self, name) for key, name in _CONFIG_FIELDS.items()}


# The keys under which files store the fields.
_CONFIG_FIELDS = dict(
    default_scope='scope',
    model='model',
    dataset='dataset',
    tta_pipeline='tta_pipeline',
    long_side='metric_long_side',
    precision='precision',
)
_LISTS = ('shape_digests', 'image_fingerprints', 'validation_fingerprints')
_META_FIELDS = ('classes', 'palette', 'mask_coding', *_LISTS)


@contextmanager
def damaged_if_wrong(source: object) -> Iterator[None]:
    """Around code that uses a description. A wrong value can make a library raise anything."""
    try:
        yield
    except ImportError:
        raise
    except Exception as error:
        if isinstance(error, InputError) and str(source) in str(error):
            raise
        cause = ' '.join(str(error).split())[:200].rstrip('.')
        raise InputError(
            f'The description in {source} is wrong ({cause}): use the file as it was written.'
        ) from error


def _check_coding(coding: ImageCoding) -> None:
    ranges = np.array([coding.low, coding.high], float)
    has_ranges = ranges.shape[1] == (0 if coding.depth in (None, '8-bit') else coding.bands)
    if not (1 <= coding.bands <= MAX_CHANNELS and has_ranges and np.isfinite(ranges).all()):
        raise ValueError('photo_coding does not give one range for each of 1 to 16 channels')
    sizes_fit = np.shape(coding.sizes) in ((0,), (3, 2)) and np.all(np.greater(coding.sizes, 0))
    if not (sizes_fit and len(coding.levels) in (0, 2) and 0 < (coding.pixel_size or 1) < np.inf):
        raise ValueError("photo_coding does not give the training images' sizes and levels")


def _data_options(test: Part, train: Part) -> Part:
    """Those that hold for the data set wherever its folder is."""
    from ..datasets.reading import OPTIONS

    same_kind = train if train.get('type') == test.get('type') else {}
    kept = {key: same_kind[key] for key in MEANING_KEYS if key in same_kind}
    kept |= {key: test[key] for key in (*LAYOUT_KEYS, *OPTIONS) if key in test}
    kept.pop('train_only', None)  # it names the user's files
    for key in set(CONVERTED_KEYS) & set(test):
        kept[key] = _data_options(test[key], train.get(key) or {})
    if kept.get('type') == 'SyntheticShapeDataset':  # its folder is an ordinary one by now
        kept['type'] = 'MaskFolderDataset'
    return {key: value for key, value in kept.items() if not safety.is_unsafe_place(key, value)}


def _for_inference(value: Any) -> Any:
    """Part of a config as plain data, without what only training reads."""
    if isinstance(value, Mapping):
        kept = {key: _for_inference(value[key]) for key in value if key not in safety.TRAINING_KEYS}
        if 'train_cfg' in value:  # MMDet's detectors must be given one
            kept['train_cfg'] = None
        if type_name(kept) == 'TIMMBackbone':  # MMSeg's, which downloads when it is built
            kept.pop('checkpoint_path', None)
            kept.update(pretrained=False, model_name=kept['model_name'].partition('.')[0])
        return kept
    if isinstance(value, list | tuple | range):
        return (tuple if isinstance(value, tuple) else list)(map(_for_inference, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PathLike):
        return PurePath(value).as_posix()
    # A pure-Python config holds the classes themselves.
    return value.__name__ if isinstance(value, type) else value
