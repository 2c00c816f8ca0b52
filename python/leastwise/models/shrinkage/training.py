"""Every shrinkage model's first step: from its source to moments, or wide rows, in folds."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._types import Data, Floats
from ...errors import report_digits
from ...inputs.formula.relearning import learns
from ...inputs.responses import one_response
from ...inputs.rows import Schema
from ...sources.opening import open_source
from ...sources.source import Source

ALL_ROWS = -1  # in place of a fold


class Training:
    """A model's input, once read. `sparse` is for a single elastic net fit: see `Sample`."""

    def __init__(self, source: Source, sparse: bool = False) -> None:
        self.source, self.schema = source, one_response(source.schema)
        self.sample = source.sample(sparse)

    @property
    def has_folds(self) -> bool:
        """Whether it can be cross-validated."""
        return self.sample.folds > 1 or not self.source.fold_kind.is_partition

    @property
    def refits(self) -> bool:
        """Whether its folds need samples of their own, as when each must learn transforms again."""
        partition = self.source.fold_kind.is_partition
        return not partition or (self.sample.folds > 1 and learns(self.schema))

    def fold_shares(self) -> Floats:
        """Return each fold's share of the weight that is held out."""
        if self.source.fold_kind.is_partition:
            return self.sample.fold_shares()
        weights = self.source.fold_weights()
        return np.asarray(weights / weights.sum())

    def splits(self) -> Iterator["Split"]:
        """Give what to fit, and what to score it on, for each fold."""
        if not self.refits:
            return (Split(self, fold, self.sample, fold) for fold in range(self.sample.folds))
        return (
            Split(Training(others), ALL_ROWS, own.sample(), ALL_ROWS)
            for others, own in self.source.relearnt_folds()
        )

    def solution(
        self,
        problem: _core.Standardized,
        path: _core.Path,
        digits: float,
        index: int = 0,
        warns: bool = True,
    ) -> _core.Solution:
        """Report one of the functions of a path. Its aliased columns are the constant ones."""
        chosen = path.replace(levels=path.levels[[index]], slopes=path.slopes[:, index])
        unit = problem.unit
        # Slopes that a penalty has shrunk to almost nothing need no digits of their own.
        if warns and digits < 6:
            penalised = np.abs(chosen.slopes[:, 0] * unit[:-1]) @ (problem.penalty_scale > 0)
            report_digits(digits if penalised > 1e-3 * unit[-1] else 15)
        return _core.Solution(
            coef=coefficients(chosen, problem.intercept)[0],
            center=chosen.center,
            level=chosen.levels,
            n=self.source.repeats().n if "frequency" in self.schema.options else problem.rows,
            aliased=np.flatnonzero((unit[:-1] == 0) & np.isfinite(problem.penalty_factor)),
            residual_rms=self.sample.errors(chosen, ALL_ROWS),
            total_rms=np.zeros(1) if problem.constant_response else unit[-1:],
            digits=digits,
        )


class Split(NamedTuple):
    """A fit to `training` without the fold `left_out` is scored on `fold` of `test`."""

    training: Training
    left_out: int
    test: _core.Sample
    fold: int


def read_training(
    X: Data,
    y: Data,
    intercept: bool,
    missing: str | None,
    options: Mapping[str, Data] | None,
    folds: Data = None,
    seed: int = 0,
    like: Schema | None = None,
    progress: bool | None = None,
    sparse: bool = False,
) -> Training:
    """Open a model's source, in `folds` if they are given and it has rows to deal out."""
    source = open_source(
        X, y, intercept, missing, options or {}, progress, folds=folds, seed=seed, like=like
    )
    return Training(source, sparse)


def coefficients(path: _core.Path, intercept: bool) -> Floats:
    """Return a row of coefficients for each function of a path, the bias first."""
    slopes = path.slopes.T
    coef = np.empty((len(slopes), intercept + slopes.shape[1]))
    coef[:, intercept:] = slopes
    if intercept:
        coef[:, 0] = path.levels - np.einsum("kj,j->k", slopes, path.center)
    return coef
