import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

import leastwise as lw
from support.panels import KINDS, dummies, panel, slopes, within

THREE = ["worker", "firm", "year"]
FORMULA = "y ~ x + v | worker + firm + year"
D = panel()


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", KINDS)
def test_slopes_are_those_of_the_dummies_in_any_units(kind, weights):
    table = panel(kind, 1000, firms=90)
    expected = slopes(table, ["x", "v"], THREE, weights)
    assert_allclose(lw.ols(FORMULA, table, weights=weights).coef, expected, 1e-11)
    moved = table.assign(x=table.x * 1e8, v=table.v + 1e9, y=table.y + 1e9)
    fit = lw.ols(FORMULA, moved, weights=weights, cluster="firm")
    assert_allclose(fit.coef * [1e8, 1], expected, 1e-11)
    assert_allclose(
        fit.se * [1e8, 1], lw.ols(FORMULA, table, weights=weights, cluster="firm").se, 1e-9
    )
    assert fit.digits >= 11


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_extreme_units_change_nothing(scale):
    fit, plain = lw.ols(FORMULA, D.assign(x=D.x * scale, y=D.y * scale)), lw.ols(FORMULA, D)
    assert_allclose(fit.coef, plain.coef * [1, scale], 1e-11)
    assert_allclose(fit.se, plain.se * [1, scale], 1e-11)


@pytest.mark.parametrize("size", [1, 1e6, 1e12])
@pytest.mark.parametrize("gap", [1, 1e-5])
def test_digits_never_overstates(size, gap):
    """In a balanced panel, two sets of means give the exact residuals."""
    rng = np.random.default_rng(1)
    a, b = np.divmod(np.arange(96), 8)
    x, v, u = rng.normal(size=(3, 96))
    X = np.column_stack(
        [x + size * rng.normal(size=12)[a], x + gap * v + size * rng.normal(size=8)[b]]
    )
    y = X.sum(axis=1) + u
    left = []
    for column in (*X.T, y):
        grid = np.array([Fraction(value) for value in column]).reshape(12, 8)
        grid = grid - grid.sum(axis=1, keepdims=True) / 8
        left.append((grid - grid.sum(axis=0) / 12).ravel())
    (p, q, s), (_, r, t) = [[first @ second for second in left] for first in left[:2]]
    exact = np.array([r * s - q * t, p * t - q * s]) / (p * r - q * q)
    with lw.errors.silenced():
        fit = lw.ols(X, y, absorb=[a, b])
    if fit.aliased:
        assert size * 1e-14 > gap
        return
    norms, exact = np.sqrt([float(p), float(r)]), exact.astype(float)
    error = np.linalg.norm((fit.coef - exact) * norms) / np.linalg.norm(exact * norms)
    assert error <= 10**-fit.digits
    assert fit.digits >= 11 or size > 1 or gap < 1


