"""The results of ridge, the lasso, the elastic net and principal component regression."""

from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._record import ArrayRecord
from .._types import Array, Data, Floats
from ..inputs.rows import Schema
from ..saving import saved
from .base import Fit


@saved("error_curve", "candidates error se method rule best chosen")
class ErrorCurve(ArrayRecord):
    """Each candidate's estimated E_out, from the most shrinkage to the least.

    Where each response chooses for itself, all but `candidates` gain a last axis for them.
    """

    candidates: Array
    """Penalties, or counts of components."""
    error: Floats
    se: Floats
    """The standard error of each of `error`."""
    method: str
    """Such as "10-fold", "leave-one-out" or "GCV"."""
    rule: str
    best: Any
    """The position of the least error."""
    chosen: Any
    """The position that `rule` chose."""

    def __repr__(self) -> str:
        if np.ndim(k := self.chosen):
            return (
                f"{self.method} errors of {len(k):,} responses, each choosing from "
                f"{len(self.candidates)} by rule {self.rule!r}"
            )
        return (
            f"{self.method} error {self.error[k]:.6g} ± {self.se[k]:.3g} at "
            f"{self.candidates[k]:.6g}, chosen from {len(self.candidates)} by rule {self.rule!r}"
        )


def choice_facts(cv: ErrorCurve | None) -> dict[str, Any]:
    """A summary's lines on how an amount was chosen, if it was."""
    if cv is None:
        return {}
    chosen = np.expand_dims(cv.chosen, 0)
    error, se = (np.take_along_axis(values, chosen, 0).flat for values in (cv.error, cv.se))
    texts = [f"{value:.6g} ± {spread:.3g}" for value, spread in zip(error, se, strict=True)]
    return {
        "Chosen by": f"{cv.method} error, rule {cv.rule!r}",
        "Its error": texts if chosen.ndim > 1 else texts[0],
    }


@saved("coefficient_path", "penalties coef l1_ratio schema")
class CoefficientPath(ArrayRecord):
    """The elastic net's solutions for many penalties."""

    penalties: Floats
    coef: Floats
    """A row for each penalty, in the data's own units, the bias first. Classes add an axis."""
    l1_ratio: float

    schema: Schema

    @property
    def names(self) -> list[str]:
        """The name of each column of `coef`."""
        return self.schema.names

    @property
    def n_selected(self) -> Array:
        """How many slopes are not zero, for each penalty."""
        used = np.atleast_3d(self.coef[:, self.schema.intercept :]).any(axis=2)
        return np.asarray(used.sum(axis=1))

    def __repr__(self) -> str:
        return (
            f"Path of {self.coef.shape[1]:,} coefficients over {len(self.penalties)} penalties "
            f"from {self.penalties[0]:.6g} to {self.penalties[-1]:.6g}, l1_ratio={self.l1_ratio:g}"
        )


def as_given(
    given: Floats | None, solved: Floats, coef: Floats, l1_ratio: float, schema: Schema
) -> CoefficientPath:
    """Put a path that was `solved` from the largest penalty in the order that was asked for."""
    if given is not None and not np.array_equal(given, solved):
        order = np.searchsorted(-solved, -given.ravel())
        solved, coef = solved[order], coef[order]
    return CoefficientPath(penalties=solved, coef=coef, l1_ratio=l1_ratio, schema=schema)


@saved("shrinkage_fit", inference="solver")
class ShrinkageFit(Fit):
    """A fit whose slopes are drawn towards zero. Its `aliased` columns are the constant ones."""

    solver: str
    """How it was solved."""

    @property
    def r2(self) -> Any:
        """The share of y's variance explained: uncentred without a bias, NaN for a constant y."""
        residual, total = self.solution.residual_rms, self.solution.total_rms
        r2 = 1 - (residual / np.where(total > 0, total, np.nan)) ** 2
        return self.by_output(np.where(abs(r2) < 1e-15, 0, r2))  # as when every slope is zero

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | {"R²": self.r2}


