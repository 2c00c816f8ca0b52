"""Per-row options as expressions, offsets, `data=` and `unseen=`."""

import inspect
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

rng = np.random.default_rng(0)
D = pd.DataFrame(
    {
        "x": rng.normal(size=120),
        "v": rng.uniform(1, 4, 120),
        "n": rng.integers(1, 50, 120),
        "firm": rng.choice(list("abcde"), 120),
        "year": rng.integers(2000, 2004, 120),
    }
)
D["y"] = rng.poisson(D.n * np.exp(0.3 * D.x))
PARTS = [D[:2], D[2:50], D[50:]]
SOURCES = {
    "table": D,
    "list": PARTS,
    "function": lambda: iter(PARTS),
    "lazy": pl.from_pandas(D).lazy(),
    "dask": dd.from_pandas(D, npartitions=3),
}
sources = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)


def predicted(fit, source, **options):
    found = fit.predict(source, **options)
    return found.compute() if hasattr(found, "compute") else np.hstack(list(found))


def reopened(fit, folder):
    fit.save(folder / "fit.json")
    return pickle.loads(pickle.dumps(lw.load(folder / "fit.json")))


@sources
def test_an_expression_is_the_same_as_its_values(source, tmp_path):
    pairs = (D.firm + D.year.astype(str)).to_numpy()
    for text, values in [("firm:year", pairs), ("firm + year", [D.firm, D.year])]:
        fit = lw.ols("y ~ x", source, weights="1 / v", cluster=text)
        expected = lw.ols(D[["x"]], D.y, weights=1 / D.v, cluster=values)
        assert_allclose([fit.coef, fit.se], [expected.coef, expected.se])
        again = reopened(fit, tmp_path).e_out(source)
        error = expected.e_out(D, D.y, weights=1 / D.v, cluster=values)
        assert_allclose([again.value, again.se], [error.value, error.se])


@sources
def test_an_offset_is_the_same_as_a_term_or_as_an_option(source, tmp_path):
    expected = lw.poisson(D[["x"]], D.y, offset=np.log(D.n))
    rate = np.exp(expected.coef[0] + expected.coef[1] * D.x)
    for fit in [
        lw.poisson("y ~ x + offset(log(n))", source),
        lw.poisson("y ~ x", source, offset="log(n)"),
    ]:
        fit = reopened(fit, tmp_path)
        assert_allclose(fit.coef, expected.coef)
        assert_allclose(predicted(fit, source), rate * D.n)
        assert_allclose(predicted(fit, source, offset=0), rate)
        assert_allclose(fit.predict(D[["x"]], offset=np.log(100)), 100 * rate)
        assert_allclose(fit.e_out(source).value, fit.e_in)


@sources
def test_a_linear_model_takes_its_offset_from_the_response(source, tmp_path):
    slope, bias = np.polyfit(D.x, D.y - D.n, 1)
    fit = reopened(lw.ols("y ~ x + offset(n)", source, se="HC1"), tmp_path)
    assert_allclose(fit.coef, [bias, slope])
    assert_allclose(predicted(fit, source), bias + slope * D.x + D.n)
    assert_allclose(fit.residuals(D), D.y - fit.predict(D))
    assert_allclose(fit.e_out(source).value, fit.e_in)
    with pytest.raises(ValueError, match="new rows need its columns"):
        fit.predict(D[["x"]])


def test_an_offset_counts_in_groups_and_folds():
    grouped = lw.ols("y ~ x + offset(n)", D, by="firm")
    assert_allclose(grouped.predict(D), lw.ols("I(y - n) ~ x", D, by="firm").predict(D) + D.n)
    for model, formula, other, options in [
        (lw.ols, "y ~ x + offset(n)", "I(y - n) ~ x", {}),
        (lw.poisson, "y ~ x + offset(log(n))", "y ~ x", {"offset": np.log(D.n)}),
    ]:
        expected = lw.cross_validate(model, other, D, **options).value
        assert_allclose(lw.cross_validate(model, formula, data=D).value, expected)


def test_a_model_of_many_classes_refuses_an_offset():
    for model, options in (lw.multinomial, {}), (lw.glm_path, {"family": "multinomial"}):
        with pytest.raises(ValueError, match="takes no offset"):
            model("firm ~ x + offset(v)", D, **options)


