import numpy as np
import pytest

import leastwise as lw
from support.reference import close


def test_a_row_that_was_fitted_perfectly_has_no_scaled_residual():
    table = {"g": list("aabbcc"), "y": [2, 6, 7, 11, 0, 0]}
    fit = lw.poisson("y ~ g", table, separation="drop")
    with pytest.warns(lw.AliasedWarning, match="residual is NaN in row 4"):
        found = fit.residuals(table, kind="pearson")
    close(found[:4], [-1, 1, -2 / 3, 2 / 3])
    assert np.isnan(found[4:]).all()


@pytest.mark.parametrize("model", [lw.ols, lw.poisson])
@pytest.mark.parametrize("terms", ["a * b", "a:b", "a:b - 1"])
def test_a_loose_bound_does_not_determine_an_empty_cell(model, terms, tmp_path):
    table = {"a": list("ppppqq"), "b": list("uuvvuu"), "y": [1, 3, 11, 13, 5, 7]}
    model(f"y ~ {terms}", table, bounds=(None, 100)).save(tmp_path / "fit.json")
    with pytest.warns(lw.AliasedWarning, match="prediction is NaN in row 0"):
        found = lw.load(tmp_path / "fit.json").predict({"a": list("qqp"), "b": list("vuv")})
    assert np.isnan(found[0])
    np.testing.assert_allclose(found[1:], [6, 12], rtol=1e-7)
