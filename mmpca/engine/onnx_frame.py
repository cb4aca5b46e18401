"""The ONNX steps around the network: from the image's own pixels, and back to its size.

They are written in ONNX's text syntax, because PyTorch's exporter has no resizing by area and
rounds sizes in another way than `predict` does.
"""

from collections.abc import Iterable

import numpy as np
import onnx
import onnx.parser

from ..datasets.image_coding import ImageCoding
from ..shape.scores import Decoder
from .onnx_file import NETWORK_INPUT, NETWORK_OUTPUT


def add_frame(
    model: onnx.ModelProto,
    coding: ImageCoding,
    long_side: int | None,
    decoder: Decoder,
    with_logits: bool,
) -> None:
    """Give the exported network the input `images`, and the outputs `labels` and maybe `logits`."""
    kind = 'float' if coding.low else 'uint8'
    logits = (
        f', float[batch, {max(2, decoder.shapes)}, height, width] logits' if with_logits else ''
    )
    ends = onnx.parser.parse_graph(
        f'ends ({kind}[batch, height, width, {coding.bands}] images) => '
        f'(uint8[batch, height, width] labels{logits}) {{}}'
    )
    before, after = (
        onnx.parser.parse_graph(f'part () => () {{ {text} }}').node
        for text in (
            _before(coding, long_side),
            _decode(decoder) + _after(long_side, decoder.shapes, with_logits),
        )
    )
    graph = model.graph
    parts = dict(node=[*before, *graph.node, *after], input=ends.input, output=ends.output)
    for name, items in parts.items():
        graph.ClearField(name)
        getattr(graph, name).extend(items)
    graph.ClearField('value_info')
    for name, array in _decoder_weights(decoder).items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.ascontiguousarray(array), name))


