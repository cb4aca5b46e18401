"""MMSeg's `get_flops.py` passes both a shape and inputs, which MMEngine refuses."""

from typing import Any

from mmengine import analysis

_stock_count = analysis.get_model_complexity_info


def _count(model: Any, input_shape: Any = None, inputs: Any = None, *args: Any, **kw: Any) -> Any:
    return _stock_count(model, input_shape if inputs is None else None, inputs, *args, **kw)


analysis.get_model_complexity_info = _count
