"""One adapter for each peer and job."""

import numpy as np

from ..harness import Contender

LAGS = 10


def _with_bias(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def pyfixest_errors(kind: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Contender:
    import pandas as pd
    import pyfixest

    names = [f"x{j}" for j in range(X.shape[1])]
    table = pd.DataFrame(X, columns=names).assign(y=y, a=groups[0], b=groups[1])
    formula = f"y ~ {' + '.join(names)}"
    vcov = {"HC3": "HC3", "cluster": {"CRV1": "a"}, "two-way": {"CRV1": "a+b"}}[kind]
    options = {"copy_data": False, "lean": True, "ssc": pyfixest.ssc(G_df="conventional")}
    if kind == "HC3":
        options["ssc"] = pyfixest.ssc(k_adj=False, G_adj=False)
    return Contender(lambda: pyfixest.feols(formula, table, vcov=vcov, **options).se())


def pyfixest_panel(
    se: str, X: np.ndarray, y: np.ndarray, day: np.ndarray, firm: np.ndarray
) -> Contender:
    import pandas as pd
    import pyfixest

    table = pd.DataFrame(X).add_prefix("x")
    formula = "y ~ " + " + ".join(table)
    table = table.assign(y=y, day=day, firm=firm)
    options = {
        "vcov": "NW" if se == "HAC" else "DK",
        "vcov_kwargs": {"time_id": "day", "panel_id": "firm", "lag": LAGS},
        "ssc": pyfixest.ssc(k_adj=False, G_adj=False),
        "copy_data": False,
    }
    return Contender(lambda: pyfixest.feols(formula, table, **options).se().to_numpy())


def statsmodels_errors(kind: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Contender:
    from statsmodels.regression.linear_model import OLS

    design = _with_bias(X)
    cov_type, options = {
        "HC3": ("HC3", None),
        "HAC": ("HAC", {"maxlags": LAGS}),
        "cluster": ("cluster", {"groups": groups[0]}),
        "two-way": ("cluster", {"groups": groups.T.copy()}),
    }[kind]
    return Contender(lambda: OLS(y, design, hasconst=True).fit("pinv", cov_type, options).bse)


def statsmodels_cooks_distance(X: np.ndarray, y: np.ndarray) -> Contender:
    from statsmodels.regression.linear_model import OLS

    design = _with_bias(X)
    return Contender(lambda: OLS(y, design, hasconst=True).fit().get_influence().cooks_distance[0])


def statsmodels_glsar(X: np.ndarray, y: np.ndarray, most_steps: int = 3) -> Contender:
    from statsmodels.regression.linear_model import GLSAR

    design = _with_bias(X)
    return Contender(
        lambda: GLSAR(y, design, rho=1, hasconst=True).iterative_fit(most_steps).params[1:]
    )


def statsmodels_gls(X: np.ndarray, y: np.ndarray, covariance: np.ndarray) -> Contender:
    from statsmodels.regression.linear_model import GLS

    design = _with_bias(X)
    return Contender(lambda: GLS(y, design, covariance, hasconst=True).fit().params)
