"""Ridge for many penalties at once, and estimates of each one's error."""

import numpy as np

from ... import _core
from ..._core import Scaling
from ..._types import Floats
from ...inputs.rows import Rows
from .spectrum import Spectrum, decompose
from .training import Training
from .tuning import fold_errors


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
    return np.asarray(top * (bottom / top) ** (np.arange(100) / 99))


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
    spectrum: Spectrum, rows: Rows, penalties: Floats
) -> tuple[Floats, Floats]:
    """Return the exact leave-one-out error of each penalty, and its standard error."""
    problem = spectrum.problem
    if problem.wide:
        error, fourths = _wide_leave_one_out(spectrum, penalties)
    else:
        error, fourths = _tall_leave_one_out(spectrum, rows, penalties)
    with np.errstate(invalid="ignore", divide="ignore"):
        se = np.sqrt(np.maximum(fourths - error**2, 0) / (problem.rows - 1))
    return np.where(np.isnan(error), np.inf, error), se


def _lost_shares(spectrum: Spectrum, penalties: Floats) -> Floats:
    """The share of each direction that each penalty removes. Zero stands for its limit."""
    positive = np.maximum(penalties, 1e-30 * spectrum.values.min(initial=1.0))
    return np.asarray(positive * filters(spectrum, positive))


def _tall_leave_one_out(spectrum: Spectrum, rows: Rows, penalties: Floats) -> Floats:
    problem = spectrum.problem
    directions = spectrum.leading_vectors() * spectrum.metric[:, None]
    shrink, cross = filters(spectrum, penalties), spectrum.cross
    if len(loadings := problem.free_loadings):
        directions -= problem.free_root @ (loadings[:, :-1] @ directions)
        directions = np.hstack([directions, problem.free_root])
        shrink = np.vstack([shrink, np.ones((len(loadings), len(penalties)))])
        cross = np.concatenate([cross, loadings[:, -1]])
    unit = problem.unit[:-1]
    directions /= np.where(unit > 0, unit, 1)[:, None]
    return _core.ridge_leave_one_out(rows, problem, directions, cross[:, None] * shrink, shrink)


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