@saved("tuned_fit", inference="cv")
class TunedFit(ShrinkageFit):
    """A fit with an amount of shrinkage to choose. Shrinkage and choice invalidate p-values."""

    cv: ErrorCurve | None
    """The curve that the choice was made on, or None if the amount was given."""

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | self._amount() | choice_facts(self.cv)

    def _amount(self) -> dict[str, Any]:
        raise NotImplementedError


@saved("ridge", inference="penalty df")
class RidgeFit(TunedFit):
    """A ridge fit."""

    title: ClassVar[str] = "Ridge"

    penalty: Any
    """A number, or an array where the responses have their own. Then `df` is one too."""
    df: Any
    """The effective degrees of freedom: the trace of the hat matrix, so the bias counts 1."""

    @property
    def df_resid(self) -> Any:
        """The residual degrees of freedom, n − df."""
        return self.n - self.df

    def _amount(self) -> dict[str, Any]:
        df = "not found without a Gram" if np.isnan(self.df).any() else self.df
        return {"Penalty": self.penalty, "Effective df": df}


@saved("elastic_net", inference="penalty l1_ratio")
class ElasticNetFit(TunedFit):
    """An elastic net fit. The slopes of the columns left out are exactly zero."""

    title: ClassVar[str] = "Elastic net"

    penalty: Any
    """A number, or an array where the responses have their own."""
    l1_ratio: float

    @property
    def selected(self) -> list[str]:
        """The columns whose slopes are not zero, for any of the responses."""
        names, slopes = self.schema.encoder.names, self.solution.coef[self.schema.intercept :]
        return [names[j] for j in np.flatnonzero(slopes.any(axis=1))]

    def _amount(self) -> dict[str, Any]:
        selected = f"{len(self.selected):,} of {len(self.solution.center):,} columns"
        return {"Penalty": self.penalty, "L1 ratio": self.l1_ratio, "Selected": selected}


@saved("lasso")
class LassoFit(ElasticNetFit):
    """An elastic net fit with `l1_ratio=1`."""

    title: ClassVar[str] = "Lasso"

    @property
    def df_resid(self) -> Any:
        """The rows less the bias and the selected columns. NaN if there is no penalty."""
        used = np.count_nonzero(self.solution.coef[self.schema.intercept :], axis=0)
        left = self.n - self.schema.intercept - used
        return self.by_output(np.where(self.penalty, left, np.nan))


@saved(
    "pcr", inference="components loadings explained_variance explained_variance_ratio column_scale"
)
class PrincipalComponentFit(TunedFit, ArrayRecord):
    """A regression on the leading principal components."""

    title: ClassVar[str] = "Principal component regression"

    components: Any
    """A count, or an array where the responses have their own. The largest says what is kept."""
    loadings: Floats
    """Scaled predictors × components, orthonormal. Each column's largest entry is positive."""
    explained_variance: Floats
    """The population variance of each kept component."""
    explained_variance_ratio: Floats
    """Its share of the scaled columns' total variance."""
    column_scale: Floats
    """What each centred predictor is multiplied by; zero for one that is left out."""

    @property
    def df_resid(self) -> Any:
        """The rows less the components and the bias, or the constant column that serves as one."""
        bias = self.schema.intercept or bool(self.coef[self.column_scale == 0].any())
        return self.n - self.components - bias

    def scores(self, X: Data) -> Floats:
        """Return each row's value on each kept component."""
        encoder, weights = self.schema.encoder, self.loadings * self.column_scale[:, None]
        origin = np.zeros(weights.shape[1])
        scores = _core.Solution(coef=weights, center=self.solution.center, level=origin)
        return _core.predict(encoder, encoder.encode(X), scores, True)

    def _amount(self) -> dict[str, Any]:
        shares = np.append(0, self.explained_variance_ratio.cumsum())
        texts = [
            f"{count:,}, with {shares[count]:.1%} of the predictors' variance"
            for count in np.ravel(self.components)
        ]
        return {"Components": texts if np.ndim(self.components) else texts[0]}