def test_a_long_chain_beside_a_well_connected_core_is_solved():
    """The noise is orthogonal to every dummy and to x, so the true slope is the fitted one."""
    rng = np.random.default_rng(2)
    links = np.column_stack([np.arange(3000), np.arange(1, 3001)])
    firm = np.vstack([links, rng.integers(3000, 4500, (9000, 2))]).repeat(2, axis=1).ravel()
    worker = np.arange(len(firm)) // 4
    x = rng.normal(size=len(firm) // 2).repeat(2) + np.tile([1, -1], len(firm) // 2)
    noise = np.tile([1, -1, -1, 1], len(firm) // 4) * rng.normal(size=worker[-1] + 1)[worker]
    effects = rng.normal(size=4500).cumsum()[firm] + rng.normal(size=worker[-1] + 1)[worker]
    fit = lw.ols(x, 2 * x + effects + noise, absorb=[worker, firm])
    assert fit.coef[0] == pytest.approx(2, rel=1e-12)
    assert fit.e_in == pytest.approx(np.mean(noise**2), rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [{}, {"se": "HC0"}, {"se": "HC1"}, {"se": "HAC", "lags": 3}, {"cluster": "year"}],
    ids=str,
)
def test_errors_and_figures_equal_those_of_dummies(options):
    fit = lw.ols("y ~ x + v | worker + firm", D, weights="w", **options)
    full = lw.ols("y ~ x + v + C(worker) + C(firm)", D, weights="w", **options)
    assert fit.names == ["x", "v"]
    assert_allclose(fit.cov, full.cov[1:3, 1:3], 1e-9)
    for figure in "n", "rank", "df_resid", "sigma", "r2", "r2_adj", "e_in", "loglik", "aic":
        assert getattr(fit, figure) == pytest.approx(getattr(full, figure), rel=1e-10), figure
    assert_allclose(fit.predict(D), full.predict(D), 1e-9, 1e-9)
    assert_allclose(fit.residuals(D), full.residuals(D), 1e-9, 1e-9)
    assert fit.e_out(D[::2]).value == pytest.approx(full.e_out(D[::2]).value, rel=1e-9)


@pytest.mark.parametrize("se", ["HC2", "HC3"])
def test_leverage_errors_are_exact_with_one_factor_and_refused_with_two(se):
    table = D.assign(k=1 + D.year % 2)
    options = {"weights": "w", "frequency": "k", "se": se}
    full = lw.ols("y ~ x + v + C(worker)", table, **options)
    assert_allclose(lw.ols("y ~ x + v | worker", table, **options).se, full.se[1:3], 1e-10)
    with pytest.raises(ValueError, match="only with one absorbed factor"):
        lw.ols("y ~ x | worker + year", D, se=se)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.lists(st.integers(1, 25), min_size=1, max_size=4))
def test_any_graph_gives_the_fit_rank_and_predictions_of_dummies(seed, sizes):
    rng = np.random.default_rng(seed)
    factors = [f"f{k}" for k in range(len(sizes))]
    table = pd.DataFrame(
        {f: rng.integers(0, size, 90) for f, size in zip(factors, sizes, strict=True)}
    )
    if seed % 2:
        table = table * 2 + rng.integers(0, 2, (90, 1))  # two separate groups
    table = table.assign(x=rng.normal(size=90), y=rng.normal(size=90))
    kept = table
    while (alone := sum(~kept.duplicated(f, keep=False) for f in factors) > 0).any():
        kept = kept[~alone]
    if len(kept) < 3 or len(kept) < (rank := np.linalg.matrix_rank(dummies(kept, factors))) + 2:
        return
    fit = lw.ols(f"y ~ x | {' + '.join(factors)}", table)
    assert (fit.n, fit.n_singletons) == (len(kept), 90 - len(kept))
    assert_allclose(fit.coef, slopes(kept, ["x"], factors), 1e-9)
    assert fit.rank == rank + 1 if len(sizes) < 3 else fit.rank > rank

    new = kept.apply(lambda column: rng.permutation(column))
    both = dummies(pd.concat([kept, new]), factors)
    old, wanted = both[: len(kept)], both[len(kept) :]
    mix = np.linalg.lstsq(old.T, wanted.T, rcond=1e-10)[0].T
    expected = mix @ (kept.y - fit.coef[0] * kept.x) + fit.coef[0] * new.x.to_numpy()
    expected[np.abs(mix @ old - wanted).max(axis=1) > 1e-8] = np.nan
    with lw.errors.silenced():
        assert_allclose(fit.predict(new), expected, 1e-7, 1e-7)


def test_the_rank_of_a_three_way_gravity_model_is_exact():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.indices((6, 6, 4)).reshape(3, -1).T, columns=["i", "j", "t"])
    table = table[table.i != table.j].assign(x=rng.normal(size=120), y=rng.normal(size=120))
    crossed = table.assign(
        a=table.i * 9 + table.j, b=table.i * 9 + table.t, c=table.j * 9 + table.t
    )
    fit = lw.ols("y ~ x | i:j + i^t + j:t", table)
    assert fit.rank == 1 + np.linalg.matrix_rank(dummies(crossed, "abc"))
    assert_allclose(fit.coef, slopes(crossed, ["x"], "abc"), 1e-10)
    assert fit.fixed_effects["j:t"][0, 0] == 0


def test_effects_add_up_to_predictions_and_are_zero_first_in_each_group():
    table = pd.concat([D, D.assign(worker=D.worker + 500, firm=D.firm + 500, y=-D.y)])
    fit = lw.ols("y ~ x | worker + firm", table.assign(x=table.x + 100))
    workers, firms = fit.fixed_effects.values()
    assert firms[0] == firms[500] == 0 != firms[1]
    total = (table.x + 100) * fit.coef[0] + table.worker.map(workers) + table.firm.map(firms)
    assert_allclose(total, fit.predict(table.assign(x=table.x + 100)), 1e-9, 1e-9)
    assert "worker (240), firm (48); worker and firm form 2 separate groups" in str(fit.summary())
    with pytest.warns(lw.AliasedWarning, match="NaN in row 1"):
        found = fit.predict({"x": [0, 0], "worker": [0, 0], "firm": [3, 503]})
    assert_array_equal(np.isnan(found), [False, True])


