"""The results of generalised least squares."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._options import check_level
from .._types import Data, Floats
from ..inputs.reading import reread_rows
from ..inputs.rows import Rows
from ..saving import saved
from .base import Interval
from .estimates import Prediction
from .inference import InferenceFit


@saved("gls", inference="method sigma loglik solver unbiased_sigma error_parameters")
class GLSFit(InferenceFit):
    """A fit whose errors have a covariance that is known up to the factor σ²."""

    title: ClassVar[str] = "Generalised least squares"

    method: str
    """"reml" or "ml": the likelihood behind `sigma`, `loglik`, `aic` and `bic`."""
    sigma: float
    """The errors' standard deviation where the covariance and the weight are 1."""
    loglik: float
    solver: str
    unbiased_sigma: float
    """`sigma` on n − rank degrees of freedom, whatever the method."""
    error_parameters: int
    """How many were estimated: σ, and perhaps ρ."""

    @property
    def aic(self) -> float:
        """Akaike's information criterion, which counts σ and an estimated ρ."""
        return 2 * (self.rank + self.error_parameters) - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; REML counts n − rank observations."""
        count = self.df_resid if self.method == "reml" else self.n
        return math.log(count or math.nan) * (self.rank + self.error_parameters) - 2 * self.loglik

    @property
    def _error_scale(self) -> float:
        return self.unbiased_sigma

    @property
    def _error_model(self) -> str:
        return "known covariance"

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | {
            "Errors": self._error_model,
            "Residual deviation": self.sigma,
            f"Log-likelihood ({self.method.upper()})": self.loglik,
            "AIC": self.aic,
            "BIC": self.bic,
        }


@saved("gls_ar1", inference="rho last_residual")
class AR1Fit(GLSFit):
    """A fit with AR(1) errors. `predict` ignores their memory, and `forecast` uses it."""

    intervals: ClassVar[tuple[str, ...]] = ("confidence", "prediction")

    rho: float
    """The correlation of consecutive errors."""
    last_residual: float
    """The residual of the last row, times the root of its weight."""

    @property
    def is_serial(self) -> bool:
        return True

    def forecast(
        self,
        X: Data,
        *,
        history: Data = None,
        interval: Interval | None = None,
        level: float = 0.95,
        weights: Data = None,
    ) -> Floats | Prediction:
        """Predict the rows that follow the series, adding ρᵏ times its last residual at step k.

        Args:
            X: The next rows, in time order.
            history: The series so far, of which only the last row counts: a table, `(X, y)` or
                `(X, y, weights)`. By default it ends where the fit's rows did. An interval needs
                it, because a fit keeps no rows.
            interval: "confidence" or "prediction", as in `predict`. Both take ρ as known.
            level: The interval's coverage.
            weights: The next rows' weights, if the fit is weighted.
        """
        mean = self.predict(X)
        given = self._interval_weights(X, "prediction", weights, len(mean))
        with np.errstate(divide="ignore"):
            spread = 1.0 if given is None else 1 / np.sqrt(given, dtype=np.float64)
        memory = self.rho ** np.arange(1, len(mean) + 1)
        residual, last_row = self.last_residual, None
        if history is not None:
            residual, last_row = self._end_of(history)
        mean += memory * residual * spread
        if interval is None:
            return mean
        self._check_interval(interval)
        if last_row is None:
            raise ValueError(
                "A forecast's interval depends on the series' last row, which a fit does not "
                "keep. Pass history=, as a table or as (X, y)."
            )
        encoder = self.schema.encoder
        z = _core.predict(encoder, encoder.encode(X), _whitening(self.solution), True)
        z -= np.outer(memory * spread, last_row)
        assert self.errors.meat is not None
        variances = ((z @ self.errors.meat) * z).sum(axis=1)
        if interval == "prediction":
            variances += (1 - memory * memory) * spread * spread
        half = np.sqrt(variances) * (self._critical_value(check_level(level)) * self._error_scale)
        return Prediction(mean=mean, lower=mean - half, upper=mean + half)

    def _end_of(self, history: Data) -> tuple[float, Floats]:
        """The last row's residual and whitened columns, each times the root of its weight."""
        X, y, weights = (
            (*history, None, None)[:3] if type(history) is tuple else (history, None, None)
        )
        rows = reread_rows(self.schema, X, y, "drop", {"weights": weights})
        if "weights" in self.schema.options and rows.weights is None:
            raise ValueError("This fit is weighted, so pass history=(X, y, weights).")
        last = rows.subset(np.array([rows.size - 1]))
        root = 1.0 if last.weights is None else math.sqrt(last.take(last.weights)[0])
        return root * self.row_residuals(last)[0], root * whitened_rows(self, last)[0]

    @property
    def _error_model(self) -> str:
        return (
            f"AR(1), ρ = {self.rho:.6g} ({'estimated' if self.error_parameters > 1 else 'given'})"
        )


def whitened_rows(fit: InferenceFit, rows: Rows) -> Floats:
    """The rows in use times the fit's root."""
    zeros = np.broadcast_to(0.0, (len(rows.y), fit.rank))
    return -_core.residuals(replace(rows, y=zeros), _whitening(fit.solution), True)


def _whitening(solution: _core.Solution) -> _core.Solution:
    """The linear function whose outputs are a row's whitened columns."""
    return _core.Solution(coef=solution.root, center=solution.center, level=solution.center_root)
