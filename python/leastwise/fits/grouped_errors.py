"""Sandwich standard errors within each group of `by=`.

Only the diagonals are wanted. Each is a sum of squares of the rows' influences on a coefficient,
so all groups share one pass. Variances are in units of the classical ones at RSS instead of σ².
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from .._types import Floats, Integers, Mask
from ..inputs.labels import Labels
from ..inputs.rows import Rows
from ..inputs.time.timeline import Timeline
from ..sources.clusters import ClusterSums, number_clusters
from ..sources.source import Source
from .sandwich import LEVERAGE_POWER, ErrorRequest, add_each, cluster_directions
from .serial import SERIAL_KINDS, Scorer, serial_meat

_EPSILON = np.finfo(np.float64).eps


class GroupErrors(NamedTuple):
    """The arrays are terms × groups."""

    kind: str
    values: Floats
    vanished: Mask
    """Where the variance is zero by construction, or rests on a row that is fitted exactly."""


@dataclass(frozen=True)
class EachGroup(Scorer):
    """Its terms are a row's influences on its own group's coefficients."""

    solution: _core.GroupedSolution
    roots: _core.GroupRoots
    number: Callable[[Rows], Labels]

    def groups(self, rows: Rows) -> Labels:
        return self.number(rows)

    def sums(self, rows: Rows, cells: Integers, count: int, power: int | None = None) -> Floats:
        """With a leverage `power`, add up squares."""
        codes, places = self.number(rows)
        return _core.influence_sums(
            replace(rows, weights=rows.numbers.get("weights")),
            _core.recode(rows.take(codes), places),
            self.solution,
            self.roots,
            cells,
            count,
            power,
            rows.used_option("frequency"),
        )

    def square(
        self, terms: Floats, timeline: Timeline, owners: Integers, lags: Integers
    ) -> ClusterSums:
        squares = _core.bartlett_squares(terms, timeline, lags[owners])
        return ClusterSums.labelled((owners,), squares)


def group_errors(source: Source, scorer: EachGroup, request: ErrorRequest) -> GroupErrors:
    """A group that is too small for these errors gets NaN."""
    solution, kind = scorer.solution, request.kind
    n, count = solution.n, len(solution.n)
    freedom, rounding = np.where(n > solution.rank, n - solution.rank, np.nan), np.zeros(1)
    enough = np.ones(count, bool)
    if kind == "CR1":
        ways = source.reduce(partial(_sum_clusters, scorer), add_each)
        parts, clusters = zip(*(_cluster_variances(way, count) for way in ways), strict=True)
        enough = np.min(clusters, axis=0) > 1
        variances = parts[0]
        if len(parts) > 1:
            variances, rounding = parts[0] + parts[1] - parts[2], 64 * _EPSILON * parts[2]
        variances = variances * ((n - 1) / freedom)
    elif kind in SERIAL_KINDS:
        found = serial_meat(source, scorer, kind, request.lags, n)
        enough = found.periods > np.maximum(found.lags, 1 if kind != "HAC" else 0)
        variances, kind = np.where(enough, _by_group(found.meat, count), np.nan), found.kind
    else:
        squares = source.reduce(partial(_sum_cells, scorer, LEVERAGE_POWER[kind]))
        variances = _by_group(squares, count)
        variances = variances * (n / freedom) if kind == "HC1" else variances
    # The residuals are off by the coefficients' own error, and by the rounding of the level.
    noise = 8 * 10**-solution.digits * solution.total_rms + 2 * _EPSILON * np.abs(solution.level)
    with np.errstate(divide="ignore", invalid="ignore"):
        floor = np.square(noise / solution.residual_rms) + rounding
        expected = enough & (solution.residual_rms > 0) & ~np.isnan(solution.unit_errors)
        vanished = expected & ~(variances > floor)
        scale = np.where(np.isnan(freedom), np.nan, solution.residual_rms * solution.root_weight)
        values = solution.unit_errors * scale * np.sqrt(np.where(vanished, np.nan, variances))
    return GroupErrors(kind, values, vanished)


def _sum_clusters(scorer: EachGroup, rows: Rows) -> list[ClusterSums]:
    return [_sum_cells(scorer, None, rows, *own) for own in cluster_directions(rows)]


def _sum_cells(scorer: EachGroup, power: int | None, rows: Rows, *within: Labels) -> ClusterSums:
    """Add up by group, and `within` each by these labels too."""
    groups = scorer.groups(rows)
    scorer, columns = replace(scorer, number=lambda _: groups), [groups, *within]
    cells, count = number_clusters(rows, columns)
    return ClusterSums.of(rows, columns, cells, scorer.sums(rows, cells, count, power))


def _cluster_variances(way: ClusterSums, count: int) -> tuple[Floats, Integers]:
    (owners, *_), sums = way.joined()
    clusters = np.bincount(owners, minlength=count)
    factor = clusters / np.where(clusters > 1, clusters - 1, np.nan)
    return _add_up(np.square(sums), owners, count) * factor, clusters


def _by_group(squares: ClusterSums, count: int) -> Floats:
    (owners,), sums = squares.joined()
    return _add_up(sums, owners, count)


def _add_up(values: Floats, owners: Integers, count: int) -> Floats:
    totals = np.zeros((len(values), count), order="F")
    _core.add_by_group(values, owners, totals)
    return totals
