"""Dask arrays and data frames: a task for each partition, and a tree of merges."""
# mypy: allow-untyped-calls

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from itertools import accumulate, pairwise
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph

from .._types import Data
from ..errors import naming
from ..inputs.batches import Batch, is_dask, take_rows
from ..inputs.per_row import check_length, is_shared
from ..inputs.tables import Table, is_table
from .batches import Batches
from .progress import Progress
from .source import T, merge_present

FAN_IN = 8
_UNORDERED = re.compile("diskshuffle|p2pshuffle|shuffle.p2p|hash.?join")


class Partitions(Batches):
    """X, and whichever of y and the options are not names, cut into the same partitions."""

    in_order = False

    def __init__(self, X: Data, y: Data, options: Mapping[str, Data]) -> None:
        self._is_array = _is_array(X)
        if self._is_array:
            X = _whole_rows(X, "X")
            if not np.isnan(X.shape[0]):
                self.sizes = X.chunks[0]
        elif X.ndim == 1:
            X = X.to_frame(X.name or "x1")
        self._X = X
        self._named: dict[str, Data] = {}
        # Each is one argument, or one of the columns of an option such as cluster=[a, b].
        self._columns: list[tuple[str, Data]] = []
        for name, value in {"y": y, **options}.items():
            if is_shared(name, value):
                self._named[name] = value
                continue
            many = name != "y" and isinstance(value, list | tuple)
            several = many and any(getattr(first, "shape", ()) for first in value[:1])
            for column in value if several else [value]:
                self._columns.append((name, self._aligned(column, name)))

    def names(self) -> list[str] | None:
        return None if self._is_array else [str(key) for key in self._X.columns]

    def keep(self, names: Sequence[str]) -> None:
        wanted = set(names)
        self._X = self._X[[key for key in self._X.columns if str(key) in wanted]]

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], progress: Progress
    ) -> T | None:
        name = f"leastwise-{uuid4().hex}"
        pieces, task = self._pieces(), self._task(function)
        earlier = self.earlier or [(0, 0)] * len(pieces)
        layer: dict[Any, Any] = {
            (name, 0, number): (partial(task, number, earlier=earlier[number]), piece.key)
            for number, piece in enumerate(pieces)
        }
        leaves = level = list(layer)
        while len(level) > 1:
            groups = [level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN)]
            level = [(name, level[0][1] + 1, number) for number in range(len(groups))]
            for key, group in zip(level, groups, strict=True):
                layer[key] = (partial(merge_present, merge), *group)
        graph = HighLevelGraph.from_collections(name, layer, pieces[:1])
        root = Delayed(level[0], graph, layer=name)
        with progress.bar("partition", len(leaves)) as advance:
            total: T | None = _watch(root, leaves, advance) if progress.shown else root.compute()
        return total

    def map(
        self, function: Callable[[Batch], Data], outputs: Sequence[str], record: type | None
    ) -> Data:
        # A record's fields travel side by side in one matrix, so each partition is visited once.
        names = [field.name for field in fields(record)] if record else []
        width, count = len(outputs) or 1, len(names) or 1
        task = partial(_side_by_side, self._task(function), names)
        matrix = (self._map_blocks if self._is_array else self._map_partitions)(task, width * count)
        results = []
        for first in range(count):
            span = list(range(first * width, (first + 1) * width))
            if self._is_array:
                results.append(matrix[:, span[0] : span[-1] + 1] if outputs else matrix[:, span[0]])
            elif outputs:
                results.append(matrix[span].rename(columns=dict(zip(span, outputs, strict=True))))
            else:
                results.append(matrix[span[0]].rename(names[first] if names else None))
        return record(**dict(zip(names, results, strict=True))) if record else results[0]

    def _task(self, function: Callable[[Batch], Any]) -> Callable[..., Any]:
        return partial(_visit, function, self._named, [name for name, _ in self._columns])

    def _pieces(self) -> list[Any]:
        """For each partition, X and then the other columns.

        Collections that are optimised apart repeat the work that they share, and after a shuffle
        each then has its rows in an order of its own.
        """
        columns = [column for _, column in self._columns]
        if not self._is_array and not any(map(_is_array, columns)):
            paired = self._X.map_partitions(
                _pack, *columns, meta=(None, object), enforce_metadata=False, align_dataframes=False
            )
            return list(paired.to_delayed())
        parts = [_split(values, self.sizes) for values in (self._X, *columns)]
        shuffles = {_shuffles(own[0]) for own in parts} - {frozenset()}
        if len(shuffles) > 1:
            raise ValueError(
                "These Dask collections are each shuffled on their own, so their rows may not "
                "match.\nPass the data frame and the names of its columns, or persist it first."
            )
        return _joined(parts)

    def _map_blocks(self, task: Callable[..., Any], width: int) -> Data:
        pieces = self._pieces()
        name = f"leastwise-{uuid4().hex}"
        layer: dict[Any, Any] = {
            (name, k, 0): (partial(task, k), piece.key) for k, piece in enumerate(pieces)
        }
        graph = HighLevelGraph.from_collections(name, layer, pieces[:1])
        return dask.array.Array(graph, name, (self._X.chunks[0], (width,)), meta=np.empty((0, 0)))

    def _map_partitions(self, task: Callable[..., Any], width: int) -> Data:
        from dask.dataframe.dispatch import make_meta

        meta = _as_frame(np.empty((0, width)), make_meta(self._X))
        columns = [column for _, column in self._columns]
        return self._X.map_partitions(
            _on_partitions, *columns, task=task, meta=meta, enforce_metadata=False
        )

    def _aligned(self, values: Data, name: str) -> Data:
        if not is_dask(type(values)):
            if self.sizes is None:
                raise TypeError(
                    f"X is on Dask, so {name} must be the name of a column or a Dask collection "
                    f"with the same partitions, not {type(values).__name__}."
                )
            check_length(
                name, Table(values).length if is_table(values) else len(values), sum(self.sizes)
            )
            return values
        if _is_array(values):
            values = _whole_rows(values, name)
            if self.sizes is not None and not np.isnan(values.shape[0]):
                check_length(name, values.shape[0], sum(self.sizes))
                values = values.rechunk({0: self.sizes})
        if values.npartitions != self._X.npartitions:
            raise ValueError(
                f"{name} has {values.npartitions} partitions, but X has {self._X.npartitions}.\n"
                "Partition them alike, or put them in one data frame."
            )
        return values


