"""Estimators inside scikit-learn's own, with its splitters, and with coefficients given by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import GroupKFold

import leastwise.sklearn as ours

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = X[:, 0] + rng.normal(size=60)
ALPHAS = [0.01, 0.1, 30.0]


class BySign:
    def split(self, X, y=None, groups=None):
        for sign in -1, 1:
            yield np.flatnonzero(sign * X[:, 1] > 0), np.flatnonzero(sign * X[:, 1] < 0)

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2


def test_ransac_chooses_its_own_sample_size():
    found, expected = (
        linear_model.RANSACRegressor(library.LinearRegression(), random_state=0).fit(X, y)
        for library in (ours, linear_model)
    )
    assert_allclose(found.estimator_.coef_, expected.estimator_.coef_)


@pytest.mark.parametrize(("cv", "groups"), [(BySign(), None), (GroupKFold(3), np.arange(60) % 7)])
@pytest.mark.parametrize(("name", "figure"), [("LassoCV", "mse_path_"), ("RidgeCV", "best_score_")])
def test_a_splitter_gets_the_predictors_and_the_groups(cv, groups, name, figure):
    found = getattr(ours, name)(alphas=ALPHAS, cv=cv).fit(X, y, groups=groups)
    pairs = list(cv.split(X, y, groups))
    expected = getattr(linear_model, name)(alphas=ALPHAS, cv=pairs).fit(X, y)
    assert_allclose(getattr(found, figure), getattr(expected, figure), rtol=1e-3)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
def test_coefficients_given_by_hand_predict(name):
    model = getattr(ours, name)()
    model.coef_, model.intercept_ = np.array([1.0, 2.0]), 3.0
    assert_allclose(model.predict([[1, 1], [0, -1]]), [6, 1])
