"""Predictions and residuals for rows that come in batches."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from .._types import Data, Floats
from ..inputs.batches import Batch
from ..inputs.rows import Schema
from ..sources.scan import Scan


def by_batch(
    schema: Schema,
    method: Callable[..., Any],
    data: tuple[Data, ...],
    options: Mapping[str, Data],
    outputs: tuple[str, ...] = (),
    record: type | None = None,
) -> Floats:
    """Apply a fit's method lazily to each batch of `data`, which is `(X,)` or `(X, y)`."""
    scan = Scan(data[0], data[1] if data[1:] else None, None, options, progress=False)
    scan.rereader(schema, with_response=len(data) == 2)
    nothing: Any = np.empty((0, len(outputs)) if outputs else 0)
    if record:
        nothing = record(mean=nothing, lower=nothing, upper=nothing)
    task = partial(_of_batch, method, len(data), nothing)
    return cast(Floats, scan.batches.map(task, outputs, record))


def _of_batch(method: Callable[..., Any], count: int, nothing: Any, batch: Batch) -> Any:
    return nothing if batch.is_empty else method(*(batch.X, batch.y)[:count], **batch.options)
