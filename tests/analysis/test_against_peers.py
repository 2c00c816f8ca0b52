"""Tests, estimates, means and effects equal those of car, emmeans and statsmodels."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.data import dataset

R = json.loads(Path(__file__).with_name("reference.json").read_text())
MARGINS = json.loads(Path(__file__).with_name("margins_reference.json").read_text())
MODELS = {"gaussian": lw.ols, "binomial": lw.logistic, "poisson": lw.poisson}


def with_blocks(package, name):
    table = dataset(package, name)
    return table.assign(block=np.arange(len(table)) % 19)


@pytest.fixture(
    scope="module", params=R["cases"], ids=lambda case: case["name"] + "-CR1" * case["clustered"]
)
def analysis(request):
    case = request.param
    table = with_blocks(case["package"], case["name"])
    cluster = "block" if case["clustered"] else None
    return case, table, MODELS[case["family"]](case["formula"], table, cluster=cluster)


def agree(found, expected, tolerance=1e-6):
    for name, values in expected.items():
        # R finds the studentised range's quantile to four digits, and its tail by subtraction.
        slack = {"pvalue": 1e-7, "lower": 1e-4 * found.se.max(), "upper": 1e-4 * found.se.max()}
        assert_allclose(getattr(found, name), values, tolerance, slack.get(name, 0), err_msg=name)


def test_anova_is_cars_of_type_two(analysis):
    case, _, fit = analysis
    found = fit.anova()
    assert found.names == case["terms"]
    assert found.df.tolist() == case["df"]
    squares = found.statistic * (1 if math.isinf(found.df_resid) else found.df)
    assert_allclose(squares, case["squares"], 1e-6)


def test_estimate_is_cars_delta_method(analysis):
    case, _, fit = analysis
    found = fit.estimate(case["expression"])
    assert_allclose([found.value, found.se], case["delta"], 1e-6)


def test_means_and_pairs_are_those_of_emmeans(analysis):
    case, table, fit = analysis
    means, cells = (fit.means(case["factor"], table, by=by) for by in (None, case["by"]))
    agree(means, case["means"])
    agree(cells, case["cells"])
    agree(cells.pairs(), case["within"])
    for adjust, expected in case["pairs"].items():
        agree(means.pairs(adjust), expected)


@pytest.mark.parametrize(
    ("name", "model", "options"),
    [
        ("ols", lw.ols, {}),
        ("poisson", lw.poisson, {}),
        ("quasi", lw.poisson, {"dispersion": "estimate"}),
        ("negative_binomial", lw.glm, {"family": "negative_binomial"}),
    ],
)
def test_nested_fits_are_tested_as_in_r(name, model, options):
    table = dataset("MASS", "quine")
    found = lw.anova(*(model(text, table, **options) for text in R["nested"]["formulas"]))
    assert_allclose(found.statistic[1:], R["nested"][name]["statistic"], 1e-6)
    assert_allclose(found.pvalue[1:], R["nested"][name]["pvalue"], 1e-5)


@pytest.mark.parametrize("name", MARGINS)
def test_effects_are_those_of_statsmodels(name):
    table, terms = with_blocks("AER", "HMDA"), "pirat + lvrat + unemp"
    if name == "multinomial":
        fit = lw.multinomial(f"chist ~ {terms}", table)
    else:
        model, y = (lw.logistic, "deny") if "logit" in name else (lw.poisson, "chist")
        cluster = "block" if "clustered" in name else None
        fit = model(f"{y} ~ {terms} + afam + single", table, cluster=cluster)
    agree(fit.effects(table), MARGINS[name])
