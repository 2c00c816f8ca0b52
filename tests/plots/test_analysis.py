"""Pictures of effects, means and slopes show their tables' figures, and say what they are."""

import numpy as np
from numpy.testing import assert_allclose

import leastwise as lw
from support.data import dataset

D = dataset("AER", "CPS1985")
FORMULA = "wage ~ education + gender * sector + C(age)"


def dots(ax):
    return [line.get_xydata() for line in ax.lines if line.get_gid() == "coef"]


def bars(ax):
    return [np.array(own.get_segments()) for own in ax.collections if own.get_gid() == "intervals"]


def test_effects_are_drawn_with_their_intervals_and_without_a_long_factor():
    effects = lw.ols(FORMULA, D).effects(D)
    ax = effects.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == effects.names[:4]
    assert_allclose(dots(ax)[0][:, 0], effects.value[:4])
    assert_allclose(bars(ax)[0][:, :, 0].T, [effects.lower[:4], effects.upper[:4]])
    assert FORMULA in ax.get_title("left")
    for phrase in "change in wage", "95% confidence", "gender = female", "levels of age":
        assert phrase in ax.get_xlabel()


def test_means_by_a_factor_are_a_line_for_each_of_its_levels():
    means = lw.ols(FORMULA, D).means("sector", D, by="gender")
    assert_allclose(np.array(dots(means.plot()))[:, :, 1].ravel(), means.value)
    assert "all 3 pairs together" in means.pairs().plot().get_xlabel()


def test_ratios_and_p_values_are_on_logarithmic_axes():
    fit = lw.logistic("union ~ education + gender", D)
    ratios, tests = fit.estimate(fit.names[1:]).plot(exp=True), fit.anova().plot()
    assert ratios.get_xscale() == tests.get_xscale() == "log"
    assert_allclose(dots(ratios)[0][:, 0], np.exp(fit.coef[1:]))
    assert_allclose(dots(tests)[0][:, 0], fit.pvalues[1:])


def test_a_fits_own_picture_keeps_the_tables_units():
    fit = lw.ols(FORMULA, D)
    slopes = [j for j, name in enumerate(fit.names) if j and not name.startswith("age")]
    assert_allclose(dots(fit.plot(D).axes[1])[0][:, 0], fit.coef[slopes])


def test_each_class_but_the_reference_has_slopes():
    fit = lw.multinomial("sector ~ education + gender", D)
    ax = lw.plots.coefficients(fit, output="other")
    assert_allclose(dots(ax)[0][:, 0], fit.coef[1:, 1])
    assert_allclose(bars(ax)[0][:, :, 0], fit.conf_int()[1:, :, 1])
