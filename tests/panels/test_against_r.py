import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from panels.cases import FIXEST, IVREG

HERE = Path(__file__).parent
EXPECTED = {name: json.loads((HERE / f"{name}.json").read_text()) for name in ("fixest", "ivreg")}

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.SmallLevelsWarning")


def fit_case(case, table, **options):
    options |= {"weights": case.weights, "missing": "drop"}
    if case.family:
        family = {"family": case.family, "link": case.link, "offset": case.offset}
        return lw.glm(case.formula, table, **family, **options)
    return (lw.iv if case.formula.count("~") > 1 else lw.ols)(case.formula, table, **options)


def check_errors(case, expected, rtol):
    table = case.table()
    for kind in "classical", "HC0", "HC1":
        assert_allclose(fit_case(case, table, se=kind).se, expected[kind], rtol, err_msg=kind)
    for cluster in case.clusters:
        fit = fit_case(case, table, cluster=cluster)
        assert_allclose(fit.se, expected[cluster], rtol, err_msg=cluster)
    fit = fit_case(case, table)
    assert_allclose(fit.coef, expected["coef"], rtol)
    assert fit.n == expected["n"]
    return fit


@pytest.mark.parametrize("name", FIXEST)
def test_fixed_effects_agree_with_fixest(name):
    case, expected = FIXEST[name], EXPECTED["fixest"][name]
    # fixest stops on the deviance, and takes its errors from the weights before the last step.
    fit = check_errors(case, expected, 1e-5 if case.family else 1e-8)
    # Its gamma likelihood is at another dispersion than that of R's glm.
    figures = {"r2", "r2_within", "deviance"} | ({"loglik"} if case.family != "gamma" else set())
    for figure in figures & expected.keys():
        assert getattr(fit, figure) == pytest.approx(expected[figure], rel=1e-9), figure


@pytest.mark.parametrize("name", IVREG)
def test_instruments_agree_with_ivreg(name):
    case, expected = IVREG[name], EXPECTED["ivreg"][name]
    fit = check_errors(case, expected, 1e-8)
    assert fit.r2 == pytest.approx(expected["r2"], rel=1e-9)
    robust = fit_case(case, case.table(), se="HC0")
    for own, key in (fit, "first_stage"), (robust, "first_stage_HC0"):
        assert_allclose([test.statistic for test in own.first_stage.values()], expected[key], 1e-8)
    test = fit.wu_hausman
    assert_allclose(
        [test.df, test.df_resid, test.statistic, test.pvalue], expected["wu_hausman"], 1e-7
    )
    df, _, statistic, pvalue = np.array(expected["sargan"], float)
    assert_allclose(
        [fit.sargan.df, fit.sargan.statistic, fit.sargan.pvalue], [df, statistic, pvalue], 1e-7
    )


@pytest.mark.parametrize("se", ["HAC", "driscoll-kraay"])
@pytest.mark.parametrize("name", [name for name, case in FIXEST.items() if case.panel])
def test_serial_errors_agree_with_fixest(name, se):
    case = FIXEST[name]
    options = {"se": se, "lags": 2, "panel": case.panel[0], "time": case.panel[1]}
    fit = fit_case(case, case.table().sample(frac=1, random_state=0), **options)
    assert_allclose(fit.se, EXPECTED["fixest"][name][se], 1e-8)
