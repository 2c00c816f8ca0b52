"""Batches whose labels change type, and batches that have nothing to fit."""

import io
import pickle

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leastwise as lw
from support.exact import with_bias
from support.streams import cut

RNG = np.random.default_rng(0)
PANEL = pd.DataFrame(
    {
        "id": np.tile(np.arange(4), 15),
        "t": np.repeat(np.arange(15), 4),
        "x": RNG.normal(size=60),
        "y": RNG.normal(size=60),
        "g": RNG.choice(["a", "b", "c"], 60),
        "hits": RNG.poisson(3, 60) + 1,
        "misses": RNG.poisson(3, 60),
    }
).assign(site=lambda table: table.id % 2, pair=lambda table: table.id // 2)
TIMED = {"time": "t", "panel": "id"}


def on_dask(parts):
    return dask.dataframe.from_map(
        lambda k: parts[k], range(len(parts)), meta=parts[0][:0], enforce_metadata=False
    )


ENGINES = {"list": list, "function": lambda parts: lambda: iter(parts), "dask": on_dask}
engines = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def csv_chunks(table, size):
    return list(pd.read_csv(io.StringIO(table.to_csv(index=False)), chunksize=size))


def lagged_slopes(table, column):
    """By pandas and NumPy, with a dummy for each level of text but the first."""
    earlier = table.groupby("id", dropna=True)[column].shift()
    used = earlier.notna()
    X = earlier[used]
    X = pd.get_dummies(X, drop_first=True) if column != "x" else X.to_frame()
    return np.linalg.lstsq(with_bias(X.to_numpy(float)), table.y[used])[0]


def newey_west(X, residuals, steps, lags):
    weights = np.maximum(1 - np.abs(steps[:, None] - steps) / (lags + 1), 0)
    scores = X * residuals[:, None] @ np.linalg.inv(X.T @ X)
    return np.sqrt(np.diag(scores.T @ weights @ scores))


USES = {
    "absorb": lambda rows: lw.ols("y ~ x | site:g", rows).coef,
    "cluster": lambda rows: lw.ols("y ~ x", rows, cluster="site:g").se,
    "by": lambda rows: lw.ols("y ~ x", rows, by="site", se="HC1").se,
    "folds": lambda rows: lw.lasso("y ~ x", rows, folds="site", penalty=[0.1, 0.01]).cv.error,
    "refitted folds": lambda rows: (
        lw.poisson("hits ~ x", rows, folds="site", penalty=[0.1, 0.01]).cv.error
    ),
    "lags": lambda rows: lw.ols("y ~ lag(x)", rows, time="t", panel=["site", "pair"]).coef,
    "HAC": lambda rows: lw.ols("y ~ x", rows, se="HAC", time="t", panel=["site", "pair"]).se,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@settings(max_examples=6)
@given(
    st.lists(st.integers(0, 60), min_size=2, max_size=2),
    st.sampled_from([(int, float, str), (bool, int, float)]).flatmap(st.permutations),
)
def test_the_type_that_each_batch_gives_its_labels_changes_nothing(use, cuts, types):
    parts = cut(PANEL, sorted(cuts))
    parts = [part.astype({"site": kind}) for part, kind in zip(parts, types, strict=True)]
    for rows in parts, lambda: iter(parts):
        assert_allclose(use(rows), use(PANEL), 1e-9)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_labels_whose_leading_zeros_some_chunks_lost_are_refused(use):
    table = PANEL.assign(site=("0" + PANEL.site.astype(str)).mask(PANEL.index == 59, "X"))
    with pytest.raises(
        ValueError,
        match=r"(site'|cluster=|folds=|panel=).* may stand for '0[01]'\.\nRead that column as text",
    ):
        use(csv_chunks(table, 30))


def test_one_column_may_hold_a_label_as_a_number_and_as_the_same_text():
    first, second = cut(PANEL, [30])
    second = second.astype({"id": str})
    assert lw.ols("y ~ x", pd.concat([first, second]), by="id").groups == ["0", "1", "2", "3"]
    with pytest.raises(ValueError, match=r"column 'id'.* 0\.0 may stand for '0'"):
        lw.ols("y ~ x", pd.concat([first.astype({"id": float}), second]), by="id")


def among_text(*kinds):
    """Batches whose `site` holds 0 and 1 in one of these types each, and an "X" as well."""
    parts = cut(PANEL.assign(site=PANEL.id.clip(upper=2), pair=PANEL.id % 2), [30])
    return [
        part.assign(site=np.array([kind(k) if k < 2 else "X" for k in part.site], object))
        for part, kind in zip(parts, kinds, strict=True)
    ]


WITH_TERM = {**USES, "term": lambda rows: lw.ols("y ~ x + C(site)", rows).coef}


@pytest.mark.parametrize("use", WITH_TERM.values(), ids=WITH_TERM)
@pytest.mark.parametrize("kinds", [(float, str), (str, float), (float, int), (int, "0{}".format)])
def test_a_number_among_text_is_never_split_from_its_spelling_in_another_batch(use, kinds):
    parts = among_text(*kinds)
    for rows in parts, lambda: iter(parts):
        with pytest.raises(ValueError, match="may stand for"):
            use(rows)


@pytest.mark.parametrize("use", WITH_TERM.values(), ids=WITH_TERM)
def test_a_number_among_text_matches_the_same_spelling_in_another_batch(use):
    assert_allclose(use(among_text(int, str)), use(pd.concat(among_text(str, str))), 1e-9)


ORDERED = pd.CategoricalDtype([1, "X", 0], ordered=True)
KEEPERS = {
    "groups": lambda rows: lw.ols("y ~ x", rows, by=["site", "t"]),
    "effects": lambda rows: lw.ols("y ~ x | site + site:t", rows),
    "levels": lambda rows: lw.ols("y ~ C(site) + I(site == 'X')", rows),
    "ranks": lambda rows: lw.ols("y ~ I(site > 'X')", rows.astype({"site": ORDERED})),
    "classes": lambda rows: lw.multinomial("site ~ x", rows),
    "series": lambda rows: lw.gls("y ~ x", rows, covariance=lw.AR1(), panel=["site", "pair"]),
    "moments": lambda rows: lw.Moments().update("y ~ C(site) + I(site == 'X')", rows),
}


@pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
@pytest.mark.parametrize("keep", KEEPERS.values(), ids=KEEPERS)
@pytest.mark.parametrize("kind", [object, ORDERED])
def test_results_hold_numbers_among_text_as_plain_text(keep, kind):
    table = pd.concat(among_text(int, int)).astype({"site": kind})
    assert b"leastwise.inputs" not in pickle.dumps(keep(table))


def test_texts_that_spell_one_number_stay_apart():
    parts = among_text(str, "{}.0".format)
    assert lw.ols("y ~ x", parts, by="site").groups == ["0", "0.0", "1", "1.0", "X"]


@pytest.mark.parametrize("kind", [None, "category"])
def test_new_rows_match_the_labels_of_a_fit_whatever_their_type(kind):
    table = PANEL.assign(id=PANEL.id.astype(str).mask(PANEL.index >= 55, "X"))
    chunks = [part.astype({"id": kind or part.id.dtype}) for part in csv_chunks(table, 30)]
    means = table.groupby("id").y.transform("mean")
    grouped = lw.ols("y ~ 1", chunks, by="id")
    assert_allclose(np.concatenate(list(grouped.predict(chunks))), means)
    X = pd.get_dummies(table.id).assign(x=table.x).to_numpy(float)
    expected = X @ np.linalg.lstsq(X, table.y)[0]
    absorbed = lw.ols("y ~ x | id", chunks)
    assert_allclose(np.concatenate(list(absorbed.predict(chunks))), expected)
    assert_allclose(absorbed.e_out(chunks).value, np.mean((table.y - expected) ** 2))


@engines
@pytest.mark.parametrize(("formula", "se"), [("y ~ x", "HAC"), ("y ~ lag(x)", "classical")])
def test_all_the_batches_decide_together_whether_the_step_is_in_doubt(engine, formula, se):
    staggered = PANEL.assign(t=2 * PANEL.t + PANEL.site)
    with pytest.raises(ValueError, match="seldom that close"):
        lw.ols(formula, engine(cut(staggered, range(4, 60, 4))), se=se, **TIMED)
    slow = PANEL.assign(t=PANEL.t * (1 + PANEL.pair))
    parts = [slow[slow.pair == 0], slow[slow.pair == 1]]
    fits = (lw.ols(formula, rows, se=se, **TIMED) for rows in (slow, engine(parts)))
    assert_allclose(*(fit.se for fit in fits))


@engines
@pytest.mark.parametrize("blank", ["id", "t", "g"])
def test_lags_pass_over_a_chunk_in_which_a_column_has_no_value(engine, blank):
    table = PANEL.assign(t=(np.datetime64("2020-01-01") + PANEL.t.to_numpy()).astype(str))
    table[blank] = table[blank].mask(table.index == 59)
    fit = lw.ols("y ~ lag(g)", engine(csv_chunks(table, 59)), **TIMED, missing="drop")
    assert_allclose(fit.coef, lagged_slopes(PANEL if blank == "g" else PANEL[:59], "g"))


@settings(max_examples=20)
@given(
    st.lists(st.integers(0, 60), max_size=12), st.integers(0, 999), st.integers(-4, 4).filter(bool)
)
def test_lags_and_leads_reach_across_any_number_of_batches(cuts, seed, steps):
    table = PANEL[np.random.default_rng(seed).random(60) < 0.85]
    pairs = table.merge(table.assign(t=table.t + steps), on=["id", "t"], suffixes=("", "_then"))
    fit = lw.ols(f"y ~ lag(x, {steps})", cut(table, sorted(cuts)), **TIMED, step=1)
    assert fit.n == len(pairs)
    assert_allclose(fit.coef, np.polyfit(pairs.x_then, pairs.y, 1)[::-1])


def test_a_table_without_any_time_has_no_lags():
    blank = PANEL.assign(t=np.nan)
    assert np.isnan(lw.ols("y ~ lag(x)", PANEL, **TIMED).predict(blank)).all()
    with pytest.raises(ValueError, match="no rows"):
        lw.ols("y ~ lag(x)", blank, **TIMED)


@engines
def test_long_labels_keep_their_digits_through_a_lag(engine):
    table = PANEL.assign(code=2**53 + PANEL.hits % 4)
    fit = lw.ols("y ~ C(lag(code))", engine(cut(table, [30])), **TIMED)
    assert fit.names[1:] == [f"lag(code)[{2**53 + k}]" for k in (1, 2, 3)]
    assert_allclose(fit.coef, lagged_slopes(PANEL.assign(code=PANEL.hits % 4), "code"))


@pytest.mark.parametrize("ordered", [False, True])
def test_a_lagged_factor_merges_the_orders_that_batches_declare(ordered):
    table = PANEL.assign(g=pd.Categorical(PANEL.g, ["c", "a", "b"], ordered), t=np.arange(60))
    table.loc[28:31, "g"] = ["a", "c", "a", "b"]
    parts = [part.assign(g=part.g.cat.remove_unused_categories()) for part in cut(table, [30, 31])]
    assert lw.ols("y ~ lag(g)", parts, time="t").names[1:] == ["lag(g)[a]", "lag(g)[b]"]


@engines
def test_a_batch_of_singletons_leaves_a_gap_in_a_series(engine):
    table = PANEL.copy()
    table.loc[30:32, "id"] = [7, 8, 9]
    fit = lw.ols("y ~ x | id", engine(cut(table, [30, 33])), se="HAC", lags=3)
    kept = table.drop([30, 31, 32])
    x, y = (kept[["x", "y"]] - kept.groupby("id")[["x", "y"]].transform("mean")).to_numpy().T
    expected = newey_west(x[:, None], y - x * (x @ y) / (x @ x), kept.index.to_numpy(), 3)
    assert_allclose(fit.se, expected)


@engines
def test_the_times_of_a_batch_that_is_dropped_whole_are_still_observed(engine):
    table = PANEL.assign(t=np.arange(60) ** 2, x=PANEL.x.mask(PANEL.index.isin([30, 31, 32])))
    options = {"time": "t", "step": "observed", "se": "HAC", "lags": 3, "missing": "drop"}
    kept = table.dropna()
    X = with_bias(kept[["x"]].to_numpy())
    residuals = kept.y.to_numpy() - X @ np.linalg.lstsq(X, kept.y)[0]
    expected = newey_west(X, residuals, kept.index.to_numpy(), 3)
    for rows in table, engine(cut(table, [30, 33])):
        assert_allclose(lw.ols("y ~ x", rows, **options).se, expected)


@engines
def test_a_row_of_no_trials_is_deleted_from_a_series(engine):
    table = PANEL.copy()
    table.loc[30:32, ["hits", "misses"]] = 0
    formula, options = "cbind(hits, misses) ~ x", {"se": "HAC", "lags": 3}
    expected = lw.logistic(formula, PANEL.drop([30, 31, 32]), **options).se
    for rows in table, engine(cut(table, [30, 33])), engine(cut(table, [31])):
        assert_allclose(lw.logistic(formula, rows, **options).se, expected)


def test_a_source_may_reuse_the_buffer_of_its_times():
    table = PANEL.assign(t=np.arange(60) ** 2)

    def batches():
        buffers = {name: np.empty(20, table[name].dtype) for name in ("t", "x", "y")}
        for part in cut(table, [20, 40]):
            for name, buffer in buffers.items():
                buffer[:] = part[name]
            yield buffers

    fit = lw.ols("y ~ lag(x)", batches, time="t", step="observed")
    assert_allclose(fit.coef, np.polyfit(table.x[:-1], table.y[1:], 1)[::-1])


def test_factors_that_are_dask_collections_keep_their_names():
    frame = dask.dataframe.from_pandas(PANEL, npartitions=3)
    for absorb in [frame.id, frame.g], frame[["id", "g"]]:
        assert list(lw.ols(frame[["x"]], frame.y, absorb=absorb).fixed_effects) == ["id", "g"]
    assert list(lw.ols(frame[["x"]], frame.y, absorb=frame.id).fixed_effects) == ["id"]


def test_a_grouped_fit_predicts_batches():
    fit, expected = lw.ols("y ~ x", PANEL, by="g"), np.empty(60)
    for _, own in PANEL.groupby("g"):
        expected[own.index] = np.polyval(np.polyfit(own.x, own.y, 1), own.x)
    assert_allclose(np.concatenate(list(fit.predict(cut(PANEL, [0, 30])))), expected)
    frame = dask.dataframe.from_pandas(PANEL, npartitions=3)
    assert_allclose(fit.predict(frame).compute(), expected)
    assert_allclose(fit.residuals(frame).compute(), PANEL.y - expected)


def test_effects_of_a_fit_to_counts_of_trials_need_no_response():
    fit = lw.logistic("cbind(hits, misses) ~ x", PANEL)
    p = 1 / (1 + np.exp(-fit.coef[0] - fit.coef[1] * PANEL.x))
    assert_allclose(fit.effects(PANEL[["x"]]).value, np.mean(p * (1 - p)) * fit.coef[1])
