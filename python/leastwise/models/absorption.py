"""Absorbing fixed effects, so that a model fits what they leave of its columns.

The passes are: the labels; the partners of singletons, if there are any; the pairs and sums by
level; and the moments of the residualised rows. The last two are repeated once if the fit needs it.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._types import Data, Floats, Integers
from ..errors import silenced
from ..fits.estimates import along_rows
from ..fits.fixed_effects import Absorbed
from ..fits.sandwich import ErrorRequest, Errors, Scores, add_each, sandwich
from ..inputs.batches import is_dask
from ..inputs.columns import Column
from ..inputs.formula.pile import Pile
from ..inputs.labels import Labels, unmarked
from ..inputs.rows import Rows
from ..inputs.tables import Table, is_table, series_name
from ..sources.gathering import reduce_by_level
from ..sources.levels import LevelCounts
from ..sources.source import Source

Found = TypeVar("Found")


@dataclass(frozen=True)
class Within:
    """Rows whose effects are known. `source` has them as they are stored, in common levels."""

    source: Source
    names: tuple[str, ...]
    levels: tuple[tuple[Any, ...], ...]
    absorption: _core.Absorption
    connections: _core.Connections
    enclosing: Sequence[Sequence[Integers]]  # from `enclosing_clusters`
    n_singletons: int
    n_perfect: int = 0

    def residualised(self, rows: Source | None = None, responses: bool = True) -> Source:
        """The rows with the predictors, and perhaps the responses, less their effects."""
        return _residualised(rows or self.source, self.absorption, responses)

    def effects(self, solution: _core.Solution) -> _core.LevelEffects:
        """The effects that go with the slopes of the residualised columns."""
        return _core.level_effects(self.absorption, self.connections, solution.coef)

    def restored(self, solution: _core.Solution, effects: _core.LevelEffects) -> _core.Solution:
        """The same solution, for the columns as they are stored."""
        spread = self.absorption.spread[-len(effects.level) :]
        return solution.replace(center=effects.center, level=effects.level, total_rms=spread)

    def absorbed(self, effects: _core.LevelEffects, solution: _core.Solution) -> Absorbed:
        """What the fit keeps, given its solution for the residualised columns."""
        null_vector, null_slopes = effects.null_vector, np.empty(0)
        if solution.has_aliased and not solution.min_norm:
            null_slopes = _null_slopes(solution, self.absorption.spread)
            of_slopes = null_slopes @ self.absorption.effects[1 : 1 + len(null_slopes)]
            null_vector = (null_vector if len(null_vector) else 0) - of_slopes
        return Absorbed(
            names=self.names,
            levels=tuple(map(unmarked, self.levels)),
            values=np.array(effects.values, order="C"),  # or else each `take` would copy them
            null_vector=null_vector,
            null_slopes=null_slopes,
            rank=self.connections.rank(range(len(self.levels))),
            groups=int(self.connections.group_counts[0]) if len(self.levels) > 1 else 1,
            within_rms=solution.total_rms,
            n_singletons=self.n_singletons,
            n_perfect=self.n_perfect,
        )

    def sandwich(
        self,
        source: Source,
        solution: _core.Solution,
        scores: Callable[[Rows], Scores],
        request: ErrorRequest,
    ) -> Errors:
        """The errors of a fit to residualised rows. Effects within clusters cost no freedom."""
        counted = [f for f, own in enumerate(self.enclosing) if not any(map(len, own))]
        if request.kind in ("HC2", "HC3"):
            power = 1 if request.kind == "HC3" else 0.5
            scores = partial(_with_level_leverage, scores, self.absorption.level_weights, power)
        rank = solution.rank + max(self.connections.rank(counted), 1)
        with silenced():
            errors = sandwich(source, solution.replace(rank=rank), scores, request)
        if not errors.limits:
            return errors
        # What is left of a variance that is zero by construction includes the effects' error.
        of_slopes = self.absorption.error[: len(solution.center)] * solution.unit_errors
        floor = solution.n * np.nansum(np.square(of_slopes * solution.root_weight))
        limits = [replace(own, floor=own.floor + floor * bool(own.floor)) for own in errors.limits]
        errors = replace(errors, limits=tuple(limits))
        errors.report_lost(source.schema, solution)
        return errors


def absorb(
    source: Source,
    given: Data,
    request: ErrorRequest | None,
    solve: Callable[[_core.Moments, _core.Absorption], Found],
    is_settled: Callable[[Found], bool],
) -> tuple[Within, Found]:
    """Solve from the moments of the residualised rows, refining the effects unless `is_settled`."""
    names, factors, clusters = count_levels(source, given, request)
    n = factors[0].counts.sum()
    schema = replace(source.schema, intercept=False)
    source = source.map(partial(_recode, "absorb", factors), schema)
    counts = np.concatenate([factor.counts for factor in factors])
    if (counts == 1).any():
        find_partners = partial(_of_levels, _core.level_partners)
        partners = reduce_by_level(source, len(counts), find_partners, operator.xor)
        counts = _core.drop_singletons([len(f.levels) for f in factors], counts, partners)
        if not counts.any():
            raise ValueError(
                "No rows are left: each is alone in some level, whose effect fits it exactly.\n"
                "Absorb fewer factors, or coarser ones."
            )
        source = source.map(partial(_keep_levels, counts))
    n_singletons = int(n - counts[: len(factors[0].levels)].sum())

    graphs, sums, enclosing = reduce_by_level(
        source.map(partial(_recode, "cluster", clusters)), len(counts), _summarise, _add_summaries
    )
    graph = graphs.total()
    absorption = _core.absorb(graph, sums, None)
    rows = _residualised(source, absorption)
    found = solve(rows.moments(), absorption)
    if not is_settled(found):
        sums = reduce_by_level(rows, len(counts), partial(_of_levels, _core.level_sums))
        absorption = _core.absorb(graph, sums, absorption)
        found = solve(_residualised(source, absorption).moments(), absorption)
    levels = tuple(factor.levels for factor in factors)
    connections = _core.Connections(graph, counts)
    return Within(source, names, levels, absorption, connections, enclosing, n_singletons), found


def count_levels(
    source: Source, given: Data, request: ErrorRequest | None
) -> tuple[tuple[str, ...], list[LevelCounts], list[LevelCounts]]:
    """Name the absorbed factors, and number their levels and those of each kind of cluster."""
    factors, clusters = source.reduce(_count, partial(add_each, add=add_each))
    if not factors:
        raise ValueError("absorb has no columns.")
    if request and request.kind in ("HC2", "HC3") and len(factors) > 1:
        raise ValueError(
            f'se="{request.kind}" needs the rows\' leverages, known only with one absorbed '
            'factor.\nUse se="HC1" or cluster=, or make the smaller factors terms with C().'
        )
    names = _names(dict(source.schema.option_columns).get("absorb"), given, len(factors))
    factors, clusters = ([own.total().in_order() for own in kind] for kind in (factors, clusters))
    return names, factors, clusters


def _names(texts: Sequence[str] | None, given: Data, count: int) -> tuple[str, ...]:
    names: Sequence[str | None]
    if texts:
        names = texts if len(texts) == count else [t.strip() for t in "+".join(texts).split("+")]
        names = [name.replace("`", "") for name in names]
    elif is_table(given) and getattr(given, "ndim", 2) == 2:
        names = [*map(str, given.columns)] if is_dask(type(given)) else Table(given).names
    else:
        parts = given if isinstance(given, list | tuple) and len(given) == count else [given]
        # A Dask array's name is a token of its own making.
        names = [series_name(part) if not hasattr(part, "numblocks") else None for part in parts]
    own = [name or f"factor{k}" for k, name in enumerate(names, 1)]
    return tuple(own if len(set(own)) == count else (f"factor{k + 1}" for k in range(count)))


def _null_slopes(solution: _core.Solution, spread: Floats) -> Floats:
    """A random sum of the dependencies, so small that their rounding is within the tolerance."""
    null, slopes = solution.null_space, np.zeros(len(solution.center))
    vector = np.repeat(np.arange(len(null.ends)), np.diff(null.ends, prepend=0))
    sizes = np.bincount(vector, np.abs(null.values) * spread[null.columns])
    rounding = sizes * _core.null_tolerance + 100 * null.tolerances
    # A column of zeros has no size to go by.
    shares = _core.null_tolerance / np.where(rounding > 0, rounding, _core.null_tolerance)
    shares *= np.random.default_rng(0).uniform(0.5, 1, len(shares)) / len(shares) ** 0.5
    np.add.at(slopes, null.columns, null.values * shares[vector])
    return slopes


def is_settled(solution: _core.Solution) -> bool:
    """Whether more accurate effects would change nothing: a column may only look aliased."""
    return solution.digits >= 11 and not solution.has_aliased


def enclosing_clusters(rows: Rows) -> list[list[Integers]]:
    """By factor and direction, the cluster of each level; empty where some level has two."""

    def enclosing(inner: Labels, outer: Labels) -> Integers:
        if inner.codes is outer.codes:
            return np.arange(len(inner.levels))
        return _core.enclosing_levels(rows, (inner, outer))

    clusters = rows.labels.get("cluster", ())
    return [[enclosing(factor, own) for own in clusters] for factor in rows.labels["absorb"]]


def _add_summaries(first: list[Any], second: list[Any]) -> list[Any]:
    enclosing = add_each(first[2], second[2], partial(add_each, add=_agreed))
    return [first[0] + second[0], first[1] + second[1], enclosing]


def _agreed(first: Integers, second: Integers) -> Integers:
    if len(first) != len(second) or ((first != second) & (first >= 0) & (second >= 0)).any():
        return first[:0]
    return np.maximum(first, second)


def _residualised(source: Source, absorption: _core.Absorption, responses: bool = True) -> Source:
    schema = source.schema
    width = len(schema.encoder.names) + len(schema.responses) * responses
    return source.map(partial(_subtract, absorption, width))


# These run wherever the batch is.


def _count(rows: Rows) -> list[list[Pile]]:
    factors, clusters = (rows.labels.get(option, ()) for option in ("absorb", "cluster"))
    distinct = {id(labels): labels for labels in (*factors, *clusters)}
    frequency = rows.numbers.get("frequency")
    counts = {key: _core.count_levels(rows, [own], frequency) for key, own in distinct.items()}

    def pile(labels: Labels, columns: Sequence[Column] = ()) -> Pile:
        return Pile.of(LevelCounts.of(labels.levels, counts[id(labels)], columns))

    return [list(map(pile, factors, rows.label_columns["absorb"])), list(map(pile, clusters))]


def _recode(option: str, factors: Sequence[LevelCounts], rows: Rows) -> Rows:
    columns = tuple(map(LevelCounts.recode, factors, rows.labels.get(option, ())))
    return replace(rows, labels={**rows.labels, option: columns})


def _of_levels(add_up: Callable[[Rows, Sequence[Labels]], Found], rows: Rows) -> Found:
    return add_up(rows, rows.labels["absorb"])


def _keep_levels(counts: Floats, rows: Rows) -> Rows:
    return replace(rows, selection=_core.rows_of_levels(rows, rows.labels["absorb"], counts))


def _summarise(rows: Rows) -> list[Any]:
    graph = _core.level_graph(rows, rows.labels["absorb"])
    return [Pile.of(graph), _of_levels(_core.level_sums, rows), enclosing_clusters(rows)]


def _subtract(absorption: _core.Absorption, width: int, rows: Rows) -> Rows:
    return replace(rows, effects=_core.Effects(absorption, rows, rows.labels["absorb"], width))


def _with_level_leverage(
    scores: Callable[[Rows], Scores], level_weights: Floats, power: float, rows: Rows
) -> Scores:
    """A leverage is the row's share s of its level plus h; 1 − s − h = (1 − s)(1 − h / (1 − s))."""
    found = scores(rows)
    weights = 1 if found.weights is None else found.weights
    slack = 1 - weights / level_weights[rows.take(rows.labels["absorb"][0].codes)]
    slack = np.maximum(slack, 2.0**-53)
    return Scores(found.values / along_rows(slack**power, found.values), weights / slack)
