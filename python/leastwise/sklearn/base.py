"""What every estimator does around its model function."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _core
from .._options import check_switch
from .._types import Data, Floats
from ..fits.base import Fit
from ..inputs.rows import DROP_ADVICE, Rows
from ..models.shrinkage.options import read_candidates
from ..saving.migration import upgrade_estimator
from .validation import read_features, read_training_rows, reading_by_name


class LinearModel(BaseEstimator):  # type: ignore[misc]
    """An estimator of `X @ coef_.T + intercept_`.

    Attributes:
        fit_: The leastwise fit, with its summary, errors and intervals. Where the targets of a
            2-D y are fitted one at a time, a list of fits.
    """

    multi_output: ClassVar[bool] = False
    refused: ClassVar[tuple[str, ...]] = ()
    """A namesake's switches that ask for something that this estimator cannot do."""

    fit_intercept: bool

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        """Return one fit, or one for each target."""
        raise NotImplementedError

    def _fit(self, X: Data, y: Data, weights: Data) -> Self:
        with self._all_or_nothing():
            rows = read_training_rows(self, X, y, weights)
            self._keep(self._fit_rows(rows), rows)
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Check the parameters, and leave the estimator as it was if fitting fails."""
        for name in self.refused:
            if getattr(self, name):
                kind = type(self).__name__
                raise ValueError(
                    f"{kind} cannot honour {name}={getattr(self, name)!r}. Leave it out, or use "
                    f"sklearn.linear_model.{kind}."
                )
        before = self.__dict__.copy()
        try:
            yield
        except BaseException as error:
            self.__dict__ = before
            _reword(error)
            raise

    def _keep(self, fits: Sequence[Fit], rows: Rows) -> None:
        if hasattr(self, "feature_names_in_"):
            fits = [reading_by_name(fit) for fit in fits]
        coef = self._coefficients(fits)
        slopes = coef[:, int(rows.schema.intercept) :]
        self.fit_ = fits[0] if len(fits) == 1 else list(fits)
        self.coef_ = slopes if self._is_2d(rows) else slopes[0]
        self.intercept_: Any = 0.0
        if rows.schema.intercept:
            self.intercept_ = coef[:, 0] if rows.y.ndim == 2 or len(coef) > 1 else coef[0, 0]
        # The targets' centres may differ, if only in their last digits.
        center = fits[0].solution.center
        shifts = np.array([center - fit.solution.center for fit in fits])
        levels = np.concatenate([fit.solution.level for fit in fits]) + (shifts * slopes).sum(1)
        self._as_fitted, self._center, self._levels = self._fingerprint(), center, levels
        if hasattr(self, "max_iter"):  # scikit-learn then requires a count; ours is of solves
            self.n_iter_ = 1

    def _coefficients(self, fits: Sequence[Fit]) -> Floats:
        """Return a row for each linear function, the intercept first."""
        return np.vstack([fit.coef.T for fit in fits])

    def _is_2d(self, rows: Rows) -> bool:
        """Whether `coef_` has a row for each target. The namesakes differ on a y of one column."""
        return rows.y.ndim == 2 and rows.y.shape[1] > 1

    @property
    def _first_fit(self) -> Any:
        if not hasattr(self, "fit_"):
            check_is_fitted(self, "fit_")
        return self.fit_[0] if isinstance(self.fit_, list) else self.fit_

    def _function(self) -> _core.Solution:
        """Return the linear function, following any edit of `coef_`.

        The fit's own centre keeps the digits that a large intercept would cancel.
        """
        slopes = np.asarray(self.coef_).T
        if self._fingerprint() == self._as_fitted:
            return _core.Solution(coef=slopes, center=self._center, level=self._levels)
        level = np.full(slopes.shape[1:] or 1, self.intercept_)
        return _core.Solution(coef=slopes, center=np.zeros(len(slopes)), level=level)

    def _fingerprint(self) -> bytes:
        return np.asarray(self.coef_).tobytes() + np.asarray(self.intercept_).tobytes()

    def _linear(self, X: Data) -> Floats:
        if not hasattr(self, "fit_"):
            # A model may be given its coefficients by hand.
            check_is_fitted(self, ["coef_", "intercept_"])
            array = validate_data(self, X, reset=False, accept_sparse=True)
            return np.asarray(array @ np.asarray(self.coef_).T + self.intercept_)
        x, schema = read_features(self, X, reset=False), self._first_fit.schema
        try:
            return _core.predict_without_gaps(
                schema.encoder, x, self._function(), np.ndim(self.coef_) == 2
            )
        except ValueError as error:
            _reword(error)
            raise

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_estimator(state))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self.multi_output
        return tags


class Regressor(RegressorMixin, LinearModel):  # type: ignore[misc]
    """A linear model of a numeric target."""

    def predict(self, X: Data) -> Floats:
        """Predict the target for each row."""
        return self._linear(X)


class WeightedRegressor(Regressor):
    """A regressor in which a weight of k is the same as k copies of the row."""

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model, and return this estimator."""
        return self._fit(X, y, sample_weight)


def bounds_of(positive: bool) -> tuple[float, None] | None:
    """Translate `positive=`."""
    check_switch("positive", positive)
    return (0, None) if positive else None


def read_amounts(given: Data, name: str) -> Floats:
    """Check an amount of shrinkage, or a sequence of them."""
    values = read_candidates(given, name)
    if values is None:
        raise TypeError(f"{name} must be a number or a sequence of numbers, not None.")
    return values


def _reword(error: BaseException) -> None:
    """Estimators have no `missing=` to advise."""
    if DROP_ADVICE in str(error):
        error.args = (
            str(error).replace(DROP_ADVICE, "Impute or remove the missing values first."),
        )
