import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.panels import KINDS, panel

D = panel("mobility")
D = pd.concat([D[:3].assign(worker=[0, 900, 900], firm=[800, 800, 801]), D], ignore_index=True)
D = D.assign(x=D.x + 1e9, firm="f" + D.firm.astype(str), v=D.v.where(D.index != 40))


def cut(table):
    return [table[:3], table[3:250], table[250:251], table[251:]]


CONTAINERS = {
    "list": cut,
    "function": lambda table: lambda: iter(cut(table)),
    "dask": lambda table: dd.from_pandas(table.sample(frac=1, random_state=0), 3, sort=False),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (lw.ols, "y ~ x + v + C(year) | worker + firm", {"cluster": "worker", "weights": "w"}),
        (lw.iv, "y ~ 1 | worker | x ~ z", {"se": "driscoll-kraay", "time": "year"}),
        (lw.ols, "y ~ x | firm:year", {"se": "HC3"}),
        (lw.iv, "y ~ v | worker + firm + year | x ~ z", {"cluster": ["firm", "year"]}),
        (lw.iv, "y ~ v | x ~ z + C(year)", {"se": "HC1"}),
    ],
)
def test_batches_give_the_fit_of_one_table(container, model, formula, options):
    fit = model(formula, CONTAINERS[container](D), missing="drop", **options)
    expected = model(formula, D, missing="drop", **options)
    assert (fit.n, fit.rank, fit.n_singletons) == (expected.n, expected.rank, expected.n_singletons)
    assert_allclose(fit.coef, expected.coef, 1e-10)
    assert_allclose(fit.se, expected.se, 1e-8)
    for name, effects in expected.fixed_effects.items():
        assert list(fit.fixed_effects[name]) == list(effects)
        assert fit.fixed_effects[name] == pytest.approx(effects, rel=1e-8, abs=1e-5)


def test_new_rows_may_come_in_batches():
    table = panel()
    fit, batches = lw.ols("y ~ x | firm + year", table), CONTAINERS["dask"](table)
    assert_allclose(np.concatenate(list(fit.predict(cut(table)))), fit.predict(table))
    assert_allclose(np.sort(fit.residuals(batches).compute()), np.sort(fit.residuals(table)))
    assert fit.e_out(batches).value == pytest.approx(fit.e_in)


def test_the_passes_do_not_depend_on_the_graph():
    for kind in KINDS:
        table, passes = panel(kind, 2000), []

        def batches(table=table, passes=passes):
            passes.append(1)
            return iter(cut(table))

        lw.ols("y ~ x | worker + firm", batches, cluster="worker")
        assert len(passes) <= 6


def test_a_level_that_is_a_number_in_one_batch_and_text_in_another_is_one_level():
    table = panel()
    text = table.assign(firm=table.firm.astype(str))
    fit = lw.ols("y ~ x | firm:year", [table[:300], text[300:]])
    assert_allclose(fit.se, lw.ols("y ~ x | firm:year", text).se, 1e-10)


def test_batches_that_come_only_once_are_refused_unread():
    batches = iter(cut(D))
    with pytest.raises(ValueError, match="For fixed effects"):
        lw.ols("y ~ x | firm", batches)
    assert len(list(batches)) == 4
