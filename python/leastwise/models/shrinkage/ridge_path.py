"""Ridge for many penalties at once, and estimates of each one's error."""

from dataclasses import replace

import numpy as np

from ... import _core
from ..._core import Scaling
from ..._types import Floats
from ...inputs.rows import Rows
from ...sources.memory import MemorySource
from .spectrum import Spectrum, decompose
from .training import Training
from .tuning import fold_errors

_FEW_DEGREES = 10
# Below this share of y's variance, float64 residuals have too few digits of their own.
_LEAST_REST = 1e-8


def default_penalties(spectrum: Spectrum) -> Floats:
    """Return 100 penalties, from one that leaves almost nothing to one that changes nothing."""
    values = spectrum.values if len(spectrum.values) else np.ones(1)
    # No direction is best served by a penalty below its eigenvalue times the noise's share over n.
    noise = spectrum.rest / spectrum.problem.rows
    share = 1e-4 if spectrum.problem.wide else min(max(noise / 10, 1e-9), 1e-4)
    top, bottom = 1e3 * values[0], share * values[-1]
    # Slopes that a smaller penalty allows would cancel in predictions, leaving too few digits.
    floors = 1e-18 * spectrum.reach
    bottom = floors[spectrum.values < floors].max(initial=bottom)
    penalties: Floats = top * (bottom / top) ** (np.arange(100) / 99)
    least = penalties[_least_supported(spectrum, penalties)]
    return np.asarray(top * (least / top) ** (np.arange(100) / 99))


def _least_supported(spectrum: Spectrum, penalties: Floats) -> int:
    """Find the last of the decreasing penalties whose estimated error is more than luck.

    With few degrees of freedom left, the residuals can be small by chance while the fit is wild.
    Such a penalty needs a marginal likelihood near the best, or else an error that is smaller than
    that of the others even at its 99.9% upper limit.
    """
    n, free = spectrum.problem.rows, spectrum.problem.free_terms
    spare, last = n - free - len(spectrum.values), len(penalties) - 1
    if spare >= _FEW_DEGREES or spectrum.problem.constant_response or not spectrum.cross.any():
        return last
    from scipy.special import chdtri

    lost = _lost_shares(spectrum, penalties)
    freedom = spare + lost.sum(axis=0)
    squares = (spectrum.rest if spare else 0) + spectrum.projections**2 @ lost
    likelihood = (np.log(lost).sum(axis=0) - (n - free) * np.log(squares)) / 2
    unlikely = (freedom < _FEW_DEGREES) & (likelihood < likelihood.max() - 3)
    unlikely[: likelihood.argmax()] = False
    likely = max(int(unlikely.argmax()) - 1, 0) if unlikely.any() else last
    errors = generalized_errors(spectrum, penalties)[0]
    better = errors * freedom < errors[likely] * chdtri(freedom, 0.999)
    return int(np.flatnonzero(better).max(initial=likely))


def filters(spectrum: Spectrum, penalties: Floats) -> Floats:
    """Return 1 / (value + penalty): directions × penalties."""
    return 1 / (spectrum.values[:, None] + penalties)


def ridge_slopes(spectrum: Spectrum, penalties: Floats) -> Floats:
    """Return a column of θ for each penalty."""
    return spectrum.slopes(spectrum.cross[:, None] * filters(spectrum, penalties))


def degrees_of_freedom(spectrum: Spectrum, penalties: Floats) -> Floats:
    """Return the trace of each penalty's hat matrix."""
    return spectrum.problem.free_terms + spectrum.values @ filters(spectrum, penalties)


def ridge_fold_errors(training: Training, scaling: Scaling, penalties: Floats) -> Floats:
    """Refit the decreasing `penalties` without each fold, on that training set's own scales."""

    def fit_without(part: Training, fold: int) -> _core.Path:
        spectrum = decompose(part, scaling, fold, least_penalty=penalties[-1])
        return spectrum.problem.restore(ridge_slopes(spectrum, penalties))

    return fold_errors(training, fit_without)


def generalized_errors(spectrum: Spectrum, penalties: Floats) -> tuple[Floats, Floats]:
    """Return GCV (Golub, Heath and Wahba 1979), and its standard error under normal noise."""
    n, lost = spectrum.problem.rows, _lost_shares(spectrum, penalties)
    spare = n - spectrum.problem.free_terms - len(spectrum.values)
    rss = (spectrum.rest if spare else 0) + spectrum.projections**2 @ lost**2
    slack = (spare + lost.sum(axis=0)) / n
    error = np.divide(rss, slack**2, out=np.full(len(penalties), np.inf), where=slack > 0)
    return error, error * np.sqrt(2 / n)


