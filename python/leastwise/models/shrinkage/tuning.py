"""Choosing an amount of shrinkage from estimates of its error."""

from collections.abc import Callable

import numpy as np

from ... import _core
from ..._options import check_choice
from ..._types import Array, Data, Floats
from ...fits.shrinkage import ErrorCurve
from ...inputs.folds import fold_labels
from ...sources.source import Source
from .training import Training


def folds_to_use(candidates: Floats | None, folds: Data, rule: str) -> Data:
    """Check the options of cross-validation, and return `folds` unless there is no choice."""
    check_choice("rule", rule, ("min", "1se"))
    if folds is None:
        raise ValueError('folds must be a count, "loo" or a label for each row, not None.')
    fold_labels(folds)
    return folds if candidates is None or candidates.ndim else None


def require_folds(training: Training, option: str) -> None:
    """Refuse to cross-validate on moments that have no folds."""
    if not training.has_folds:
        raise ValueError(
            f"Moments have no folds to cross-validate on. Pass one number as {option}=, or pass "
            "the rows."
        )


def fold_errors(training: Training, fit_without: Callable[[Training, int], _core.Path]) -> Floats:
    """Return the root mean squared error of each candidate (rows) on each fold (columns)."""
    errors = [
        test.errors(fit_without(part, left_out), fold)
        for part, left_out, test, fold in training.splits()
    ]
    return np.column_stack(errors)


def choose_by_folds(
    training: Training, candidates: Array, errors: Floats, unit: float, rule: str
) -> ErrorCurve:
    """Choose from the result of `fold_errors`."""
    with np.errstate(over="ignore", invalid="ignore"):
        losses = np.square(errors / unit)
    return choose_from_losses(
        candidates, losses, training.fold_shares(), unit, rule, training.source
    )


def choose_from_losses(
    candidates: Array, losses: Floats, shares: Floats, unit: float, rule: str, source: Source
) -> ErrorCurve:
    """Choose from each candidate's mean loss on each fold, given each fold's share of Σw."""
    with np.errstate(over="ignore", invalid="ignore"):
        error = losses @ shares
        # This is glmnet's standard error, so that "1se" makes the same choice on uneven folds.
        se = np.sqrt(np.square(losses - error[:, None]) @ shares / (len(shares) - 1))
    return choose(
        candidates, error, se, unit, f"{len(shares):,}-fold{source.fold_kind.adjective}", rule
    )


def choose(
    candidates: Array, error: Floats, se: Floats, unit: float, method: str, rule: str
) -> ErrorCurve:
    """Choose among candidates that run from the most shrinkage to the least.

    The errors are in multiples of `unit` squared, which keeps them in range.
    """
    best = int(np.argmin(error))
    if not np.isfinite(error[best]):
        raise ValueError(
            f"The {method} error is undefined: some row is fitted exactly, whatever its y. "
            "Give more rows, a count as folds=, or one number as penalty=."
        )
    # Errors that differ only by rounding are a tie, which the simpler model wins.
    allowed = error[best] * (1 + 1e-12) + (np.nan_to_num(se[best]) if rule == "1se" else 0)
    with np.errstate(over="ignore"):
        return ErrorCurve(
            candidates=candidates,
            error=error * unit * unit,
            se=se * unit * unit,
            method=method,
            rule=rule,
            best=best,
            chosen=int(np.argmax(error <= allowed)),
        )
