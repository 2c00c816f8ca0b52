import numpy as np
import pytest
import scipy.sparse

import leastwise as lw

X = np.random.default_rng(0).standard_normal((30, 2))
y = X.sum(axis=1)


def spoiled(array, place, value):
    array = array.astype(object if isinstance(value, str) else float)
    array[place] = value
    return array


REFUSALS = [
    (
        (spoiled(X, ([17, 20], 1), np.nan), y),
        {},
        ValueError,
        r"'x2' is NaN in row 17 \(and in 1 more",
    ),
    ((X, spoiled(y, 4, np.nan)), {}, ValueError, "'y' is NaN in row 4"),
    (
        (spoiled(X, (3, 0), -np.inf), y),
        {"missing": "drop"},
        ValueError,
        "'x1' is infinite in row 3",
    ),
    ((np.ma.masked_equal(X, X[5, 1]), y), {}, ValueError, "row 5"),
    ((X, y[:-1]), {}, ValueError, "29 rows, but X has 30"),
    ((X[None], y), {}, ValueError, "dimensions"),
    (([[1, 2], [3]], [1, 2]), {}, ValueError, "rectangular"),
    ((X[:0], y[:0]), {}, ValueError, "no rows"),
    ((X * np.nan, y), {"missing": "drop"}, ValueError, "no rows"),
    ((X[:, :0], y), {"intercept": False}, ValueError, "nothing to fit"),
    ((X,), {}, TypeError, "y is required"),
    ((X + 1j, y), {}, TypeError, "complex"),
    ((X.astype(str), y), {}, TypeError, "text"),
    ((spoiled(X, (6, 1), "1.5"), y), {}, TypeError, "text .* row 6, column 1"),
    ((X, scipy.sparse.csr_array(y[:, None])), {}, TypeError, "sparse"),
    ((X, y), {"weights": spoiled(np.ones(30), 8, -1)}, ValueError, "negative.* row 8"),
    ((X, y), {"weights": spoiled(np.ones(30), 8, np.nan)}, ValueError, "weights is NaN in row 8"),
    ((X, y), {"weights": spoiled(np.ones(30), 8, np.inf)}, ValueError, "infinite in row 8"),
    ((X, y), {"weights": np.zeros(30)}, ValueError, "every weight is zero"),
    ((X, y), {"weights": np.ones(29)}, ValueError, "weights has 29 rows"),
    ((X, y), {"frequency": np.full(30, 1.5)}, ValueError, "whole number"),
    ((X, y), {"solver": "svd"}, ValueError, "solver must be one of"),
    ((X, y), {"missing": "ignore"}, ValueError, "missing must be one of"),
    ((X, y), {"aliased": "keep"}, ValueError, "aliased must be one of"),
    ((X, y), {"intercept": "no"}, TypeError, "True or False"),
    ((X, y), {"wieghts": y}, TypeError, "wieghts"),
    ((X * 1e200, y * 1e-140), {}, ValueError, "too small for a float64"),
    ((X.T * 1e200, y[:2] * 1e-140), {}, ValueError, "is too small"),
    ((X * 1e-300, y * 1e300), {}, ValueError, "too large for a float64"),
    ((np.tile(X.T, (2, 1)), y[:4]), {"solver": "ldlt"}, ValueError, "LDLT cannot be accurate"),
]


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"), REFUSALS, ids=[r[3] for r in REFUSALS]
)
def test_bad_input_is_refused_with_its_cause(arguments, options, error, message):
    with pytest.raises(error, match=message):
        lw.ols(*arguments, **options)


@pytest.mark.parametrize("options", [{}, {"solver": "qr"}, {"aliased": "drop"}])
@pytest.mark.parametrize(("n", "p", "k"), [(50_000, 3, 1), (5, 90, 1), (40, 2, 70)])
def test_every_path_finds_the_place_of_a_nan(n, p, k, options):
    table = np.random.default_rng(1).standard_normal((n, p + k))
    table[n - 2, -1] = np.nan
    with pytest.raises(ValueError, match=f"'y{k}' is NaN in row {n - 2}"):
        lw.ols(table[:, :p], table[:, p:], **options)
    table[n - 1, p - 1] = np.inf
    with pytest.raises(ValueError, match=f"'x{p}' is infinite in row {n - 1}"):
        lw.ols(table[:, :p], table[:, p:], **options)


@pytest.mark.parametrize("shape", [(2_000_000, 400_000), (300_000, 400_000)])
def test_a_problem_too_large_for_memory_is_refused_before_any_work(shape):
    with pytest.raises(lw.TooLargeError, match=r"needs \d+ GB"):
        lw.ols(np.broadcast_to(1.0, shape), np.broadcast_to(1.0, shape[0]))


def test_predict_refuses_other_columns_and_infinity():
    fit = lw.ols(X, y)
    with pytest.raises(ValueError, match="3 columns, but the fit has 2"):
        fit.predict(np.ones((4, 3)))
    with pytest.raises(ValueError, match="single row"):
        fit.predict(X[0])
    with pytest.raises(ValueError, match="'x2' is infinite in row 9"):
        fit.predict(spoiled(X, (9, 1), np.inf))
    assert fit.predict(X[:0]).shape == (0,)


def test_a_single_weight_is_refused():
    with pytest.raises(ValueError, match="weights must have a value for each row"):
        lw.ols([1, 2, 3], [1, 3, 2], weights=2)
