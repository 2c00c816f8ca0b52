import numpy as np
import pytest
from scipy.interpolate import BSpline

import leastwise as lw
from leastwise.inputs.reading import read_rows

rng = np.random.default_rng(0)
DATA = {"x": rng.exponential(size=40_003), "y": rng.normal(size=40_003)}


@pytest.mark.parametrize("degree", [1, 2, 3, 10])
@pytest.mark.parametrize("inner", [[], [1], [0.5, 1, 1, 3]])
def test_splines_match_scipy_on_between_and_beyond_the_knots(degree, inner):
    x = np.r_[-1, 0, 0.5, 1, 3, 4, 6, np.nan, DATA["x"][:13]]
    rows = read_rows(f"y ~ bs(x, knots={inner}, degree={degree}, bounds=[0, 4])", DATA)
    knots = np.r_[[0] * (degree + 1), inner, [4] * (degree + 1)]
    expected = BSpline(knots, np.eye(len(knots) - degree - 1), degree)(x)[:, 1:]
    found = np.column_stack(rows.schema.encoder.encode({"x": x}))
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("x", [DATA["x"], DATA["x"].round(1)])
def test_knots_are_numpys_quantiles(x):
    layout = read_rows("y ~ bs(x, df=7)", {**DATA, "x": x}).schema.encoder.layout
    np.testing.assert_allclose(layout.states[0][1].knots, np.quantile(x, np.linspace(0, 1, 6)))


def test_polynomials_are_those_of_a_qr_factorisation_on_any_number_of_threads():
    q, r = np.linalg.qr(np.vander(DATA["x"], 5, increasing=True))
    threads, found = lw.info()["threads"], []
    try:
        for count in 1, 3:
            lw.set_threads(count)
            found.append(np.column_stack(read_rows("y ~ poly(x, 4)", DATA).x))
    finally:
        lw.set_threads(threads)
    assert np.array_equal(*found)
    np.testing.assert_allclose(found[0], (q * np.sign(np.diag(r)))[:, 1:], atol=1e-12)
