"""Between plain data and strict JSON, without losing a bit."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import Array
from ..errors import listing
from .records import FORMS

_NOT_FINITE = ("nan", "inf", "-inf")
_DTYPES = ("float64", "int64", "int32", "bool")


def encode(value: Any, inference: bool = True) -> Any:
    """Return what `json` can write."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return _encode_array(np.asarray(value))
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if type(value) is tuple:
        return [encode(item, inference) for item in value]
    if type(value) is frozenset:
        return {"set": sorted(map(encode, value), key=repr)}
    if type(value) is dict:
        return {"map": {key: encode(item, inference) for key, item in value.items()}}
    if type(value) not in FORMS:
        raise TypeError(f"A {type(value).__name__} cannot be saved.")
    form = FORMS[type(value)]
    return {"record": form.name, "fields": encode(form.fields(value, inference), inference)["map"]}


def decode(value: Any, build: Callable[[str, dict[str, Any]], Any]) -> Any:
    """Undo `encode`. `build` makes each record from its name and its fields."""
    if isinstance(value, list):
        return tuple(decode(item, build) for item in value)
    if not isinstance(value, dict):
        return value
    if "record" in value:
        return build(value["record"], decode({"map": value["fields"]}, build))
    if "array" in value:
        return _decode_array(value)
    if "set" in value:
        return frozenset(decode(value["set"], build))
    if "map" in value:
        return {key: decode(item, build) for key, item in value["map"].items()}
    if value.get("float") not in _NOT_FINITE:
        raise ValueError(f"it holds an unknown kind of value, with the keys {listing(list(value))}")
    return float(value["float"])


def _encode_array(array: Array) -> dict[str, Any]:
    if array.dtype.name not in _DTYPES:
        raise TypeError(f"An array of {array.dtype} cannot be saved.")
    # BLAS rounds differently for each layout, so the layout is part of the value.
    by_column = array.ndim > 1 and array.strides[0] < array.strides[-1]
    flat = array.ravel("F" if by_column else "C")
    values = flat.astype(object)
    odd = ~np.isfinite(flat)
    values[odd] = list(map(repr, flat[odd].tolist()))
    return {
        "array": array.dtype.name,
        "shape": list(array.shape),
        "order": "F" if by_column else "C",
        "values": values.tolist(),
    }


def _decode_array(value: dict[str, Any]) -> Any:
    dtype, shape, values = value["array"], value["shape"], value["values"]
    if dtype not in _DTYPES:
        raise ValueError(f"it holds an array of an unknown type, {dtype!r}")
    if math.prod(shape) != len(values):
        raise ValueError(f"an array of shape {tuple(shape)} has {len(values)} values")
    array = np.array(values, dtype).reshape(shape, order=value["order"])
    array.setflags(write=False)
    return array if shape else array[()]
