"""Many short batches, each with only a few of the labels."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leastwise as lw
from leastwise.inputs.formula.pile import Pile
from support.streams import cut

RNG = np.random.default_rng(0)
D = pd.DataFrame(RNG.normal(size=(240, 4)), columns=["y", "v", "x", "z"]).assign(
    id=np.arange(240) // 6,
    t=np.arange(240) % 6,
    firm=RNG.integers(12, size=240),
    w=RNG.uniform(0.5, 2, 240),
    copies=RNG.integers(1, 4, 240),
)
cuts = st.lists(st.integers(0, 240), min_size=5, max_size=30).map(sorted)


def dummy_fit(table, responses="y", weights=1):
    """The slopes of x and z, and the fitted values, with a column for each level."""
    dummies = pd.get_dummies(table[["id", "firm"]].astype(str))
    X, roots = np.column_stack([table.x, table.z, dummies]), np.sqrt(np.asarray(weights, float))
    coef = np.linalg.lstsq((X.T * roots).T, (table[responses].to_numpy().T * roots).T)[0]
    return coef[:2], X @ coef


def in_one_buffer(parts):
    """The same memory holds each batch in turn."""
    buffers = {name: np.empty(len(D), D[name].dtype) for name in D}
    for part in parts:
        for name, buffer in buffers.items():
            buffer[: len(part)] = part[name]
        yield {name: buffer[: len(part)] for name, buffer in buffers.items()}


@settings(max_examples=10)
@given(cuts, st.sampled_from([{}, {"weights": "w"}, {"frequency": "copies"}]))
def test_absorbing_gives_the_slopes_of_dummies_however_short_the_batches(cuts, options):
    parts = cut(D, cuts)
    slopes, _ = dummy_fit(D, ["y", "v"], D[list(options.values())].prod(axis=1))
    for rows in parts, lambda: in_one_buffer(parts):
        assert_allclose(lw.ols("cbind(y, v) ~ x + z | id + firm", rows, **options).coef, slopes)


@pytest.mark.parametrize("cluster", ["id", "firm", ["id", "t"]])
def test_short_partitions_find_the_singletons_the_aliased_and_the_nested_effects(cluster):
    table = D.assign(id=D.id.mask(D.index % 50 == 0, -1 - D.index), slow=D.firm**2 + 1e6)
    with pytest.warns(lw.AliasedWarning, match="slow"):
        whole, parted = (
            lw.ols("y ~ x + z + slow | id + firm", rows, cluster=cluster)
            for rows in (table, dd.from_pandas(table, 20))
        )
    assert parted.n_singletons == 5
    assert_allclose(parted.coef[:2], dummy_fit(table)[0])
    assert_allclose(parted.se, whole.se)


def test_short_chunks_of_arrays_may_be_sparse():
    import dask.array as da

    X = D[["x", "z"]].to_numpy()
    for blocks in da.from_array(X, 10), da.from_array(X, 10).map_blocks(scipy.sparse.csr_array):
        fit = lw.ols(blocks, D.y.to_numpy(), absorb=D[["id", "firm"]].to_numpy())
        assert_allclose(fit.coef, dummy_fit(D)[0])


def test_a_value_that_is_not_finite_is_placed_in_its_own_short_batch():
    parts = cut(D.assign(z=D.z.mask(D.index == 73, np.inf)), range(10, 240, 10))
    with pytest.raises(ValueError, match=r"batch 7.*'z' is infinite in row 3"):
        lw.ols("y ~ x + z | id", parts)


def test_a_few_new_rows_find_their_effects_among_many():
    fit = lw.ols("y ~ x + z | id + firm", D)
    new = D.assign(id=D.id.mask(D.index % 7 == 0, 1000))
    found = np.concatenate(list(fit.predict(cut(new, range(5, 240, 5)), unseen="nan")))
    assert_allclose(found, np.where(D.index % 7 == 0, np.nan, dummy_fit(D)[1]))


def test_text_that_spells_nan_is_found_beside_a_new_label_of_another_type():
    table = D.assign(id=np.array(["nan", "7", "X"])[D.t % 3])
    found = lw.ols("y ~ 1", table, by="id").predict({"id": ["nan", 7, 8]}, unseen="nan")
    assert_allclose(found, [*table.groupby("id").y.mean()[["nan", "7"]], np.nan])


@settings(max_examples=10)
@given(cuts, st.sampled_from([0, 2]))
def test_each_group_has_its_own_sandwich_however_the_batches_cut_it(cuts, lags):
    options = {"se": "HAC", "lags": lags, "time": "t"} if lags else {"se": "HC0"}
    fit = lw.ols("y ~ x", cut(D, cuts), by="id", **options)
    for group, own in D.groupby("id"):
        X = np.column_stack([np.ones(6), own.x])
        influences = np.linalg.pinv(X) * (own.y - X @ np.linalg.lstsq(X, own.y)[0]).to_numpy()
        kernel = np.maximum(1 - np.abs(np.subtract.outer(range(6), range(6))) / (lags + 1), 0)
        assert_allclose(fit.se[group], np.sqrt(np.diag(influences @ kernel @ influences.T)))


class Keys(frozenset):
    touched = 0

    def __add__(self, other):
        Keys.touched += len(self) + len(other)
        return Keys(self | other)


@pytest.mark.parametrize("measure", [None, len])
def test_summaries_that_keep_growing_are_merged_in_log_linear_work(measure):
    Keys.touched, pile = 0, Pile.of(Keys([0]), measure)
    for key in range(1, 1024):
        pile += Pile.of(Keys([key]), measure)
    assert pile.total() == set(range(1024))
    assert Keys.touched <= 1024 * 10


def test_summaries_that_have_stopped_growing_are_held_once():
    pile = Pile.of(Keys(range(10)), len)
    for key in range(100):
        pile += Pile.of(Keys(set(range(10)) - {key % 10}), len)
        assert len(pile.parts) == 1
