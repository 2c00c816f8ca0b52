"""Average effects equal differences of predictions, and their errors those of the delta method."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw


def make_table(n=403, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.uniform(1, 3, n), "z": rng.normal(size=n)}).assign(
        g=rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2]),
        h=rng.random(n) < 0.4,
        w=rng.uniform(0.5, 2, n),
        k=rng.integers(1, 4, n),
        firm=rng.integers(0, 25, n),
    )
    signal = 0.4 * table.x - 0.3 * table.z + 0.5 * (table.g == "b") - 0.8
    return table.assign(
        y=np.exp(signal + 0.3 * rng.normal(size=n)),
        event=signal + rng.logistic(size=n) > 0,
        count=rng.poisson(np.exp(signal)),
        mode=np.digitize(signal + rng.logistic(size=n), [-0.5, 0.7]),
    )


D = make_table()


def by_predictions(fit, table, weights=None):
    """The effects of x, z and g, in that order."""

    def mean(**columns):
        return np.average(fit.predict(table.assign(**columns)), axis=0, weights=weights)

    slopes = [(mean(**{v: table[v] + 1e-5}) - mean(**{v: table[v] - 1e-5})) / 2e-5 for v in "xz"]
    return np.array([*slopes, mean(g="b") - mean(g="a"), mean(g="c") - mean(g="a")])


def errors_by_predictions(fit, table, weights=None):
    """The delta method, with gradients from moving each coefficient by a little of its error."""
    solution, gradients = fit.solution, []
    for k, j in np.ndindex(len(fit.coef_columns) or 1, len(fit.names)):
        step = np.zeros(solution.coef.shape)
        step[j, k - (len(fit.coef_columns) or 1)] = h = 1e-3 * fit.se.reshape(len(step), -1)[j, k]
        level = np.r_[1, solution.center] @ step
        moved = (
            solution.replace(coef=solution.coef + s * step, level=solution.level + s * level)
            for s in (1, -1)
        )
        up, down = (by_predictions(replace(fit, solution=s), table, weights) for s in moved)
        gradients.append((up - down) / (2 * h))
    return np.sqrt(np.einsum("i...,ij,j...->...", gradients, fit.cov, gradients))


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (lw.ols, "y ~ x * z + I(x**2) + g:log(x)", {"se": "HC3"}),
        (lw.logistic, "event ~ poly(x, 2) * g + z", {"cluster": "firm"}),
        (
            lw.glm,
            "event ~ x + z:h + g * h",
            {"family": "binomial", "link": "probit", "weights": "w"},
        ),
        (lw.glm, "event ~ ns(x, df=3) + z + g", {"family": "binomial", "link": "cloglog"}),
        (lw.poisson, "count ~ log(x) + scale(z):x + g + offset(log(x))", {}),
        (lw.glm, "y ~ bs(x, df=4) + I(z * (g == 'b')) + g", {"family": "gamma"}),
        (lw.glm, "y ~ x + z + g", {"family": "gamma", "link": "inverse"}),
        (lw.multinomial, "mode ~ x * z + g", {}),
        (lw.lad, "y ~ x * z + g", {}),
        (lw.bayes, "y ~ x * z + g", {}),
    ],
)
def test_effects_go_through_every_term(model, formula, options):
    fit, weights = model(formula, D, **options), D.w if "weights" in options else None
    found = fit.effects(D, ["x", "z", "g"])
    assert found.names == ["x", "z", "g[b]", "g[c]"]
    assert_allclose(found.value, by_predictions(fit, D, weights), 1e-6)
    assert_allclose(found.se, errors_by_predictions(fit, D, weights), 1e-4)


@pytest.mark.parametrize(
    "term",
    [
        *(
            f"{f}(x)"
            for f in [
                "log2",
                "log10",
                "log1p",
                "exp",
                "expm1",
                "sqrt",
                "cbrt",
                "square",
                "sin",
                "cos",
                "tanh",
            ]
        ),
        *("tan(x / 3)", "asinh(x)", "abs(x - 2)", "pmin(x, 2)", "pmax(z, x)", "I(z / x - x)"),
        *("I(x**z)", "I(-x)", "I(x * (x > 2))", "center(x)", "poly(x, 3, raw=True)", "weeks(t)"),
    ],
)
def test_every_function_has_its_derivative(term):
    table = D.assign(t=pd.to_timedelta(D.x, "D"))
    fit, up, down = lw.ols(f"y ~ {term}", table), table.copy(), table.copy()
    for moved, step in (up, 1e-6), (down, -1e-6):
        moved["x"] += step
        moved["t"] += pd.Timedelta(days=step)
    expected = (fit.predict(up) - fit.predict(down)).mean() / 2e-6
    assert_allclose(fit.effects(table, "t" if "(t)" in term else "x").value, expected, 1e-6)


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.permutations("abc"), st.sampled_from([1e-8, 1, 1e8]), st.sampled_from([0, 1e9]))
def test_nothing_depends_on_reference_levels_or_units(levels, unit, shift):
    table = D.assign(x=np.round(D.x * 64), z=np.round(D.z * 64))
    moved = table.assign(x=table.x + shift, z=table.z * unit, g=pd.Categorical(table.g, levels))
    results = []
    for rows in table, moved:
        fit = lw.logistic("event ~ poly(x, 2) + z * g", rows, cluster="firm")
        effects, means = fit.effects(rows), fit.means("g", rows)
        gap = means.estimate("c - b")
        ordered = np.sort(means.pairs().pvalue)
        results.append([*effects.statistic[:2], gap.value, gap.se, *ordered, *fit.anova().pvalue])
    assert_allclose(*results, 1e-6)


def test_a_plain_slope_far_from_zero_keeps_its_error():
    table = D.assign(x=np.round(D.x * 64))
    near, far = (
        lw.logistic("event ~ x + g", rows).effects(rows)
        for rows in (table, table.assign(x=table.x + 1e9))
    )
    assert_allclose([far.value, far.se], [near.value, near.se], 1e-8)


def test_batches_and_repeats_give_the_effects_of_one_long_table():
    formula = "event ~ x * g + log(x) + z"
    fit, long = lw.logistic(formula, D, frequency="k"), D.loc[D.index.repeat(D.k)]
    expected = lw.logistic(formula, long)
    parts = [part for _, part in D.groupby("g")]
    for rows in D, parts, iter(parts), (part.drop(columns="event") for part in parts):
        found = fit.effects(rows)
        assert_allclose(found.value, expected.effects(long).value, 1e-9)
        assert_allclose(found.se, expected.effects(long).se, 1e-9)
    assert_allclose(fit.means("g", iter(parts)).se, expected.means("g", long).se, 1e-9)


def test_threads_do_not_change_effects():
    from threadpoolctl import threadpool_limits

    table = make_table(60_000)
    fit = lw.logistic("event ~ x * g + z", table)
    with threadpool_limits(1):
        alone = fit.effects(table)
    assert_array_equal(alone.se, fit.effects(table).se)


def test_the_fits_own_table_gives_the_rows_that_were_fitted():
    gaps = D.assign(y=D.y.where(D.x < 2.5), firm=D.firm.where(D.z < 1))
    fit = lw.ols("y ~ x * z", gaps, cluster="firm", missing="drop")
    assert_allclose(fit.effects(gaps).value, fit.effects(gaps.dropna()).value, 1e-12)
    everyone = fit.effects(D[["x", "z"]], "z").value
    assert_allclose(everyone, fit.coef[2] + fit.coef[3] * D.x.mean())


def test_at_fixes_variables_at_each_of_their_values():
    fit = lw.poisson("count ~ x * g + z + offset(log(x))", D)
    found = fit.effects(D, "z", at={"x": [1, 2.5], "g": "b"})
    assert found.names == ["z | x = 1", "z | x = 2.5"]
    expected = [by_predictions(fit, D.assign(x=x, g="b"))[1] for x in (1, 2.5)]
    assert_allclose(found.value, expected, 1e-7)


def test_arrays_have_effects_and_a_penalised_fit_has_no_errors():
    X = D[["x", "z"]].to_numpy()
    fit = lw.logistic(X, D.event, penalty=0.01)
    p, found = fit.predict(X), fit.effects(X)
    assert_allclose(found.value, (p * (1 - p)).mean() * fit.coef[1:])
    assert np.isnan(found.se).all()
    assert "no standard errors" in found.reasons["x1"]
    p = fit.predict(np.column_stack([X[:, 0], np.ones(len(X))]))
    assert_allclose(fit.effects(X, "x1", at={"x2": 1}).value, (p * (1 - p)).mean() * fit.coef[1])


def test_each_response_has_its_own_effects():
    found = lw.ols("cbind(y, count) ~ x * g", D, se="HC1").effects(D)
    for k, response in enumerate(found.outputs):
        alone = lw.ols(f"{response} ~ x * g", D, se="HC1").effects(D)
        assert_allclose([found.value[:, k], found.se[:, k]], [alone.value, alone.se])
    assert len(found.to_frame()) == 6


def test_a_threshold_is_a_factor_and_a_step_has_no_slope():
    fit = lw.ols("y ~ I(x > 2) + floor(z) + sqrt(k - 1)", D)
    found = fit.effects(D)
    assert found.names == ["I(x > 2)[True]", "z", "k"]
    assert_allclose(found.value, [fit.coef[1], np.nan, np.nan])
    assert "no slope" in found.reasons["z"]
    assert "infinite" in found.reasons["k"]


@pytest.mark.filterwarnings("ignore::leastwise.AliasedWarning")
@pytest.mark.parametrize(("model", "y"), [(lw.ols, "y"), (lw.logistic, "event")])
def test_what_needs_an_empty_cell_or_an_aliased_column_is_nan(model, y):
    table = D[~((D.g == "c") & D.h)].assign(twice=2 * D.z + 1)
    fit = model(f"{y} ~ g * h + x + z + twice", table)
    found = fit.effects(table)
    assert set(found.reasons) == {"g[c]", "h[True]", "z", "twice"}
    assert_array_equal(np.isnan(found.value), [name in found.reasons for name in found.names])
    assert "empty cell" in str(found)
    assert np.isnan(fit.means("g", table).pairs().value).tolist() == [False, True, True]
    assert np.isfinite(fit.means("g", table, at={"h": False}).se).all()
    assert np.isnan([fit["z"].value, fit.estimate("twice**2").value]).all()
    short = model(f"{y} ~ g * h + x + z", table)
    assert_allclose(fit.estimate("z + 2*twice").se, short["z"].se)


def test_absorbed_effects_give_the_dummies_slopes_and_differences_but_no_level():
    fit, dummies = lw.ols("y ~ x * g | firm", D), lw.ols("y ~ x * g + C(firm)", D)
    found, expected = fit.effects(D), dummies.effects(D, ["x", "g"])
    assert_allclose([found.value, found.se], [expected.value, expected.se], 1e-8)
    found, expected = fit.means("g", D), dummies.means("g", D)
    assert_allclose(found.value, expected.value, 1e-8)
    assert np.isnan(found.se).all()
    assert "absorbed" in found.reasons["a"]
    assert_allclose(found.pairs().upper, expected.pairs().upper, 1e-8)


@pytest.mark.filterwarnings("ignore::leastwise.AliasedWarning")
def test_a_predictor_that_absorbed_effects_explain_spoils_no_pair():
    table = D.assign(size=D.firm**2)
    fit = lw.ols("y ~ g + size | firm", table)
    assert np.isnan(fit["size"].value)
    expected = lw.ols("y ~ g | firm", table).means("g", table).pairs()
    assert_allclose(fit.means("g", table).pairs().upper, expected.upper)


def test_absorbed_levels_that_were_left_out_are_not_averaged_over():
    table = D.assign(count=D["count"].where(D.firm > 2, 0))
    kept = table[table.firm > 2]
    fit = lw.poisson("count ~ x + g | firm", table)
    found, dummies = fit.effects(table), lw.poisson("count ~ x + g + C(firm)", kept)
    assert_allclose(found.value, dummies.effects(kept, ["x", "g"]).value, 1e-7)
    assert np.isnan(found.se).all()
    assert "absorbed" in found.reasons["x"]


def test_an_instrumented_term_has_its_effect():
    fit = lw.iv("y ~ g | x + I(x**2) ~ poly(I(x + w), 2)", D, se="HC1")
    expected = fit.estimate(f"x + {2 * D.x.mean()} * I(x**2)")
    for table in D, D[["x", "g"]]:
        found = fit.effects(table)["x"]
        assert_allclose([found.value, found.se], [expected.value, expected.se])


def test_a_variance_that_is_zero_by_construction_gives_no_test():
    found = lw.ols("z ~ x", D.assign(z=2 * D.x)).estimate("Intercept")
    assert np.isnan(found.pvalue)
    with pytest.warns(lw.InferenceWarning):
        fit = lw.ols("z ~ h", D, cluster="h")
    assert np.isnan([fit.effects(D).se, fit.means("h", D).pairs().pvalue, fit.anova().pvalue]).all()


def test_a_lag_is_a_variable_of_its_own():
    table = D.assign(day=np.arange(len(D)), before=D.x.shift(), was=D.g.shift())
    fit = lw.poisson("count ~ x + log(lag(x, 1)) * lag(g, 1)", table, time="day", missing="drop")
    plain = lw.poisson("count ~ x + log(before) * was", table, missing="drop")
    found, expected = fit.effects(table[::-1]), plain.effects(table)
    assert found.names == ["x", "lag(x, 1)", "lag(g, 1)[b]", "lag(g, 1)[c]"]
    assert_allclose([found.value, found.se], [expected.value, expected.se])
    assert_allclose(fit.means("lag(g, 1)", table).upper, plain.means("was", table).upper)


def test_results_pickle_and_a_loaded_fit_gives_the_same(tmp_path):
    fit = lw.logistic("event ~ x * g", D)
    fit.save(tmp_path / "fit")
    assert str(lw.load(tmp_path / "fit").effects(D)) == str(fit.effects(D))
    means = fit.means("g", D)
    assert str(pickle.loads(pickle.dumps(means)).pairs()) == str(means.pairs())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.effects(D, "gg"), "no variable 'gg'"),
        (lambda fit: fit.effects(D, at={"g": "q"}), "the levels are 'a', 'b', 'c'"),
        (lambda fit: fit.effects(D, at={"x": "far"}), "holds text, but that column held numbers"),
        (lambda fit: fit.effects(D, at={"x": []}), "a value or a list"),
        (lambda fit: fit.effects(D, at={"x": 0}), r"log\(x\) is infinite"),
        (lambda fit: fit.effects(D.drop(columns="x")), "'x'"),
        (lambda fit: fit.effects(D).to_frame(exp=True), "no ratios"),
        (lambda fit: fit.means("x", D), "is a number, not a factor"),
        (lambda fit: fit.means("g", D, by="g"), "twice"),
        (lambda fit: fit.means("g", D).pairs("Tukey"), "adjust must be one of"),
        (lambda _: lw.ols("y ~ x", D, weights=D.w).effects(D), "need weights="),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(lw.ols("y ~ log(x) + g", D))


def test_means_average_over_a_column_of_lists_in_an_interaction():
    table = {"e": D[["x", "z"]].to_numpy(), "g": D.g, "y": D.y}
    expected = [
        np.linalg.lstsq(own[["x", "z"]].assign(one=1), own.y)[0] @ [D.x.mean(), D.z.mean(), 1]
        for _, own in D.groupby("g")
    ]
    assert_allclose(lw.ols("y ~ e * g", table).means("g", table).value, expected)


@pytest.mark.parametrize(
    ("zone", "text"), [(None, "2021-02-01"), ("CET", "2021-02-01T00:00+01:00")]
)
def test_at_reads_dates_from_text(zone, text):
    table = D.assign(day=pd.date_range("2021-01-01", periods=len(D), tz=zone))
    fit = lw.ols("y ~ day * g", table)
    grid = pd.DataFrame({"g": list("abc"), "day": table.day[31]})
    assert_allclose(fit.means("g", table, at={"day": text}).value, fit.predict(grid))
    with pytest.raises(ValueError, match="'1 Feb 2021' is not one"):
        fit.means("g", table, at={"day": "1 Feb 2021"})
