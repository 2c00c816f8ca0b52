"""Every estimator behaves as scikit-learn requires."""

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import leastwise.sklearn as ours

every_estimator = pytest.mark.parametrize("name", ours.__all__)


# The checks fit wide and constant data, and skip those that need SciPy's array API switch.
@pytest.mark.filterwarnings("ignore::leastwise.AliasedWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@every_estimator
def test_check_estimator_passes(name):
    results = check_estimator(getattr(ours, name)(), on_fail=None)
    unpassed = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    unpassed.pop("check_array_api_input", None)
    if name == "LogisticClassifier":
        # These checks have more terms than rows, which only a penalty can fit.
        for kind in "dense", "sparse":
            error = unpassed.pop(f"check_sample_weight_equivalence_on_{kind}_data")
            assert "more terms" in str(error)
    assert len(results) > 40
    assert unpassed == {}


@every_estimator
def test_column_names_are_checked(name):
    check_dataframe_column_names_consistency(name, getattr(ours, name)())


@every_estimator
def test_a_pipeline_is_tuned_in_other_processes(name):
    rng = np.random.default_rng(0)
    X = rng.normal(5, 2, (300, 3))
    y = 1 + rng.poisson(np.exp(1 + 0.2 * X[:, 0]))
    model = getattr(ours, name)()
    if is_classifier(model):
        y = np.where(y > 8, "many", "few")
    pipeline, option = make_pipeline(StandardScaler(), model), f"{name.lower()}__fit_intercept"
    parallel, serial = (
        GridSearchCV(pipeline, {option: [False, True]}, cv=3, n_jobs=jobs, error_score="raise")
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for jobs in (2, 1)
    )
    np.testing.assert_array_equal(parallel, serial)
    assert serial[1] > 0.3
    assert is_classifier(model) or serial[1] > serial[0]
