"""Standard errors, tests and intervals for any fit whose coefficients have a covariance."""

import math
from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._options import check_level
from .._record import cached, read_only
from .._types import Array, Data, Floats
from ..errors import listing
from ..inputs.rows import Block
from ..saving import saved
from .base import Fit
from .estimates import along_rows, interval_columns, t_bound
from .hypotheses import HypothesisTest, wald_test
from .restrictions import read_restrictions
from .sandwich import Errors
from .serial import SERIAL_KINDS


@saved("inference_fit", inference="errors")
class InferenceFit(Fit):
    """A fit whose coefficients have the covariance scale² · root · meat · rootᵀ.

    The root whitens the columns, so the meat is well conditioned whatever their units.
    """

    intervals: ClassVar[tuple[str, ...]] = ("confidence",)

    errors: Errors = Errors()

    @property
    def rank(self) -> int:
        """The number of independent terms, the bias or the fixed effects included."""
        return self.solution.rank + (self.absorbed.rank if self.absorbed else 0)

    @property
    def se_kind(self) -> str:
        """The kind of standard errors."""
        return self.errors.kind

    @property
    def is_serial(self) -> bool:
        return self.se_kind.startswith(tuple(SERIAL_KINDS.values()))

    @property
    def _error_scale(self) -> Any:
        """A number, or one for each column of `coef`."""
        return 1.0

    @property
    def _df_unclustered(self) -> float:
        """The degrees of freedom of the t distribution; infinite for the normal."""
        return self.df_resid

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom, n − rank."""
        return self.n - self.rank

    @property
    def df_test(self) -> float:
        """The degrees of freedom behind `pvalues`, `conf_int` and `test`; infinite for z tests."""
        return min(self.errors.clusters) - 1 if self.errors.clusters else self._df_unclustered

    @cached
    def se(self) -> Floats:
        """The standard errors of `coef`; NaN for an aliased column."""
        errors = along_rows(self.solution.unit_errors, self.coef)
        if self.errors.meat is not None:
            unit = self.solution.root / self.solution.unit_errors[:, None]
            errors = errors * _root_or_nan(
                self._for_each_meat(lambda meat: ((unit @ meat) * unit).sum(axis=1))
            )
        return read_only(errors * self._output_scale)

    @cached
    def cov(self) -> Floats:
        """The covariance matrix of `coef`; NaN for an aliased column."""
        unit = self.solution.root / self.solution.unit_errors[:, None]
        inner = self._for_each_meat(lambda meat: (unit if meat is None else unit @ meat) @ unit.T)
        errors = along_rows(self.solution.unit_errors, self.coef) * self._output_scale
        covariance = errors[:, None] * inner * errors[None, :]
        return read_only(covariance / 2 + covariance.swapaxes(0, 1) / 2)

    @property
    def statistic(self) -> Floats:
        """Each coefficient over its standard error."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.coef / self.se

    @property
    def pvalues(self) -> Floats:
        """The two-sided p-value of each coefficient against zero."""
        from scipy.special import ndtr, stdtr

        tail, df = -np.abs(self.statistic), self.df_test
        return np.asarray(2 * (ndtr(tail) if math.isinf(df) else stdtr(df, tail)))

    def conf_int(self, level: float = 0.95) -> Floats:
        """Return a row of (lower, upper) for each coefficient."""
        half = self._critical_value(check_level(level)) * self.se
        return np.stack([self.coef - half, self.coef + half], axis=1)

    def test(self, *hypotheses: Data, value: Data = None) -> HypothesisTest:
        """Test hypotheses jointly, by Wald's method on the fit's own rows and covariance.

        Each is the name of a coefficient or of a formula's term, to test that it can be dropped;
        an equation such as "a + 2*b = 1"; a dict of multipliers such as {"a": 1, "b": -1}; or a
        matrix R with a column for each coefficient. `value` is the right-hand side r of
        R · coef = r, by default zero. With no hypothesis, all slopes are tested against zero.
        """
        unknown = np.isnan(self.solution.unit_errors)
        in_model = ~unknown | self.solution.min_norm
        matrix, target = read_restrictions(self.schema, in_model, hypotheses, value)
        if len(faults := np.flatnonzero(matrix.any(axis=0) & unknown)):
            names = [self.names[j] for j in faults]
            raise ValueError(f"Aliased coefficients cannot be tested: {listing(names)}.")
        return wald_test(
            self.solution, self.errors.meat, self._output_scale, self.df_test, matrix, target
        )

    def _critical_value(self, level: float) -> float:
        from scipy.special import ndtri

        tail, df = (1 - level) / 2, self.df_test
        return float(-ndtri(tail) if math.isinf(df) else t_bound(df, tail))

    @property
    def _output_scale(self) -> Any:
        return np.broadcast_to(self._error_scale, self.coef.shape[1:])

    def _for_each_meat(self, compute: Any) -> Floats:
        """Run `compute(meat)` for each column of `coef`, so that the result broadcasts to them."""
        if self.errors.meat is not None and self.errors.meat.ndim == 3:
            return np.stack(
                [compute(meat) for meat in np.moveaxis(self.errors.meat, 2, 0)], axis=-1
            )
        result: Floats = compute(self.errors.meat)
        return result[..., None] if self.coef.ndim == 2 else result

    def _unit_variances(self, x: list[Block]) -> Floats:
        """The variance of each new row's linear predictor, over scale²."""
        return self._for_each_meat(lambda meat: _core.new_row_variances(x, self.solution, meat))

    def _half_width(
        self, x: list[Block], interval: str, level: float, weights: Array | None
    ) -> Floats:
        """A prediction interval takes the noise at unit weight to have the deviation `scale`."""
        variances = self._unit_variances(x)
        if interval == "prediction":
            with np.errstate(divide="ignore"):
                noise = 1 if weights is None else along_rows(1 / weights.astype(float), variances)
            variances += noise
        half: Floats = _root_or_nan(variances) * (self._critical_value(level) * self._output_scale)
        return half

    def _facts(self) -> dict[str, Any]:
        df = self.df_test
        distribution = "normal tests" if math.isinf(df) else f"t on {df:,} degrees of freedom"
        clusters = f", {' and '.join(f'{g:,}' for g in self.errors.clusters)} clusters"
        errors = f"{self.se_kind}{clusters if self.errors.clusters else ''}; {distribution}"
        return {**super()._facts(), "Standard errors": errors}

    def _columns(self, level: float) -> dict[str, Floats]:
        return {
            "coef": self.coef,
            "se": self.se,
            "z" if math.isinf(self.df_test) else "t": self.statistic,
            "p": self.pvalues,
            **interval_columns(self.conf_int(level), level),
        }


def _root_or_nan(variances: Floats) -> Floats:
    """Two-way clustering can give a negative variance, which has no standard error."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(variances)
