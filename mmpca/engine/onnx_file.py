"""What an exported file holds besides its graph, and finding the bare network in that graph."""

import base64
import functools
import importlib.util
import json
import runpy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import safetensors.numpy

from ..modelfile.spec import ModelSpec, damaged_if_wrong
from ..shape.scores import Decoder
from ..shape.tiles import Tiling
from ..utils.errors import InputError
from ..utils.model_format import KEY

if TYPE_CHECKING:
    from onnx import ModelProto

# The network takes (N, h, w, C) from 0 to 255, and gives what its `Decoder` explains.
NETWORK_INPUT, NETWORK_OUTPUT = 'scaled', 'scores'
# The network of version 1 gave a logit for each pixel, and its file has no decoder.
FORMAT_VERSION, DECODER_KEY = 2, 'mmpca.decoder'
DECODER_ARRAYS = ('components', 'offset', 'weight', 'bias')
FLOAT = 1  # among ONNX's types
INSTALL_ADVICE = 'pip install onnx openvino, or onnxruntime in place of openvino.'
STORED_META = ('palette', 'photo_coding')


def describe(
    model: 'ModelProto', spec: ModelSpec, classes: list[str], tiling: Tiling, decoder: Decoder
) -> None:
    """Put in the metadata what `read_description` gives back."""
    meta = dict(
        format_version=FORMAT_VERSION,
        classes=classes,
        **{key: value for key, value in spec.dataset_meta.items() if key in STORED_META},
        long_side=spec.long_side,
        skipped_steps=[] if spec.long_side else [step['type'] for step in spec.image_steps],
        size_divisor=tiling.divisor,
        test_cfg=tiling.as_test_cfg() if tiling.tile else None,
        precision=spec.precision,
        extra_channels=decoder.extra,
    )
    arrays = {name: getattr(decoder, name) for name in DECODER_ARRAYS} | dict(decoder.constants)
    stored = {name: np.array(each, order='C') for name, each in arrays.items() if each is not None}
    text = base64.b64encode(safetensors.numpy.save(stored)).decode()
    model.metadata_props.add(key=KEY, value=json.dumps(meta))
    model.metadata_props.add(key=DECODER_KEY, value=text)


def read_onnx(path: Path) -> 'ModelProto':
    empty_model = _model_class()
    try:
        return empty_model.FromString(path.read_bytes())
    except Exception as error:  # protobuf has errors of its own
        reason = getattr(error, 'strerror', None) or 'it is damaged, or no ONNX model'
        raise InputError(f'Cannot read {path} ({reason}): export it again.') from error


def read_description(model: 'ModelProto', source: object) -> tuple[ModelSpec, Tiling, Decoder]:
    texts = {each.key: each.value for each in model.metadata_props}
    with damaged_if_wrong(source):
        meta: dict[str, Any] = json.loads(texts.get(KEY, '{}'))
        if meta.get('format_version') not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f'{source} is not from this release of `mmpca export`: export it again.'
            )
        if skipped := meta['skipped_steps']:
            raise InputError(
                f'{source} leaves out the steps {skipped}: use the model file instead.'
            )
        steps = (
            []
            if meta['long_side'] is None
            else [dict(type='ResizeLongSide', size=meta['long_side'])]
        )
        precision = meta.get('precision', {})
        spec = ModelSpec.checked(
            meta,
            source,
            dataset=dict(pipeline=[*steps, dict(type='PackSegInputs')]),
            precision=precision,
        )
        tiling = Tiling.of(meta['test_cfg'], dict(size_divisor=meta['size_divisor']))
        arrays = (
            safetensors.numpy.load(base64.b64decode(texts[DECODER_KEY]))
            if DECODER_KEY in texts
            else {}
        )
        components, offset, weight, bias = (arrays.pop(name, None) for name in DECODER_ARRAYS)
        decoder = Decoder(
            len(spec.classes) if len(spec.classes) > 2 else 1, components, offset, weight, bias
        )
        extra = msgspec.convert(meta.get('extra_channels', 0), int)
        channels = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
        if len(spec.classes) < 2 or channels != spec.coding.bands:
            raise ValueError('its classes or its photo_coding do not fit the graph')
        decoder.check()
        return spec, tiling, replace(decoder, extra=extra, constants=arrays)


def bare_network(model: 'ModelProto', channels: int) -> bytes:
    """The graph less its resizing and decoding, which `Predictor` does for every back end alike."""
    needed, nodes = {NETWORK_OUTPUT}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) - {NETWORK_INPUT}:
            nodes.append(node)
            needed.update(node.input)
    weights = [each for each in model.graph.initializer if each.name in needed]
    constants = [each.t for node in nodes for each in node.attribute]
    if any(each.external_data for each in (*weights, *constants)):
        raise ValueError('it names other files')
    if NETWORK_INPUT not in needed:
        raise ValueError('its graph has been changed')
    bare = type(model)(ir_version=model.ir_version, opset_import=model.opset_import)
    bare.functions.extend(model.functions)
    bare.graph.name = 'network'
    bare.graph.node.extend(reversed(nodes))
    bare.graph.initializer.extend(weights)
    sides = [dict(dim_value=1), dict(dim_param='h'), dict(dim_param='w'), dict(dim_value=channels)]
    images = dict(elem_type=FLOAT, shape=dict(dim=sides))
    bare.graph.input.add(name=NETWORK_INPUT, type=dict(tensor_type=images))
    bare.graph.output.add(name=NETWORK_OUTPUT, type=dict(tensor_type=dict(elem_type=FLOAT)))
    return bare.SerializeToString()


@functools.cache
def _model_class() -> type['ModelProto']:
    """From ONNX's generated module alone. The whole package takes as long to import as PyTorch."""
    package = importlib.util.find_spec('onnx')
    if package is None or package.origin is None:
        raise InputError(f'An ONNX file needs more packages: {INSTALL_ADVICE}')
    return runpy.run_path(str(Path(package.origin).with_name('onnx_ml_pb2.py')))['ModelProto']
