import numpy as np
import pytest

import leastwise as lw
from support.drawn import dots


@pytest.mark.parametrize("terms", ["x", "x + w"])
def test_rows_of_many_intercepts_are_drawn_against_their_predictions(terms):
    x, w, y = np.random.default_rng(0).normal(size=(3, 40))
    table = {"x": x, "w": w, "y": y, "firm": np.arange(40) % 4}
    figure = lw.ols(f"y ~ {terms} | firm", table).plot(table)
    expected = lw.ols(f"y ~ {terms} + C(firm)", table).predict(table)
    np.testing.assert_allclose(np.sort(dots(figure.axes[0])[0]), np.sort(expected))
