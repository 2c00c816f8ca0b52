"""The posterior under a normal–inverse-gamma prior: least squares, with the prior as more rows."""

import math
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._types import Floats
from ...errors import listing
from ...fits.bayes import BayesFit
from ...fits.posterior import Posterior
from ...fits.prior import NormalInverseGamma, triangular_root
from .interruptible import interruptible
from .spectrum import ROUNDING, Spectrum, correct_digits
from .training import Training


class _Prior(NamedTuple):
    """A `NormalInverseGamma`'s normal part, with an entry for each term."""

    mean: Floats
    deviation: Floats | None
    root: Floats


class _Update(NamedTuple):
    """The normal part of the posterior. The terms are about `center`, as in a `Posterior`."""

    center: Floats
    terms: Floats
    squares: float  # the sum of squares that the mean leaves, over the rows and the prior
    log_gain: float  # half the log of the posterior precision's determinant over the prior's
    condition: float
    scale: Floats
    basis: Floats
    filters: Floats
    deviation: Floats | None  # these two as in a `NormalInverseGamma`
    root: Floats


def update_prior(training: Training, spectrum: Spectrum, prior: NormalInverseGamma) -> BayesFit:
    """Combine a prior with the rows that `spectrum` describes."""
    problem, bias = spectrum.problem, int(spectrum.problem.intercept)
    normal = _for_terms(prior, training.schema.names)
    rows = _equivalent_rows(spectrum)
    few = normal.deviation is not None and len(rows) + len(normal.root) < len(normal.mean)
    solve = _update_low_rank if few and problem.wide else _update_dense
    update = solve(normal, rows, problem.mean[:-1], bias)
    squares = update.squares + spectrum.rest * (problem.root_weight * problem.unit[-1]) ** 2
    shape, scale = prior.shape + problem.rows / 2, float(prior.scale + squares / 2)
    log_evidence = (
        (problem.log_weight - problem.rows * math.log(2 * math.pi)) / 2
        - update.log_gain
        + (prior.shape * math.log(prior.scale) - shape * math.log(scale))
        + (math.lgamma(shape) - math.lgamma(prior.shape))
    )
    level = update.terms[:1] if bias else np.zeros(1)
    path = _core.Path(center=update.center, levels=level, slopes=update.terms[bias:])
    error = (spectrum.gram_error * update.condition + 16 * ROUNDING) * update.condition
    # The prior identifies every coefficient.
    solution = training.solution(problem, path, correct_digits(error)).replace(aliased=[])
    return BayesFit(
        schema=training.schema,
        solution=solution,
        n_dropped=training.source.n_dropped,
        log_evidence=log_evidence,
        solver="svd" if update.deviation is not None else "qr",
        mixture=Posterior(
            unit=1.0,
            scale=update.scale,
            basis=update.basis,
            df=2 * shape,
            weights=np.ones(1),
            noise=np.array([scale / shape]),
            noise_unit=1.0,
            shifts=np.zeros((len(update.filters), 1)),
            filters=update.filters[:, None],
            unseen=None if update.deviation is None else np.ones(1),
        ),
        conjugate=NormalInverseGamma.of_fields(
            mean=solution.coef[:, 0],
            shape=shape,
            scale=scale,
            deviation=update.deviation,
            root=update.root,
            schema=training.schema,
        ),
    )


def _for_terms(prior: NormalInverseGamma, names: list[str]) -> _Prior:
    count = len(names)
    for part in (prior.mean, prior.deviation, prior.root):
        if part is not None and part.ndim and part.shape[-1] != count:
            raise ValueError(
                f"The prior describes {part.shape[-1]} coefficients, but the fit has {count}: "
                f"{listing(names)}."
            )
    for labels in prior.labels:
        if any(
            label != name and label in names for label, name in zip(labels, names, strict=False)
        ):
            raise ValueError(
                f"The prior is labelled {listing(labels)}, but the coefficients are in the order "
                f"{listing(names)}."
            )
    return _Prior(
        np.full(count, prior.mean),
        None if prior.deviation is None else np.full(count, prior.deviation),
        np.empty((0, count)) if prior.root is None else prior.root,
    )


def _equivalent_rows(spectrum: Spectrum) -> Floats:
    """Rows of [1, x − mean, y] with the cross-products of the real ones, but for y's RSS."""
    problem, bias = spectrum.problem, int(spectrum.problem.intercept)
    unit = problem.unit
    rows = np.zeros((bias + len(spectrum.values), bias + len(unit)))
    rows[:bias, :bias], rows[:bias, -1] = 1, problem.mean[-1]
    rows[bias:, bias:-1] = (spectrum.leading_vectors() * np.sqrt(spectrum.values)).T * unit[:-1]
    rows[bias:, -1] = spectrum.projections * unit[-1]
    return rows * problem.root_weight


def _moved(rows: Floats, offset: Floats, bias: int) -> Floats:
    """Rewrite rows of [1, x] as rows of [1, x + offset]."""
    moved = rows.copy()
    if bias:
        moved[:, 1:] += rows[:, :1] * offset
    return moved


def _update_dense(prior: _Prior, rows: Floats, center: Floats, bias: int) -> _Update:
    """QR about the rows' own mean, so that a large offset costs no digits."""
    count, root = len(prior.mean), prior.root
    if prior.deviation is not None:
        root = np.vstack([np.diag(1 / prior.deviation), root])
        root = triangular_root(root) if len(prior.root) else root
    start = prior.mean.copy()
    start[:bias] += center @ prior.mean[bias:]
    stacked = np.zeros((count + len(rows) + 1, count + 1))
    stacked[:count, :-1] = _moved(root, -center, bias)
    stacked[count:-1] = rows
    stacked[count:-1, -1] -= rows[:, :-1] @ start
    r = interruptible(triangular_root, stacked)
    scale = 1 / np.abs(r[:count, :count]).max(axis=0)
    basis = interruptible(np.linalg.inv, r[:count, :count] * scale)
    return _Update(
        center=center,
        terms=start + scale * np.linalg.solve(r[:count, :count] * scale, r[:count, -1]),
        squares=float(r[-1, -1] ** 2),
        log_gain=float(np.log(np.abs(r.diagonal()[:count] / root.diagonal())).sum()),
        condition=float(np.linalg.norm(basis)),
        scale=scale,
        basis=basis,
        filters=np.ones(count),
        deviation=None,
        root=_moved(r[:count, :count], center, bias),
    )


def _update_low_rank(prior: _Prior, rows: Floats, center: Floats, bias: int) -> _Update:
    """For fewer rows than terms: the prior changes only in the directions that the rows span."""
    deviation = prior.deviation
    assert deviation is not None
    design = _moved(rows[:, :-1], center, bias)
    target = np.concatenate([np.zeros(len(prior.root)), rows[:, -1] - design @ prior.mean])
    stacked = np.vstack([prior.root, design]) * deviation
    right, singular, left = interruptible(np.linalg.svd, stacked.T, full_matrices=False)
    before = np.linalg.svd(stacked[: len(prior.root)].T, compute_uv=False)
    filters, projections = 1 / (1 + singular**2), left @ target
    return _Update(
        center=np.zeros(len(center)),
        terms=prior.mean + deviation * (right @ (singular * filters * projections)),
        squares=float(projections**2 @ filters),
        log_gain=float(np.log1p(singular**2).sum() - np.log1p(before**2).sum()) / 2,
        condition=math.sqrt(filters.max() / filters.min()) if len(filters) else 1.0,
        scale=deviation,
        basis=right,
        filters=filters,
        deviation=deviation,
        root=(right * singular).T / deviation,
    )
