"""Real data, against R's glm, glm.nb, nnet::multinom and glmnet. See reference.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.data import dataset

R = json.loads(Path(__file__).with_name("reference.json").read_text())

CARS = "mpg ~ wt + hp", ("datasets", "mtcars")
TREES = "Volume ~ Girth + Height", ("datasets", "trees")
BIRTHS = "low ~ age + lwt + smoke + ht", ("MASS", "birthwt")
CANCER = "cbind(ncases, ncontrols) ~ agegp + alcgp", ("datasets", "esoph")
DAYS = "Days ~ Eth + Sex + Age + Lrn", ("MASS", "quine")
CLAIMS = "Claims ~ Group + Age", ("MASS", "Insurance")

CASES = {
    "quasibinomial": (*CANCER, {"family": "binomial", "dispersion": "estimate"}),
    "poisson": (*DAYS, {"family": "poisson"}),
    "quasipoisson": (*DAYS, {"family": "poisson", "dispersion": "estimate"}),
    "offset": (*CLAIMS, {"family": "poisson", "offset": "log(Holders)"}),
    "negative_binomial": (*DAYS, {"family": "negative_binomial"}),
    "tweedie 1.5": (*DAYS, {"family": "tweedie", "power": 1.5}),
    "tweedie 3": (*TREES, {"family": "tweedie", "power": 3}),
}
for link in "identity", "log", "inverse":
    CASES[f"gaussian {link}"] = *CARS, {"family": "gaussian", "link": link, "weights": "gear"}
    CASES[f"gamma {link}"] = *TREES, {"family": "gamma", "link": link}
for link in "logit", "probit", "cloglog":
    CASES[f"binary {link}"] = *BIRTHS, {"family": "binomial", "link": link}
    CASES[f"grouped {link}"] = *CANCER, {"family": "binomial", "link": link}


def fitted(case, **more):
    formula, name, options = CASES[case]
    table = dataset(*name)
    return lw.glm(formula, table, **options, **more), table


@pytest.mark.parametrize("case", CASES)
def test_every_family_and_link_agrees_with_r(case):
    fit, table = fitted(case)
    for figure in "coef", "se", "deviance", "null_deviance", "df_resid", "aic", "dispersion":
        assert_allclose(getattr(fit, figure), R[case][figure], rtol=1e-7, err_msg=figure)
    assert_allclose(fit.pvalues, R[case]["pvalues"], rtol=1e-5)
    assert_allclose(fit.predict(table)[:8], R[case]["fitted"], rtol=1e-7)
    assert "nan" not in str(fit.summary())
    assert fit.digits >= 8


@pytest.mark.parametrize("case", CASES)
def test_sandwiches_agree_with_r(case):
    for kind in "HC1", "HC3":
        assert_allclose(fitted(case, se=kind)[0].se, R[case][kind.lower()], rtol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_residuals_and_diagnostics_agree_with_r(case):
    fit, table = fitted(case)
    for kind in "deviance", "pearson":
        residuals = fit.residuals(table, kind=kind)
        assert_allclose(residuals[:8], R[case][f"{kind}_residuals"], rtol=1e-6)
    found = fit.diagnostics(table)
    # R takes a negative binomial's dispersion as known, except in `rstudent`.
    figures = ["leverage", "standardized", "cooks_distance", "studentized"]
    for figure in figures[: 3 if case == "negative_binomial" else 4]:
        assert_allclose(getattr(found, figure)[:8], R[case][figure], rtol=1e-6, err_msg=figure)


def test_theta_and_its_error_agree_with_glm_nb():
    fit, _ = fitted("negative_binomial")
    assert_allclose(fit.theta, 1.2748926, rtol=1e-7)
    assert_allclose(fit.theta_se, R["negative_binomial"]["theta_se"], rtol=1e-3)


def test_a_poisson_summary_shows_overdispersion_and_what_to_do():
    text = " ".join(str(fitted("poisson")[0].summary()).split())
    assert "13.1668, so these errors are too small" in text
    assert 'family="negative_binomial"' in text
    assert "too small" not in str(fitted("quasipoisson")[0].summary())


def test_grouped_counts_have_the_textbook_deviance():
    fit = lw.logistic(CANCER[0], dataset(*CANCER[1]))
    assert_allclose(fit.deviance, 105.8811852, rtol=1e-9)
    assert fit.df_resid == 79


def test_multinomial_agrees_with_nnet():
    housing = dataset("MASS", "housing")
    fit = lw.multinomial("Sat ~ Infl + Type + Cont", housing, frequency="Freq")
    assert fit.classes == ("High", "Low", "Medium")
    assert fit.n == 1681
    assert_allclose(fit.coef.ravel(order="F"), R["multinomial"]["coef"], atol=1e-6)
    assert_allclose(fit.se.ravel(order="F"), R["multinomial"]["se"], rtol=1e-6)
    assert_allclose([fit.deviance, fit.aic], R["multinomial"]["deviance"] + R["multinomial"]["aic"])
    assert_allclose(fit.predict(housing)[0], R["multinomial"]["fitted"], rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("family", "formula", "name"),
    [
        ("binomial", "low ~ age + lwt + smoke + ht + ui", ("MASS", "birthwt")),
        ("poisson", "carb ~ wt + hp + qsec + drat", ("datasets", "mtcars")),
        ("multinomial", "race ~ age + lwt + smoke + bwt", ("MASS", "birthwt")),
    ],
)
def test_paths_agree_with_glmnet(family, formula, name, l1_ratio):
    path = lw.glm_path(
        formula, dataset(*name), family=family, l1_ratio=l1_ratio, penalties=[0.05, 0.01, 0.002]
    )
    # R's order is terms, then penalties, then classes.
    coef = np.atleast_3d(path.coef).transpose(2, 0, 1).ravel()
    assert_allclose(coef, R[f"glmnet {l1_ratio}"][family], atol=2e-6, rtol=1e-6)