def test_singletons_are_dropped_repeatedly_and_have_no_prediction():
    tail = D[:3].assign(worker=[0, 900, 900], firm=[800, 800, 801])
    fit = lw.ols("y ~ x | worker + firm", pd.concat([D, tail]), cluster="firm")
    assert_allclose(fit.se, lw.ols("y ~ x | worker + firm", D, cluster="firm").se, 1e-10)
    assert (fit.n, fit.n_singletons) == (600, 3)
    assert 900 not in fit.fixed_effects["worker"]
    assert "3 rows alone in a level" in str(fit.summary())
    with pytest.warns(lw.AliasedWarning):
        assert np.isnan(fit.predict(tail)).all()
    with pytest.raises(ValueError, match="No rows are left"):
        lw.ols("y ~ x | worker:year", D)


def test_unseen_and_missing_levels():
    fit, new = lw.ols("y ~ x | firm", D), D[:3].assign(firm=[1, np.nan, 99])
    with pytest.raises(ValueError, match="'firm' has a level that the fit has not seen in row 2"):
        fit.predict(new)
    assert_array_equal(np.isnan(fit.predict(new, unseen="nan")), [False, True, True])
    with pytest.warns(lw.DroppedRowsWarning):
        assert lw.ols("y ~ x | firm", D.assign(firm=D.firm.where(D.year > 0))).n == 480


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e8, 0), (1e-8, 0), (1, 1e9)])
@pytest.mark.parametrize("kind", ["random", "chain"])
def test_a_predictor_that_the_effects_explain_is_aliased_in_any_units(kind, scale, shift):
    table = panel(kind)
    table["age"] = (np.sin(table.worker) + np.sqrt(table.firm) + table.year) * scale + shift
    table["both"] = table.x + table.age / scale
    with pytest.warns(lw.AliasedWarning, match="'age', 'both'.*fixed effects"):
        fit = lw.ols("y ~ age + x + both + v | worker + firm + year", table)
    assert_allclose(fit.coef[[1, 3]], slopes(table, ["x", "v"], THREE), 1e-10)
    assert np.isfinite(fit.predict(table)).all()
    if not shift:
        with pytest.warns(lw.AliasedWarning):
            assert np.isnan(fit.predict(table.assign(age=table.age + scale))).all()


