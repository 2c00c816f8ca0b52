"""The GLM and non-negative estimators, against their namesakes at tight tolerances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as theirs

import leastwise as lw
import leastwise.sklearn as ours
from support.glm import problem
from support.versions import is_older_than

WEIGHTS = np.linspace(0.5, 3, 300)


def assert_same_fit(fit, expected, X, tolerance=1e-7):
    assert np.shape(fit.coef_) == np.shape(expected.coef_)
    assert_allclose(fit.coef_, expected.coef_, atol=tolerance)
    assert_allclose(fit.intercept_, expected.intercept_, atol=tolerance)
    if hasattr(fit, "classes_"):
        assert_array_equal(fit.predict(X), expected.predict(X))
        assert_allclose(fit.predict_proba(X), expected.predict_proba(X), atol=tolerance)
    else:
        assert_allclose(fit.predict(X), expected.predict(X), atol=30 * tolerance)


@pytest.mark.skipif(is_older_than("1.8"), reason="its parameters were others")
@pytest.mark.parametrize("name", ["logit", "multinomial"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.01, "fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {"b": 5}},
        {"C": 0.05, "l1_ratio": 1},
        {"C": 0.05, "l1_ratio": 0.3},
    ],
)
def test_logistic_regression(name, options):
    X, y = problem(name)
    y = np.array(list("abc"))[y.astype(int)]
    solver = "saga" if "l1_ratio" in options else "newton-cg"
    expected = theirs.LogisticRegression(solver=solver, tol=1e-11, max_iter=9999, **options)
    fit = ours.LogisticRegression(**options).fit(X, y, WEIGHTS)
    assert_same_fit(fit, expected.fit(X, y, WEIGHTS), X)


@pytest.mark.parametrize("name", ["logit", "multinomial"])
def test_no_penalty_is_the_limit_of_a_small_one(name):
    X, y = problem(name)
    limit = ours.LogisticRegression(C=1e9).fit(X, y)
    assert_same_fit(ours.LogisticRegression(C=np.inf).fit(X, y), limit, X)


def test_more_terms_than_rows_are_refused_without_a_penalty():
    X = np.random.default_rng(0).standard_normal((100, 200))
    with pytest.raises(ValueError, match="LogisticRegression"):
        ours.LogisticClassifier().fit(X, X[:, -1] > 0)
    with pytest.raises(ValueError, match="penalty="):
        lw.logistic(X, X[:, -1] > 0, firth=True)
    assert np.abs(ours.LogisticRegression().fit(X, X[:, -1] > 0).coef_).argmax() == 199


@pytest.mark.parametrize("alpha", [0, 0.3])
@pytest.mark.parametrize(
    ("estimator", "name", "options"),
    [
        ("PoissonRegressor", "poisson", {}),
        ("GammaRegressor", "gamma", {}),
        ("TweedieRegressor", "tweedie", {"power": 1.5}),
        ("TweedieRegressor", "gamma", {"power": 3}),
        ("TweedieRegressor", "gaussian", {}),
    ],
)
def test_glm_regressors(estimator, name, options, alpha):
    X, y = problem(name)
    expected = getattr(theirs, estimator)(
        alpha=alpha, solver="newton-cholesky", tol=1e-12, **options
    )
    fit = getattr(ours, estimator)(alpha=alpha, **options).fit(X, y, WEIGHTS)
    assert_same_fit(fit, expected.fit(X, y, WEIGHTS), X)
    assert_allclose(fit.score(X, y), expected.score(X, y), atol=1e-8)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_positive_slopes(name):
    X, y = problem("gaussian", p=8)
    options = {} if name == "LinearRegression" else {"alpha": 0.1, "tol": 1e-13}
    for target in y, np.column_stack([y, -y]):
        fit, expected = (
            getattr(library, name)(positive=True, **options).fit(X, target, WEIGHTS)
            for library in (ours, theirs)
        )
        assert fit.coef_.min() == 0
        assert_same_fit(fit, expected, X, 1e-6)


@pytest.mark.skipif(is_older_than("1.7"), reason="alphas could not be a count")
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("l1_ratio", [0.5, [0.2, 0.9]])
def test_elastic_net_cv(l1_ratio, positive):
    X, y = problem("gaussian", p=8)
    options = {"l1_ratio": l1_ratio, "positive": positive, "alphas": 12, "cv": 3, "tol": 1e-13}
    fit, expected = (library.ElasticNetCV(**options).fit(X, y) for library in (ours, theirs))
    for name in "alpha_", "alphas_", "l1_ratio_", "mse_path_":
        assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-8)
    assert_same_fit(fit, expected, X)
