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


def test_rows_that_have_no_prediction_are_not_drawn():
    x, noise = np.random.default_rng(0).normal(size=(2, 81))
    table = {"x": x, "y": x + 2 * noise > 0, "firm": np.arange(81) // 40}
    figure = lw.logistic("y ~ x | firm", table).plot(table)
    assert len(dots(figure.axes[0])[0]) == 80
