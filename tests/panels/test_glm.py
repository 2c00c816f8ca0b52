import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.panels import KINDS, dummies, panel

D = panel(firms=12)
RNG = np.random.default_rng(3)
D["positive"] = RNG.gamma(8, (10 + D.x / 3 + D.firm / 4) / 8)
D["event"] = D.y + RNG.logistic(size=600) > 0.5
D["spread"] = RNG.negative_binomial(2, 2 / (2 + np.exp(1 + D.x / 4 + D.firm / 10)))


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("count", {"family": "poisson", "offset": "log(w)"}),
        ("count", {"family": "tweedie", "power": 1.5}),
        ("spread", {"family": "negative_binomial"}),
        ("cbind(count, spread)", {"family": "binomial"}),
        *[("event", {"family": "binomial", "link": k}) for k in ("logit", "probit", "cloglog")],
        *[
            ("positive", {"family": family, "link": link})
            for family in ("gamma", "gaussian")
            for link in ("log", "identity", "inverse")
        ],
    ],
    ids=str,
)
def test_every_family_gives_the_fit_of_dummies(response, options):
    for errors in {}, {"se": "HC1", "weights": "w"}:
        fit = lw.glm(f"{response} ~ x + v | firm + year", D, **options, **errors)
        full = lw.glm(f"{response} ~ x + v + C(firm) + C(year)", D, **options, **errors)
        assert_allclose(fit.coef, full.coef[1:3], 1e-8)
        assert_allclose(fit.se, full.se[1:3], 1e-7)
    assert_allclose(fit.predict(D), full.predict(D), 1e-7)
    for figure in "deviance", "null_deviance", "aic", "dispersion", "df_resid":
        expected = pytest.approx(getattr(full, figure), rel=1e-7, nan_ok=True)
        assert getattr(fit, figure) == expected, figure
    assert fit.digits >= 9


@pytest.mark.parametrize("kind", KINDS)
def test_poisson_meets_its_score_equations_in_any_units(kind):
    table = panel(kind, 1000, firms=90).eval("count = count + 1")
    fit = lw.poisson("count ~ x + v | worker + firm + year", table)
    with lw.errors.silenced():
        residuals = np.nan_to_num(fit.residuals(table))
    columns = np.column_stack([table.x, table.v, dummies(table, ["worker", "firm", "year"])])
    assert np.abs(residuals @ columns).max() < 1e-8
    moved = table.assign(x=table.x * 1e8, v=table.v + 1e9)
    again = lw.poisson("count ~ x + v | worker + firm + year", moved)
    assert_allclose(again.coef * [1e8, 1], fit.coef, 1e-10)
    assert_allclose(again.se * [1e8, 1], fit.se, 1e-8)


def test_leverage_errors_are_exact_with_one_factor():
    full = lw.poisson("count ~ x + C(firm)", D, se="HC3")
    assert_allclose(lw.poisson("count ~ x | firm", D, se="HC3").se, full.se[1], 1e-8)


def test_perfect_levels_and_the_singletons_that_they_leave_are_dropped():
    extra = D[:3].assign(firm=[50, 50, 0], year=[0, 9, 9], count=[0, 0, 4])
    fit = lw.poisson("count ~ x | firm + year", pd.concat([D, extra]), cluster="firm")
    assert_allclose(fit.se, lw.poisson("count ~ x | firm + year", D, cluster="firm").se, 1e-9)
    assert (fit.n, fit.n_singletons) == (600, 3)
    assert "1 row alone in a level, 2 rows fitted perfectly" in str(fit.summary())


def test_rows_that_two_factors_fit_perfectly_together_are_dropped():
    """The only rows between two groups are zeros, and all go from one's firms to the other's."""
    other = D.assign(firm=D.firm + 50, year=D.year + 50)
    bridge = D[:2].assign(year=50, count=0)
    fit = lw.poisson("count ~ x | firm + year", pd.concat([D, other, bridge]))
    assert fit.n == 1200
    assert_allclose(fit.coef, lw.poisson("count ~ x | firm + year", D).coef, 1e-9)


def test_such_rows_are_found_where_they_weigh_little_in_a_large_panel():
    table = panel("mobility", 20_000)
    bridge = table[:3].assign(worker=[0, 9000, 9000], firm=9000, count=[0, 1, 2])
    fit = lw.poisson("count ~ x | worker + firm", pd.concat([table, bridge]))
    assert fit.n_singletons == 1 + lw.poisson("count ~ x | worker + firm", table).n_singletons


def test_separation_by_a_predictor_is_raised_or_dropped():
    table = D.assign(s=np.sqrt(D.firm) + ((D["count"] == 0) & (D.year == 1)) * D.w)
    with pytest.raises(lw.SeparationError, match="'s'"):
        lw.poisson("count ~ x + s | firm", table)
    fit = lw.poisson("count ~ x + s | firm", table, separation="drop")
    rest = table[(table["count"] > 0) | (table.year != 1)]
    assert (fit.separated.n, fit.separated.terms) == (600 - len(rest), ("s",))
    assert_allclose(fit.coef, [lw.poisson("count ~ x | firm", rest).coef[0], 0], 1e-9)
    with pytest.raises(lw.SeparationError, match="'x'"):
        lw.logistic("e ~ x | firm", D.assign(e=D.x > D.firm / 10))


def test_an_explained_predictor_is_aliased():
    table = D.assign(age=np.sqrt(D.firm) + 1e3 * D.year)
    with pytest.warns(lw.AliasedWarning, match="'age'"):
        fit = lw.poisson("count ~ age + x | firm + year", table)
    assert_allclose(fit.predict(table), lw.poisson("count ~ x | firm + year", D).predict(D), 1e-8)


def test_small_binomial_levels_warn_and_show_in_the_summary():
    with pytest.warns(lw.SmallLevelsWarning, match="5 rows"):
        fit = lw.logistic("event ~ x | worker", D)
    assert "biased" in str(fit.summary())
    assert "biased" not in str(lw.logistic("event ~ x | firm", D).summary())


def test_a_frequency_is_the_same_as_repeating_the_row():
    table = D.assign(k=np.arange(600) % 3)
    fit = lw.poisson("count ~ x | worker", table, frequency="k", cluster="firm")
    repeated = lw.poisson("count ~ x | worker", table.loc[D.index.repeat(table.k)], cluster="firm")
    assert (fit.n, fit.n_singletons) == (repeated.n, repeated.n_singletons)
    assert_allclose([fit.se[0], fit.loglik], [repeated.se[0], repeated.loglik], 1e-8)


def test_a_fit_pickles():
    fit = lw.poisson("count ~ x | firm", D)
    assert pickle.loads(pickle.dumps(fit)).fixed_effects == fit.fixed_effects


def test_an_iteration_that_does_not_converge_raises():
    with pytest.raises(lw.ConvergenceError):
        lw.poisson("count ~ x | firm", D, offset=1e5 * D.z)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.poisson("count ~ x | firm", D, penalty=1.0), "penalty"),
        (lambda: lw.logistic("event ~ x | firm", D, firth=True), "firth"),
        (lambda: lw.poisson("count ~ x | firm", [D, D]), "in memory"),
        (lambda: lw.poisson("y ~ x | firm", D), "row"),
        (lambda: lw.poisson("count ~ x | firm", D).diagnostics(D), "leverage"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