def _before(coding: ImageCoding, long_side: int | None) -> str:
    text = 'f_size = Shape<start=1, end=3>(images) f_values = Cast<to=1>(images)'
    if coding.low:
        low, high = np.array(coding.low), np.array(coding.high)
        text += f"""
            f_low = {_floats(low)} f_high = {_floats(high)} f_nothing = {_floats([0])}
            f_gain = {_floats(255 / np.where(high > low, high - low, 1))}
            f_missing = IsNaN(f_values) f_raised = Max(f_values, f_low)
            f_clipped = Min(f_raised, f_high) f_shifted = Sub(f_clipped, f_low)
            f_spread = Mul(f_shifted, f_gain) f_channels = Where(f_missing, f_nothing, f_spread)"""
    else:
        text += ' f_channels = Identity(f_values)'
    copies = ', '.join(['f_channels'] * (coding.channels // coding.bands))
    text += f' f_image = {"Identity" if coding.bands > 1 else "Concat<axis=3>"}({copies})'
    if not long_side:
        return f'{text} {NETWORK_INPUT} = Identity(f_image)'
    return f"""{text}
        f_sides = Cast<to=11>(f_size) f_longer = ReduceMax(f_sides)
        f_wanted = Constant<value=double[1] {{{long_side}}}>() f_factor = Div(f_wanted, f_longer)
        f_exact = Mul(f_sides, f_factor) f_rounded = Round(f_exact) f_whole = Cast<to=7>(f_rounded)
        f_least = {_ints([1])} f_scaled_size = Max(f_whole, f_least)
        f_planes = Transpose<perm=[0, 3, 1, 2]>(f_image)
        {_resize('f_planes', 'f_scaled_size', 'f_small')}
        f_levels = {'Identity' if coding.low else 'Round'}(f_small)
        {NETWORK_INPUT} = Transpose<perm=[0, 2, 3, 1]>(f_levels)"""


def _decoder_weights(decoder: Decoder) -> dict[str, np.ndarray]:
    """As those of 1×1 convolutions."""
    weights: dict[str, np.ndarray] = {}
    if decoder.weight is not None and decoder.bias is not None:
        weights |= dict(f_weight=decoder.weight[:, :, None, None], f_bias=decoder.bias)
    if decoder.components is not None and decoder.offset is not None:
        weights |= dict(f_basis=decoder.components.T[:, :, None, None], f_offset=decoder.offset)
    return weights


def _decode(decoder: Decoder) -> str:
    """From the network's output to `f_logits`, at the size of its input."""
    text = f"""
        f_zero = {_ints([0])} f_axis = {_ints([1])}
        f_count = {_ints([decoder.channels - decoder.extra])}
        f_own = Slice({NETWORK_OUTPUT}, f_zero, f_count, f_axis)"""
    if decoder.components is None:
        text += ' f_padded = Identity(f_own)'
    else:
        projected = 'Identity(f_own)' if decoder.weight is None else 'Conv(f_own, f_weight, f_bias)'
        text += f"""
            f_coefficients = {projected} f_by_shape = {_ints([-1, len(decoder.components), 0, 0])}
            f_shapes = Reshape(f_coefficients, f_by_shape)
            f_patches = Conv(f_shapes, f_basis, f_offset)
            f_pixels = DepthToSpace<blocksize={decoder.cell}>(f_patches)
            f_by_image = {_ints([-1, decoder.shapes, 0, 0])}
            f_padded = Reshape(f_pixels, f_by_image)"""
    return f"""{text}
        f_corner = {_ints([0, 0])} f_inside = Shape<start=1, end=3>({NETWORK_INPUT})
        f_plane = {_ints([2, 3])} f_logits = Slice(f_padded, f_corner, f_inside, f_plane)"""


def _after(long_side: int | None, shapes: int, with_logits: bool) -> str:
    text = _resize('f_logits', 'f_size', 'f_out') if long_side else ' f_out = Identity(f_logits)'
    if shapes > 1:
        best, logits = 'f_best = ArgMax<axis=1, keepdims=0>(f_out)', 'logits = Identity(f_out)'
    else:
        best = f"""f_cut = {_floats([0])} f_wins = Greater(f_out, f_cut)
            f_best = Squeeze(f_wins, f_axis)"""
        logits = """f_halves = Constant<value=float[2, 1, 1] {-0.5, 0.5}>()
            logits = Mul(f_out, f_halves)"""
    return f'{text} {best} labels = Cast<to=2>(f_best) {logits if with_logits else ""}'


def _resize(source: str, size: str, out: str) -> str:
    """(N, C, ·, ·) to `size`: by area when shrinking, and bilinearly when growing."""
    return f"""
        {out}_from = Shape<start=2>({source}) {out}_old = ReduceProd({out}_from)
        {out}_new = ReduceProd({size}) {out}_shrinks = Less({out}_new, {out}_old)
        {out} = If({out}_shrinks) <
            then_branch = by_area () => (float[n, c, h, w] {out}_both) {{
                {_shrink(source, 2, size, f'{out}_rows')}
                {_shrink(f'{out}_rows', 3, size, f'{out}_both')}
            }},
            else_branch = bilinear () => (float[n, c, h, w] {out}_grown) {{
                {out}_lead = Shape<end=2>({source}) {out}_shape = Concat<axis=0>({out}_lead, {size})
                {out}_grown = Resize<mode="linear">({source}, , , {out}_shape)
            }}>"""


def _shrink(source: str, axis: int, size: str, out: str) -> str:
    """A new pixel is the difference of the running sum at its two edges, over its width."""
    return """
        @_axis = Constant<value_int={axis}>() @_which = Constant<value_int={which}>()
        @_0 = Constant<value_int=0>() @_1 = Constant<value_int=1>()
        @_shape = Shape({source}) @_old = Gather(@_shape, @_axis) @_new = Gather({size}, @_which)
        @_count = Add(@_new, @_1) @_steps = Range(@_0, @_count, @_1) @_edges = Mul(@_steps, @_old)
        @_floor = Div(@_edges, @_new) @_last = Sub(@_old, @_1) @_index = Min(@_floor, @_last)
        @_passed = Mul(@_index, @_new) @_rest = Sub(@_edges, @_passed) @_over = Cast<to=1>(@_rest)
        @_n = Cast<to=1>(@_new) @_o = Cast<to=1>(@_old) @_flat = Div(@_over, @_n)
        @_along = {along} @_part = Reshape(@_flat, @_along)
        @_sums = CumSum<exclusive=1>({source}, @_axis)
        @_before = Gather<axis={axis}>(@_sums, @_index)
        @_at = Gather<axis={axis}>({source}, @_index)
        @_within = Mul(@_at, @_part) @_total = Add(@_before, @_within)
        @_first = {zero} @_second = {one} @_end = {end} @_but_last = {minus} @_axes = {axes}
        @_ends = Slice(@_total, @_second, @_end, @_axes)
        @_starts = Slice(@_total, @_first, @_but_last, @_axes)
        @_area = Sub(@_ends, @_starts) @_share = Div(@_n, @_o) @ = Mul(@_area, @_share)
    """.replace('@', out).format(
        source=source, size=size, axis=axis, which=axis - 2, along=_ints([-1, 1][: 4 - axis]),
        zero=_ints([0]), one=_ints([1]), end=_ints([2**31]), minus=_ints([-1]), axes=_ints([axis]),
    )  # fmt: skip


def _ints(values: list[int]) -> str:
    return f'Constant<value_ints={values}>()'


def _floats(values: Iterable[float]) -> str:
    return f'Constant<value_floats=[{", ".join(f"{value:.12f}" for value in values)}]>()'