def test_crossed_groups_are_those_of_the_listed_columns():
    fit, expected = (lw.ols("y ~ 1", D, by=by) for by in ("firm:year", ["firm", "year"]))
    assert fit.groups == expected.groups
    assert list(fit.to_frame().columns)[:2] == ["firm", "year"]
    assert_allclose(fit.predict(D), D.groupby(["firm", "year"]).y.transform("mean"))


def test_an_exact_name_wins_and_what_an_option_reads_is_no_predictor():
    table = D[["y", "x", "v"]]
    assert lw.ols("y ~ .", table, weights="1 / v").names == ["Intercept", "x"]
    assert lw.ols(table, "y", weights="1 / v").names == ["Intercept", "x"]
    fit = lw.ols("y ~ x", table.assign(**{"1 / v": D.n}), weights="1 / v")
    assert_allclose(fit.coef, np.polyfit(D.x, D.y, 1, w=np.sqrt(D.n))[::-1])


def test_an_expression_need_not_be_valid_in_a_row_of_zero_weight():
    table = D.assign(n=D.n.where(D.index > 0, 0), v=D.v.where(D.index != 1))
    fit = lw.poisson("y ~ x", table, weights="(n > 0) / v", offset="log(n)", missing="drop")
    assert (fit.n, fit.n_dropped) == (118, 1)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"offset": "log(x)"}, r"log\(x\) is undefined in row 1"),
        ("y ~ x", {"offset": "log(yeer)"}, "no column 'yeer'. Did you mean 'year'"),
        ("y ~ x", {"offset": "log(year"}, r"no column 'log\(year'.\nIts columns(?s:.*)'\)' should"),
        ("y ~ x", {"weights": "scale(v)"}, "learns from the rows"),
        ("y ~ x", {"weights": "eval(v)"}, "no function 'eval'"),
        ("y ~ x", {"cluster": "n * year"}, r"Write I\(n \* year\)"),
        ("y ~ x + offset(v)", {"offset": "n"}, "cannot be given too"),
        ("y ~ x - offset(v)", {}, "must be added as a term"),
        ("y ~ x * offset(v)", {}, "must be added as a term"),
        ("y ~ x + (v + offset(v))", {}, "must be added as a term"),
        ("y ~ logit(v)", {}, "no function 'logit'. Compute"),
        ("y ~ lgo(v)", {}, "Did you mean 'log'"),
        ("y ~ log_year", {}, "no column 'log_year'.\nIts columns"),
        ("y ~ year2", {}, "no column 'year2'.\nIts columns"),
    ],
)
def test_a_mistake_is_named_and_no_other_model_is_suggested(formula, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lw.poisson(formula, D, **options)


MODELS = [
    function
    for function in map(vars(lw).get, lw.__all__)
    if inspect.isfunction(function) and function.__module__.startswith("leastwise.models")
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_every_model_takes_its_table_by_keyword(model):
    assert "data" in inspect.signature(model).parameters


def test_a_table_by_keyword_is_the_same_as_by_position():
    for model in lw.ols, lw.ridge, lw.lasso, lw.pcr, lw.bayes, lw.robust, lw.lad, lw.poisson:
        assert_allclose(model("y ~ x + v", data=D).coef, model("y ~ x + v", D).coef)
    assert lw.Moments().update("y ~ x", data=D).n == 120
    assert lw.compare(["y ~ x", "y ~ n"], data=D).names == ("y ~ x", "y ~ n")
    with pytest.raises(TypeError, match="given twice"):
        lw.ols("y ~ x", D, data=D)
    with pytest.raises(TypeError, match="table for a formula"):
        lw.ols(D[["x"]], D.y, data=D)


def test_unseen_levels_give_nan_only_if_asked():
    known = D[D.firm != "e"]
    for fit in lw.ols("y ~ x * firm", known), lw.ols("y ~ x", known, by="firm"):
        with pytest.raises(ValueError, match="'e'"):
            fit.predict(D)
        found = fit.predict(D, unseen="nan")
        assert np.isnan(found).tolist() == (D.firm == "e").tolist()
        assert_allclose(found[D.firm != "e"], fit.predict(known))
    fit = lw.ols("y ~ firm", known)
    assert np.isnan(predicted(fit, PARTS, unseen="nan")).tolist() == (D.firm == "e").tolist()
    bounds = fit.predict(D, interval="prediction", unseen="nan")
    assert np.isnan(bounds.upper).tolist() == (D.firm == "e").tolist()
    with pytest.raises(ValueError, match="unseen must be"):
        fit.predict(D, unseen="zero")