def _is_array(values: Data) -> bool:
    return hasattr(type(values), "numblocks")


def _whole_rows(array: Data, name: str) -> Data:
    if not 0 < array.ndim < 3:
        raise ValueError(f"{name} must have one or two dimensions, not the shape {array.shape}.")
    return array.rechunk({1: -1}) if array.numblocks[1:] > (1,) else array


def _split(values: Data, sizes: Sequence[int] | None) -> list[Any]:
    """Cut a collection into its partitions, or values in memory into pieces of their own type."""
    if is_dask(type(values)):
        return list(np.ravel(values.to_delayed(optimize_graph=False)))
    assert sizes is not None
    spans = pairwise(accumulate(sizes, initial=0))
    return [delayed(take_rows(values, np.arange(*span)), traverse=False) for span in spans]


def _joined(parts: list[list[Any]]) -> list[Any]:
    name = f"leastwise-{uuid4().hex}"
    rows = enumerate(zip(*parts, strict=True))
    layer: dict[Any, Any] = {(name, k): (_pack, *(piece.key for piece in row)) for k, row in rows}
    graphs = {piece.__dask_layers__(): piece for own in parts for piece in own}
    graph = HighLevelGraph.from_collections(name, layer, list(graphs.values()))
    return [Delayed(key, graph, layer=name) for key in layer]


def _shuffles(piece: Delayed) -> frozenset[str]:
    """The steps behind a collection that leave its rows in an order that varies between runs."""
    names = {str(key[0] if isinstance(key, tuple) else key) for key in piece.dask}
    return frozenset(filter(_UNORDERED.search, names))


def _watch(root: Delayed, leaves: list[Any], advance: Callable[[int], object]) -> Any:
    """Compute `root`, and advance the bar as each leaf finishes."""
    client = getattr(get_scheduler(), "__self__", None)
    if client is None:
        counted = set(leaves)
        with Callback(posttask=lambda key, *_: advance(key in counted)):
            return root.compute()

    from distributed import as_completed

    futures = client.get(root.dask, [root.key, *leaves], sync=False)
    total, finishing = futures[0], as_completed(futures[1:], loop=client.loop)
    del futures  # so that a leaf's result is freed once it is merged
    for future in finishing:
        if future.status != "finished":
            break
        advance(1)
    return total.result()


# These run on the workers.


def _pack(*arguments: Data) -> tuple[Data, ...]:
    return arguments


def _visit(
    function: Callable[[Batch], Any],
    named: Mapping[str, Data],
    names: list[str],
    number: int,
    piece: tuple[Data, ...],
    earlier: tuple[int, int] = (0, 0),
) -> Any:
    (X, *columns), options = piece, dict(named)
    for name in names:
        own = [column for owner, column in zip(names, columns, strict=True) if owner == name]
        options[name] = own[0] if len(own) == 1 else own
    with naming("partition", number):
        return function(Batch(X, options.pop("y"), options, number, earlier))


def _side_by_side(task: Callable[..., Any], names: Sequence[str], *arguments: Data) -> Data:
    result = task(*arguments)
    return np.column_stack([getattr(result, name) for name in names] or [result])


def _on_partitions(X: Data, *columns: Data, task: Callable[..., Any], partition_info: Any) -> Data:
    return _as_frame(task(partition_info["number"], (X, *columns)), X)


def _as_frame(matrix: Data, like: Data) -> Data:
    return type(like)(matrix, index=like.index)
