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
