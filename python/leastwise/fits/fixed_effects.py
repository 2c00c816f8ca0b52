"""The effects of absorbed factors, as a fit keeps them."""

import operator
from collections.abc import Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .. import _core
from .._record import ArrayRecord, cached
from .._types import Floats, Integers, Mask
from ..errors import describe_rows, listing
from ..inputs.labels import Labels, LevelIndex
from ..inputs.mistakes import suggestion
from ..inputs.rows import Block, Encoder, Rows
from ..saving import saved
from .estimability import blank_rows


@saved(
    "absorbed",
    "names levels values null_vector null_slopes",
    inference="rank groups within_rms n_singletons n_perfect",
)
class Absorbed(ArrayRecord):
    """Arrays by level have the first factor's levels, and then the next's."""

    names: tuple[str, ...]
    levels: tuple[tuple[Any, ...], ...]
    values: Floats
    """Levels × responses, at the solution's centre. NaN for a level that was left out."""
    null_vector: Floats
    null_slopes: Floats
    """Effects and slopes, either perhaps empty, that could be added without changing any fitted
    value. They are random, so the data determine just the predictions that they do not change."""
    rank: int = 0
    groups: int = 1
    """How many connected groups the first two factors form."""
    within_rms: Floats | None = None
    """Of each response, once the effects alone are fitted."""
    n_singletons: int = 0
    n_perfect: int = 0
    """The rows that were left out because the effects fit them perfectly."""

    def __post_init__(self) -> None:
        super().__post_init__()
        count = sum(map(len, self.levels))
        shapes = self.values.ndim, len(self.values), len(self.null_vector) or count
        if shapes != (2, count, count) or not 0 < len(self.names) == len(self.levels):
            raise ValueError("The fixed effects do not match their levels.")

    @property
    def used_levels(self) -> list[int]:
        """How many levels of each factor have an effect."""
        return [int(np.count_nonzero(~np.isnan(self.values[own, 0]))) for own in self._ranges]

    def by_name(self, bias: Floats, many: bool) -> dict[str, dict[Any, Any]]:
        """Each factor's effects by level, with `bias` added to the first factor's."""
        found = {}
        for name, levels, own in zip(self.names, self.levels, self._ranges, strict=True):
            values = self.values[own] + (bias if own.start == 0 else 0)
            effects = zip(levels, values if many else values[:, 0].tolist(), strict=True)
            used = ~np.isnan(values[:, 0])
            found[name] = dict(effect for effect, keep in zip(effects, used, strict=True) if keep)
        return found

    def average(self) -> tuple[Floats, bool]:
        """The sum of each factor's mean effect, and whether the data determine it."""
        both = np.column_stack([self._null, self.values])
        total = np.sum([np.nanmean(both[own], axis=0) for own in self._ranges], axis=0)
        known = abs(total[0]) <= _core.null_tolerance and not len(self.null_slopes)
        return total[1:], bool(known)

    def of_rows(self, rows: Rows) -> Floats:
        """The sum of the effects of each row in use; NaN where a level has none."""
        codes = self._codes(rows.labels.get("absorb", ()), allow_unseen=True)
        return self._total(self.values, [rows.take(own) for own in codes])

    def estimable(self, rows: Rows, solution: _core.Solution) -> Mask:
        """Whether the data determine the prediction of each row in use."""
        codes = self._codes(rows.labels.get("absorb", ()), allow_unseen=True)
        return rows.take(self._determined(rows.x, codes, solution))

    def add_to(
        self,
        linear: Floats,
        x: list[Block],
        columns: Sequence[Labels],
        solution: _core.Solution,
        allow_unseen: bool,
    ) -> None:
        """Add new rows' effects to their predictions, and warn of those that are undetermined."""
        codes = self._codes(columns, allow_unseen)
        known = np.all([own >= 0 for own in codes], axis=0)
        supported = ~known | self._determined(x, codes, solution)
        cause = "a level was left out, or no fitted rows connect these levels and values"
        blank_rows(linear, supported, "prediction", cause)
        linear += self._total(self.values, codes).reshape(linear.shape)

    def _codes(self, columns: Sequence[Labels], allow_unseen: bool) -> list[Integers]:
        if len(columns) != len(self.names):
            raise ValueError(
                f"This fit absorbs {listing(self.names)}, so new rows need their levels. Pass "
                f"absorb= with as many columns of labels; it has {len(columns)}."
            )
        found = []
        for name, index, labels in zip(self.names, self._indexes, columns, strict=True):
            codes, unseen = index.match(labels, repr(name))
            if not allow_unseen and unseen is not None and unseen.any():
                raise _unseen_level(name, index.levels, labels, np.flatnonzero(unseen))
            found.append(codes)
        return found

    def _total(self, values: Floats, codes: Sequence[Integers]) -> Floats:
        tables = (values[own] for own in self._ranges)
        total: Floats = reduce(operator.iadd, map(partial(np.take, axis=0), tables, codes))
        for found in codes:
            if (gaps := found < 0).any():
                total[gaps] = np.nan
        return total

    def _determined(self, x: list[Block], codes: Sequence[Integers], fit: _core.Solution) -> Mask:
        total = self._total(self._null, codes)
        if len(self.null_slopes):
            along = _core.Solution(coef=self.null_slopes, center=fit.center, level=np.zeros(1))
            total += np.nan_to_num(_core.predict(Encoder(names=()), x, along, False))
        return np.asarray(np.abs(total) <= _core.null_tolerance)

    def facts(self) -> dict[str, str]:
        """The summary's lines."""
        sizes = zip(self.names, self.used_levels, strict=True)
        line = ", ".join(f"{name} ({count:,})" for name, count in sizes)
        if self.groups > 1:
            line += f"; {self.names[0]} and {self.names[1]} form {self.groups:,} separate groups"
        elif (redundant := sum(self.used_levels) - len(self.names) + 1 - self.rank) > 0:
            line += f"; {redundant:,} more than usual are redundant"
        counts = {"alone in a level": self.n_singletons, "fitted perfectly": self.n_perfect}
        rows = [f"{n:,} row{'s' * (n > 1)} {why}" for why, n in counts.items() if n]
        return {"Fixed effects": line} | ({"Left out": ", ".join(rows)} if rows else {})

    @cached
    def _indexes(self) -> list[LevelIndex]:
        return list(map(LevelIndex, self.levels))

    @cached
    def _null(self) -> Floats:
        return 0 * self.values[:, 0] + (self.null_vector if len(self.null_vector) else 0)

    @property
    def _ranges(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(map(len, self.levels), initial=0))]


def _unseen_level(name: str, levels: Sequence[Any], labels: Labels, rows: Integers) -> ValueError:
    level = labels.levels[labels.codes[rows[0]]]
    hint = suggestion(level, list(map(str, levels[:1000]))) if isinstance(level, str) else ""
    return ValueError(
        f"{name!r} has a level that the fit has not seen in {describe_rows(rows[0], len(rows))}: "
        f'{level!r}.{hint}\nIt has no fixed effect. Pass unseen="nan" to predict NaN for such rows.'
    )
