"""The held-out errors of least squares, from moments and leverages."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._options import check_choice
from .._types import Floats
from ..fits.least_squares import LeastSquaresFit
from ..fits.sandwich import request_errors
from ..inputs.folds import Folds
from ..inputs.formula.relearning import learns
from ..inputs.rows import Rows
from .model import Options, Shortcuts


@dataclass(frozen=True)
class LeastSquaresShortcuts(Shortcuts):
    """They hold where the columns' span does not depend on the fold."""

    fit: Callable[..., LeastSquaresFit]

    def fold_losses(
        self, rows: Rows, folds: Folds, loss: str | None, options: Options
    ) -> tuple[Floats, Floats] | None:
        schema = rows.schema
        if not (
            _applies(rows, loss, options)
            and folds.is_partition
            and _follows_from_moments(rows, folds, options)
        ):
            return None
        found = _core.fold_errors(rows, folds.codes, folds.count, schema.intercept)
        if len(found.aliased):
            # A fold whose absence lowers the rank has rows that cannot be predicted.
            whole = self._fit_all(rows, options)
            if not np.array_equal(found.aliased, whole.solution.aliased):
                return None
        losses = found.mean_squares
        return losses if schema.many_responses else losses[:, 0], found.weights

    def leave_one_out(self, rows: Rows, loss: str | None, options: Options) -> Floats | None:
        if not _applies(rows, loss, options):
            return None
        fit = self._fit_all(rows, options)
        one_copy = replace(rows, weights=rows.numbers.get("weights"))
        losses = _core.leave_one_out_squares(one_copy, fit.solution)
        return losses if fit.outputs else losses[:, 0]

    def _fit_all(self, rows: Rows, options: Options) -> LeastSquaresFit:
        return self.fit(replace(rows, labels={}), **{**options, "se": "classical", "lags": None})


def _applies(rows: Rows, loss: str | None, options: Options) -> bool:
    # No refit would look at these.
    check_choice("loss", loss or "squared", LeastSquaresFit.losses)
    request_errors(options.get("se", "classical"), False, options.get("lags"))
    is_plain = "absorb" not in rows.labels and options.get("bounds") is None
    return is_plain and not learns(rows.schema, penalised=False)


def _follows_from_moments(rows: Rows, folds: Folds, options: Options) -> bool:
    terms = len(rows.schema.encoder.names) + 1
    return (
        options.get("solver", "auto") in ("auto", "ldlt")
        and options.get("aliased") in (None, "drop")
        and len(rows.schema.responses) <= max(32, 2 * terms)
        # The first few rows nearly always settle whether every training set is tall.
        and any(
            terms <= len(codes) - np.bincount(codes).max()
            for codes in (folds.codes[: 4 * terms], folds.codes)
        )
    )
