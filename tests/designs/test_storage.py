"""Every way of storing a sparse matrix means what SciPy says, and a broken one is refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import leastwise as lw
from support.sparse import assert_close, mixed, words

X, LINEAR, _ = mixed()
Y = LINEAR + np.sin(np.arange(600))
DENSE = lw.ols(X.toarray(), Y)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_every_format_gives_the_dense_fit(form, kind):
    matrix = kind(X).asformat(form)
    assert_close(lw.ols(matrix, Y).coef, DENSE.coef)
    assert_close(DENSE.predict(matrix), DENSE.predict(X.toarray()))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([sparse.csr_array, sparse.csc_array]),
    st.sampled_from([np.int32, np.int64]),
    st.sampled_from([np.float64, np.float32, np.int64, np.int8, np.uint8, np.bool_]),
)
def test_duplicate_unsorted_and_zero_entries_mean_what_toarray_says(seed, kind, width, dtype):
    rng = np.random.default_rng(seed)
    lines, length = (60, 8) if kind is sparse.csr_array else (8, 60)
    starts = np.append(0, np.cumsum(rng.integers(0, length // 2, lines)))
    values = (rng.integers(0, 120, starts[-1]) * rng.choice([1, 1.01])).astype(dtype)
    matrix = kind((values, rng.integers(0, length, starts[-1]), starts), (60, 8))
    matrix.indices, matrix.indptr = matrix.indices.astype(width), matrix.indptr.astype(width)
    before, y = (matrix.data.copy(), matrix.indices.copy()), rng.normal(size=60)
    found, expected = (lw.ridge(x, y, penalty=0.1) for x in (matrix, matrix.toarray()))
    assert_close(found.coef, expected.coef)
    assert_close(found.predict(matrix), expected.predict(matrix.toarray()))
    np.testing.assert_array_equal(matrix.data, before[0])
    np.testing.assert_array_equal(matrix.indices, before[1])


def put(name, place, value):
    return lambda matrix: getattr(matrix, name).__setitem__(place, value)


def shorten(name):
    return lambda matrix: setattr(matrix, name, getattr(matrix, name)[:-1])


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(
    "damage",
    [
        put("indices", 7, -1),
        put("indices", -1, 600),
        put("indptr", 0, 1),
        put("indptr", 3, 0),
        put("indptr", 3, 10**9),
        put("indptr", -1, 10**9),
        shorten("indptr"),
        shorten("indices"),
        shorten("data"),
        lambda matrix: setattr(matrix, "indices", matrix.indices + 0.5),
    ],
)
def test_malformed_index_arrays_are_refused(form, damage):
    matrix = X.asformat(form, copy=True)
    damage(matrix)
    for call in (lambda: lw.ols(matrix, Y), lambda: DENSE.predict(matrix)):
        with pytest.raises(ValueError, match="sparse matrix is malformed"):
            call()


def test_coordinates_out_of_range_are_refused_before_scipy_converts_them():
    matrix = X.tocoo(copy=True)
    matrix.row[0] = 10**8
    with pytest.raises(ValueError, match="sparse matrix is malformed"):
        lw.ols(matrix, Y)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinite")])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_value_that_is_not_finite_is_named_with_its_place(value, word, is_wide):
    matrix, y = words()[:2] if is_wide else (X, Y)
    matrix = matrix.tolil()
    matrix[17, 25] = value
    with pytest.raises(ValueError, match=f"column 'x26' is {word} in row 17"):
        lw.ridge(matrix, y, penalty=1)


def test_only_real_predictors_may_be_sparse():
    with pytest.raises(TypeError, match="complex"):
        lw.ols(X * 1j, Y)
    with pytest.raises(TypeError, match=r"y\.toarray"):
        lw.ols(X, sparse.csr_array(Y[:, None]))
