"""Every family has a picture of its fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.glm import fit, problem

pytestmark = pytest.mark.usefixtures("closed_figures")


@pytest.fixture
def closed_figures():
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("name", ["gamma inverse", "multinomial"])
@pytest.mark.parametrize("options", [{}, {"penalty": [0.1, 0.01], "folds": 2}])
def test_the_line_is_the_predicted_mean(name, options):
    X, y = problem(name, 100, 1)
    found = fit(name, X, y, **options)
    (line,) = (line for line in found.plot(X, y).axes[0].lines if line.get_gid() == "fit")
    mean = found.predict(line.get_xdata())
    assert_allclose(line.get_ydata(), mean[:, 1] if name == "multinomial" else mean)


def test_many_columns_show_the_curve_of_held_out_deviance():
    X, y = problem("multinomial", 100)
    figure = lw.multinomial(X, y, penalty=[0.1, 0.01], folds=2).plot(X, y)
    assert figure.axes[2].get_ylabel() == "Mean deviance"
    found = lw.multinomial(X, y)
    (dots,) = (x for x in lw.plots.coefficients(found, output=2).lines if x.get_gid() == "coef")
    assert_allclose(np.sort(dots.get_xdata()), np.sort(found.coef[1:, 1]))