def test_a_little_variation_within_large_effects_is_kept():
    table = D.assign(x=D.x + 2.0**30 * D.worker / 120 // 1)
    assert_allclose(lw.ols(FORMULA, table).coef, slopes(D, ["x", "v"], THREE), 1e-10)


def test_a_response_that_the_effects_explain_has_zero_slopes():
    fit = lw.ols(FORMULA, D.assign(y=np.sin(D.worker) + D.year / 7))
    assert_array_equal(fit.coef, 0)
    assert fit.r2 == 1


@pytest.mark.parametrize("effects", ["g + post", "worker + year"])
def test_a_variance_that_is_zero_by_construction_is_nan(effects):
    table = D.assign(g=D.worker % 2, post=D.year > 2).eval("treated = g * post")
    with pytest.warns(lw.InferenceWarning, match="zero by construction"):
        assert np.isnan(lw.ols(f"y ~ treated | {effects}", table, cluster="g").se).all()


def test_a_term_is_tested_as_it_is_beside_dummies():
    fit = lw.ols("y ~ C(year) * x + v | firm", D)
    full = lw.ols("y ~ C(year) * x + v + C(firm)", D)
    for term in "year", "x", "year:x":
        assert fit.test(term).statistic == pytest.approx(full.test(term).statistic, rel=1e-9)


def test_a_frequency_is_the_same_as_repeating_the_row():
    table = pd.concat([D, D[:2].assign(worker=[900, 901])], ignore_index=True)
    table["k"] = [*np.arange(600) % 3, 1, 2]
    fit = lw.ols(FORMULA, table, frequency="k", cluster="worker")
    repeated = lw.ols(FORMULA, table.loc[table.index.repeat(table.k)], cluster="worker")
    assert (fit.n, fit.n_singletons, fit.rank) == (repeated.n, 1, repeated.rank)
    assert_allclose(fit.se, repeated.se, 1e-10)


def test_many_responses_are_fitted_as_each_alone():
    fit = lw.ols("cbind(y, z) ~ x + v | worker + firm", D, cluster="firm")
    for k, name in enumerate("yz"):
        alone = lw.ols(f"{name} ~ x + v | worker + firm", D, cluster="firm")
        assert_allclose(fit.se[:, k], alone.se, 1e-10)
        assert_allclose(fit.predict(D)[:, k], alone.predict(D), 1e-9, 1e-9)
        assert fit.r2_within[k] == pytest.approx(alone.r2_within)


def test_factors_and_sparse_columns_are_residualised_like_any_other():
    fit = lw.ols("y ~ x + C(firm) | worker", D, se="HC1")
    X = np.column_stack([D.x, dummies(D, ["firm"])[:, 1:]])
    left = within(pd.DataFrame(X).assign(y=D.y, worker=D.worker), [*range(24), "y"], ["worker"])
    assert_allclose(fit.coef, np.linalg.lstsq(left[:, :-1], left[:, -1])[0], 1e-9)
    for matrix in X, sparse.csr_array(X):
        assert_allclose(lw.ols(matrix, D.y, absorb=D.worker, se="HC1").se, fit.se, 1e-9)


def test_arrays_take_their_levels_again_to_predict():
    X, levels = D[["x", "v"]].to_numpy(), [D.worker, D.firm.astype(str).to_numpy()]
    fit, expected = lw.ols(X, D.y, absorb=levels), lw.ols("y ~ x + v | worker + firm", D)
    assert list(fit.fixed_effects) == ["worker", "factor2"]
    assert_allclose(fit.predict(X, absorb=levels), expected.predict(D), 1e-9, 1e-9)
    assert_allclose(fit.residuals(X, D.y, absorb=levels), expected.residuals(D), 1e-9, 1e-9)
    assert fit.e_out(X, D.y, absorb=levels).value == pytest.approx(fit.e_in)
    with pytest.raises(ValueError, match="Pass absorb="):
        fit.predict(X)


def test_effects_alone_are_the_means():
    fit = lw.ols("y ~ 1 | firm", D, cluster="year")
    assert fit.fixed_effects["firm"] == pytest.approx(D.groupby("firm").y.mean().to_dict())
    assert "firm (24)" in str(fit.summary())
    assert "600 rows" in repr(fit)


def test_cross_validation_is_that_of_dummies():
    found = lw.cross_validate(lw.ols, "y ~ x | firm", D, folds=4)
    assert found.value == pytest.approx(
        lw.cross_validate(lw.ols, "y ~ x + C(firm)", D, folds=4).value
    )


def test_results_do_not_depend_on_the_threads():
    table = panel("local", 60_000).sample(frac=1, random_state=0)
    fit = lw.ols(FORMULA, table, cluster="worker")
    with threadpool_limits(1):
        alone = lw.ols(FORMULA, table, cluster="worker")
    assert_array_equal(fit.coef, alone.coef)
    assert_array_equal(fit.se, alone.se)


def test_a_fit_saves_and_pickles(tmp_path):
    fit = lw.ols("y ~ x | worker + firm:year", D, cluster="firm")
    fit.save(tmp_path / "fit.json")
    fit.save(tmp_path / "small.json", inference=False)
    for again in lw.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert str(again.summary()) == str(fit.summary())
        assert again.fixed_effects == fit.fixed_effects
    with lw.errors.silenced():
        assert_array_equal(lw.load(tmp_path / "small.json").predict(D), fit.predict(D))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.ols(FORMULA, D).predict(D, interval="confidence"), "effects' covariance"),
        (lambda: lw.ols(FORMULA, D).diagnostics(D), "leverage"),
        (lambda: lw.ridge(FORMULA, D), "absorbed only by"),
        (lambda: lw.ols(FORMULA, D, by="year"), "by="),
        (lambda: lw.ols(FORMULA, D, solver="qr"), "qr"),
        (lambda: lw.ols(FORMULA, D, absorb="year"), "cannot be given too"),
        (lambda: lw.ols("y ~ x | firm | year", D), "too many bars"),
        (lambda: lw.ols("y ~ x | firm * year", D), "cannot be absorbed"),
        (lambda: lw.ols("y ~ v | x ~ z", D), "leastwise.iv"),
        (lambda: lw.ols("y ~ x | frim", D), "firm"),
        (lambda: lw.ols(D.x.where(D.index != 7), D.y, absorb=D.firm), "NaN in row 7"),
        (lambda: lw.ols(D.x, D.y, absorb=np.arange(5)), "absorb has 5 rows"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