def leave_one_out_errors(
    spectrum: Spectrum, rows: Rows, scaling: Scaling, penalties: Floats
) -> tuple[Floats, Floats]:
    """Return the exact leave-one-out error of each penalty, and its standard error."""
    problem = spectrum.problem
    if problem.wide:
        error, fourths = _wide_leave_one_out(spectrum, penalties)
    elif spectrum.rest < _LEAST_REST and not problem.constant_response:
        error, fourths = _nearly_exact_leave_one_out(spectrum, rows, scaling, penalties)
    else:
        error, fourths = _tall_leave_one_out(spectrum, rows, penalties, 0.0)
    with np.errstate(invalid="ignore", divide="ignore"):
        se = np.sqrt(np.maximum(fourths - error**2, 0) / (problem.rows - 1))
    return np.where(np.isnan(error), np.inf, error), se


def _lost_shares(spectrum: Spectrum, penalties: Floats) -> Floats:
    """The share of each direction that each penalty removes. Zero stands for its limit."""
    positive = np.maximum(penalties, 1e-30 * spectrum.values.min(initial=1.0))
    return np.asarray(positive * filters(spectrum, positive))


def _tall_leave_one_out(
    spectrum: Spectrum, rows: Rows, penalties: Floats, removed: Floats | float
) -> Floats:
    """`removed` is the coefficients, on the directions, of a fit that was taken out of y."""
    problem, values = spectrum.problem, spectrum.values[:, None]
    directions = spectrum.leading_vectors() * spectrum.metric[:, None]
    lost, solution = penalties * filters(spectrum, penalties), spectrum.cross / spectrum.values
    coefficients = np.column_stack([solution, (solution + removed)[:, None] * lost])
    leverages = np.column_stack([1 / values, lost / values])
    if len(loadings := problem.free_loadings):
        directions -= problem.free_root @ (loadings[:, :-1] @ directions)
        directions = np.hstack([directions, problem.free_root])
        unshrunk = np.eye(1, len(penalties) + 1)
        leverages = np.vstack([leverages, np.tile(unshrunk, (len(loadings), 1))])
        coefficients = np.vstack([coefficients, loadings[:, -1:] * unshrunk])
    unit = problem.unit[:-1]
    directions /= np.where(unit > 0, unit, 1)[:, None]
    return _core.ridge_leave_one_out(rows, problem, directions, coefficients, leverages)


def _nearly_exact_leave_one_out(
    spectrum: Spectrum, rows: Rows, scaling: Scaling, penalties: Floats
) -> Floats:
    """The errors are linear in y, so take the least-squares fit out of it without cancellation."""
    theta = ridge_slopes(spectrum, np.zeros(1))
    path = spectrum.problem.restore(theta)
    fitted = _core.Solution(coef=path.slopes, center=path.center, level=path.levels)
    rows = replace(rows, y=rows.spread(_core.exact_residuals(rows, fitted)))
    rest = decompose(Training(MemorySource([rows])), scaling)
    ratio = rest.problem.unit[-1] / spectrum.problem.unit[-1]
    removed = theta[:, 0] / np.where(rest.metric > 0, rest.metric, 1) @ rest.leading_vectors()
    sums = _tall_leave_one_out(rest, rows, penalties, removed / ratio)
    return np.asarray(sums * [[ratio**2], [ratio**4]])


def _wide_leave_one_out(spectrum: Spectrum, penalties: Floats) -> Floats:
    """Leverages near 1 would cancel, so 1 − leverage is summed from what the penalty removes."""
    problem, left = spectrum.problem, spectrum.left
    assert left is not None
    lost, squares, projections = _lost_shares(spectrum, penalties), left**2, spectrum.projections
    slack = 1 - problem.free_leverage - squares.sum(axis=1)
    outside = slack > 1e-12
    outside &= problem.rows > spectrum.problem.free_terms + len(spectrum.values)
    residuals = np.where(outside, problem.columns[:, -1] - left @ projections, 0)[:, None]
    residuals = residuals + left @ (projections[:, None] * lost)
    slack = np.where(outside, slack, 0)[:, None] + squares @ lost
    slack[(slack == 0) | (problem.free_leverage > 1 - 1e-12)[:, None]] = np.nan
    losses = (residuals / slack) ** 2  # times the rows' weights
    return np.stack([losses.sum(axis=0), (losses**2 / problem.row_weights[:, None]).sum(axis=0)])
