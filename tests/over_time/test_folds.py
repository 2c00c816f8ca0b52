from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import leastwise as lw

PENALTIES = [0.3, 0.03, 0.003]


def table_of(firms=3, periods=47, seed=0):
    rng, n = np.random.default_rng(seed), firms * periods
    table = pd.DataFrame(
        {"a": rng.standard_normal(n), "b": rng.standard_normal(n), "w": rng.uniform(1, 3, n)}
    )
    table = table.assign(
        t=np.repeat(np.arange(periods) ** 2, firms), y=table.a + rng.standard_normal(n)
    )
    return table.assign(k=rng.poisson(np.exp(table.a / 2))).sample(frac=1, random_state=0)


def forward_pairs(table, count):
    times = np.unique(table.t)
    splits = TimeSeriesSplit(count).split(times)
    return [tuple(np.flatnonzero(table.t.isin(times[side])) for side in pair) for pair in splits]


def refitted(model, formula, table, pairs):
    """The weighted mean of the held-out losses."""
    losses = [
        model(formula, table.iloc[train], weights="w").e_out(table.iloc[test]).value
        for train, test in pairs
    ]
    return np.average(losses, weights=[table.w.iloc[test].sum() for _, test in pairs])


@pytest.mark.parametrize(
    ("model", "option", "values", "formula"),
    [
        (lw.ridge, "penalty", PENALTIES, "y ~ a + b"),
        (lw.ridge, "penalty", PENALTIES, "y ~ poly(a, 2) + b"),
        (lw.lasso, "penalty", PENALTIES, "y ~ a + b"),
        (lw.elastic_net, "penalty", PENALTIES, "y ~ a + b"),
        (lw.pcr, "components", [1, 2], "y ~ a + b"),
        (lw.poisson, "penalty", PENALTIES, "k ~ a + b"),
    ],
)
def test_with_time_each_fold_is_scored_by_a_fit_of_earlier_times(model, option, values, formula):
    table = table_of()
    pairs = forward_pairs(table, 10)
    expected = [refitted(partial(model, **{option: v}), formula, table, pairs) for v in values]
    tune, batches = (
        partial(model, formula, weights="w", **{option: values}),
        [table[:50], table[50:]],
    )
    for fit in (
        tune(table, time="t"),
        tune(batches, time="t"),
        tune(lambda: iter(batches), time="t"),
    ):
        assert_allclose(fit.cv.error, expected, rtol=1e-6)
        assert fit.cv.method == "10-fold forward"
    assert_allclose(tune(table, folds=pairs).cv.error, expected, rtol=1e-6)


def test_cross_validation_and_comparison_run_forward():
    table = table_of()
    pairs = forward_pairs(table, 4)
    for model in (
        lw.ols,
        partial(lw.ridge, penalty=0.1),
        lambda *data, **options: lw.ols(*data, **options),
    ):
        found = lw.cross_validate(model, "y ~ a", table, time="t", folds=4, weights="w")
        assert found.value == pytest.approx(refitted(model, "y ~ a", table, pairs))
        assert found.n == sum(len(test) for _, test in pairs)
    both = lw.compare(["y ~ a", "y ~ b"], table, time="t", folds=4, weights="w")
    assert_allclose(both.e_out, [refitted(lw.ols, f, table, pairs) for f in ("y ~ a", "y ~ b")])


def test_a_tuned_model_inside_cross_validation_runs_forward_too():
    table, tuned = table_of(periods=120), partial(lw.ridge, penalty=PENALTIES)
    expected = refitted(partial(tuned, time="t"), "y ~ a + b", table, forward_pairs(table, 2))
    found = lw.cross_validate(tuned, "y ~ a + b", table, time="t", folds=2, weights="w")
    assert found.value == pytest.approx(expected)


@pytest.mark.parametrize(
    "splitter",
    [
        KFold(4),
        TimeSeriesSplit(3, gap=5),
        ShuffleSplit(3, test_size=0.4, random_state=0),
        ShuffleSplit(1, random_state=0),
    ],
)
def test_splitters_and_pairs_count_the_rows_given(splitter):
    table = table_of()
    table.iloc[[3, 90], 0] = np.nan
    complete = np.flatnonzero(table.a.notna())
    pairs = [[np.intersect1d(side, complete) for side in pair] for pair in splitter.split(table)]
    expected = [refitted(partial(lw.lasso, penalty=v), "y ~ a", table, pairs) for v in PENALTIES]
    options = {"weights": "w", "missing": "drop"}
    for folds in splitter, splitter.split(table), list(splitter.split(table)):
        fit = lw.lasso("y ~ a", table, penalty=PENALTIES, folds=folds, rule="1se", **options)
        assert_allclose(fit.cv.error, expected, rtol=1e-9)
    found = lw.cross_validate(lw.ols, "y ~ a", table, folds=splitter, **options)
    assert found.value == pytest.approx(refitted(lw.ols, "y ~ a", table, pairs))


def test_a_splitter_gets_the_clusters_as_its_groups():
    table = table_of()
    found = lw.cross_validate(lw.ols, "y ~ a", table, folds=GroupKFold(3), cluster="t", weights="w")
    pairs = list(GroupKFold(3).split(table, groups=table.t))
    assert found.value == pytest.approx(refitted(lw.ols, "y ~ a", table, pairs))


def test_forward_folds_do_not_reward_spurious_trends():
    rng, chosen = np.random.default_rng(0), []
    for _ in range(5):
        X = rng.standard_normal((400, 20)).cumsum(axis=0)
        y = np.convolve(rng.standard_normal(429), np.ones(30), "valid")
        chosen.append(
            [np.count_nonzero(lw.lasso(X, y, time=t).coef[1:]) for t in (None, np.arange(400))]
        )
    dealt, forward = np.median(chosen, axis=0)
    assert dealt >= 18 and forward <= 5


def test_few_times_give_fewer_default_folds():
    assert lw.ridge("y ~ a", table_of(20, 6), time="t").cv.method == "5-fold forward"
    with pytest.raises(ValueError, match="6 forward folds need 7 different times, but there are 6"):
        lw.ridge("y ~ a", table_of(20, 6), time="t", folds=6)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([(range(50), range(49, 70))], "trains on row 49, which it also tests"),
        ([(range(50), [500])], "positions from 0 to 140"),
        ([(range(50), [])], "has no row in use to test"),
        (iter([]), "no splits"),
    ],
)
def test_bad_pairs_are_refused(folds, message):
    with pytest.raises(ValueError, match=message):
        lw.lasso("y ~ a", table_of(), folds=folds)
