"""Logistic and Poisson regression, without the ridge penalty that scikit-learn's own add."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import d2_tweedie_score
from sklearn.utils.multiclass import type_of_target

from .._types import Array, Data, Floats
from ..fits.base import Fit
from ..inputs.rows import Rows
from ..models.glm import logistic, poisson
from .base import LinearModel, WeightedRegressor
from .validation import read_training_rows


class LogisticClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """Logistic regression of two classes, as `leastwise.logistic`.

    Firth's penalty is on by default, so that separable data have a fit. For more classes, or more
    terms than rows, use `LogisticRegression`.

    Attributes:
        classes_: The two labels. The coefficients give the log-odds of the second.
    """

    def __init__(self, *, firth: bool = True, fit_intercept: bool = True) -> None:
        self.firth = firth
        self.fit_intercept = fit_intercept

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model, and return this estimator."""
        with self._all_or_nothing():
            try:
                rows = read_training_rows(self, X, y, sample_weight, binary=True)
            except ValueError as error:
                if "exactly two classes" in str(error):
                    raise _not_binary(y, error) from None
                raise
            if rows.schema.classes is None:
                raise _not_binary(y, ValueError("y must hold two classes."))
            if (terms := self.n_features_in_ + self.fit_intercept) > rows.size:
                raise ValueError(
                    f"There are more terms ({terms:,}) than rows (n_samples={rows.size:,}), so a "
                    "fit needs a penalty. Use leastwise.sklearn.LogisticRegression."
                )
            self._keep([logistic(rows, firth=self.firth)], rows)
            self.classes_ = np.array(rows.schema.classes, dtype=np.asarray(y).dtype)
            self.intercept_ = np.atleast_1d(self.intercept_)
        return self

    def _is_2d(self, rows: Rows) -> bool:
        return True

    def decision_function(self, X: Data) -> Floats:
        """Return each row's log-odds of the second class."""
        return self._linear(X)[:, 0]

    def predict(self, X: Data) -> Array:
        """Return each row's likelier class."""
        second = self.decision_function(X) > 0
        return self.classes_.take(second)

    def predict_proba(self, X: Data) -> Floats:
        """Return each row's probability of each class."""
        odds = self.decision_function(X)
        probabilities = np.empty((len(odds), 2), order="F")
        # Each comes from its own log-odds, because 1 − p loses a small probability.
        probabilities[:, 1] = self._first_fit.inverse_link(odds)
        probabilities[:, 0] = self._first_fit.inverse_link(np.negative(odds, out=odds))
        return probabilities

    def predict_log_proba(self, X: Data) -> Floats:
        """Return the logarithm of `predict_proba`, without underflow."""
        return np.asarray(-np.logaddexp(0, np.outer(self.decision_function(X), [1, -1])))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _not_binary(y: Data, error: ValueError) -> ValueError:
    """Use the words that scikit-learn's own classifiers do."""
    with np.errstate(invalid="ignore"):  # it casts y to integers before it looks for NaN
        kind = type_of_target(y, input_name="y", raise_unknown=True)
    if kind == "binary":
        return ValueError(f"There is only one class among the rows of positive weight: {error}")
    if kind == "continuous":
        return ValueError(f"Unknown label type: continuous. {error}")
    return ValueError(
        f"Only binary classification is supported: {error}\n"
        "Use LogisticRegression, or wrap this in sklearn.multiclass.OneVsRestClassifier."
    )


class PoissonRegression(WeightedRegressor):
    """Poisson regression with a log link, as `leastwise.poisson`.

    For exposures, fit y / exposure with `sample_weight=exposure`.
    """

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        return [poisson(rows)]

    def predict(self, X: Data) -> Floats:
        """Return each row's expected count."""
        linear = self._linear(X)
        return np.asarray(self._first_fit.inverse_link(linear))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return D², the share of the Poisson deviance that is explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
