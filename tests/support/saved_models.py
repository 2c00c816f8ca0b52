"""One of everything that can be saved or pickled, and the script that writes the fixture files.

From tests/, `python -m support.saved_models` adds the fixtures that this format version lacks.
Arguments name the cases to write. Version 1 was written with leastwise 0.1.0 installed.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import leastwise as lw
import leastwise.sklearn as estimators
from leastwise import saving

FIXTURES = Path(__file__).parents[1] / "saving" / "fixtures"
FORMULA = "y ~ poly(a, 2) + scale(b) * g + bs(c, df=4)"


def table(n=90):
    i = np.arange(n)
    a, b, c = i % 13 / 4, i * 7 % 11 / 2, i * 5 % 17 + 1.0
    y = 3 + a * a / 2 - b + np.log(c) + (i % 3 == 1) + (i * 37 % 23 - 11) / 6
    g = np.array(["north", "süd", "西"])[i % 3]
    counts = {"won": np.where(i * 11 % 7 < 2 + a, "yes", "no"), "visits": i * 3 % 5 + i % 13 // 4}
    counts["day"] = np.datetime64("2024-01-01") + i // 3
    return {"y": y, "a": a, "b": b, "c": c, "g": g, "w": 1 + i % 4, "firm": i // 5, **counts}


def arrays(t):
    return np.column_stack([t["a"], t["b"], t["c"]])


def frame(t):
    return pd.DataFrame(arrays(t), columns=["a", "b", "c"])


def wide(t):
    return np.cos(np.outer(t["a"] + t["c"], np.arange(1, 13)))


def dependent(t):
    return np.column_stack([arrays(t), t["a"] + t["b"]])


def targets(t):
    return np.column_stack([t["y"], t["visits"]])


def ordered(t):
    return pd.DataFrame(t | {"g": pd.Categorical(t["g"], ["西", "north", "süd"], ordered=True)})


def with_gap(t):
    return t | {"a": np.where(np.arange(len(t["a"])) == 3, np.nan, t["a"])}


def prior():
    return lw.NormalInverseGamma([0, 1, -1, 0], np.eye(4) + 0.5, 2, 3)


# What `save` writes. Each takes the table, and is then given new rows in the form in `FORMS`.
MODELS = {
    "ols": lambda t: lw.ols(FORMULA, t, weights="w", cluster="firm"),
    "absorbed": lambda t: lw.ols("y ~ a + b | firm + g", t, cluster="firm"),
    "iv": lambda t: lw.iv("y ~ b | g | a ~ c + w", t, se="HC1"),
    "ols_many": lambda t: lw.ols("cbind(y, c) ~ poly(a, 2, raw=True) + I(2 * b) + b + g", t),
    "grouped": lambda t: lw.ols("y ~ poly(a, 2) + b", t, by=["g", "w"]),
    "gls": lambda t: lw.gls(FORMULA, t, covariance=np.diag(t["w"]) + 0.25),
    "gls_ar1": lambda t: lw.gls(FORMULA, t, covariance=lw.AR1()),
    "ridge": lambda t: lw.ridge(FORMULA, t),
    "lasso": lambda t: lw.lasso(FORMULA, t),
    "elastic_net": lambda t: lw.elastic_net(FORMULA, t, penalty=0.05),
    "pcr": lambda t: lw.pcr(FORMULA, t),
    "bayes": lambda t: lw.bayes(FORMULA, t),
    "robust": lambda t: lw.robust(FORMULA, t),
    "quantile": lambda t: lw.quantile("y ~ a + b + g", t, q=(0.25, 0.5)),
    "logistic": lambda t: lw.logistic("won ~ a + g", t),
    "poisson": lambda t: lw.poisson("visits ~ a + g", t),
    "moments": lambda t: lw.Moments().update(FORMULA, t),
    "ols_arrays": lambda t: lw.ols(arrays(t), t["y"], intercept=False),
    "ols_frame": lambda t: lw.ols(frame(t), t["y"], se="HC3"),
    "ols_many_hac": lambda t: lw.ols(arrays(t), targets(t), se="HAC", lags=2),
    "ols_min_norm": lambda t: lw.ols(dependent(t), t["y"], aliased="min_norm"),
    "ols_wide": lambda t: lw.ols(wide(t)[:8], t["y"][:8]),
    "ols_two_way": lambda t: lw.ols("y ~ a + C(w)", t, cluster=["firm", "visits"]),
    "ols_frequency": lambda t: lw.ols("y ~ a + center(b)", with_gap(t), frequency="w"),
    "grouped_robust": lambda t: lw.ols("y ~ a + b", t, by="g", se="HC1", weights="w"),
    "gls_ml": lambda t: lw.gls("y ~ a + b", t, covariance=lw.AR1(0.3), method="ml"),
    "ridge_fixed": lambda t: lw.ridge(dependent(t), t["y"], penalty=0.0),
    "pcr_fixed": lambda t: lw.pcr(arrays(t), t["y"], components=2),
    "bayes_prior": lambda t: lw.bayes(arrays(t), t["y"], prior=prior()),
    "bayes_wide": lambda t: lw.bayes(
        wide(t)[:8], t["y"][:8], prior=lw.NormalInverseGamma(0, 2, 1, 1)
    ),
    "robust_tukey": lambda t: lw.robust("y ~ a + b", t, loss="tukey", weights="w"),
    "lad": lambda t: lw.lad("y ~ a + b", t),
    "lad_no_errors": lambda t: lw.lad("y ~ a + b", t, se="none"),
    "logistic_firth": lambda t: lw.logistic(arrays(t), t["won"] == "yes", firth=True),
    "poisson_offset": lambda t: lw.poisson("visits ~ a", t, offset="b", cluster="firm"),
    "gamma": lambda t: lw.glm("c ~ a + g", t, family="gamma", link="inverse", se="HC1"),
    "negative_binomial": lambda t: lw.glm("c ~ a + g", t, family="negative_binomial"),
    "probit_trials": lambda t: lw.glm("cbind(visits, w) ~ a", t, family="binomial", link="probit"),
    "poisson_dropped": lambda t: lw.poisson(
        "I(visits * (firm < 17)) ~ a + I(firm > 16)", t, separation="drop"
    ),
    "tweedie_lasso": lambda t: lw.glm(
        "visits ~ a + g", t, family="tweedie", power=1.5, penalty=None, l1_ratio=1, folds=3
    ),
    "multinomial": lambda t: lw.multinomial("g ~ a + b", t),
    "multinomial_ridge": lambda t: lw.multinomial("g ~ a + b", t, penalty=0.1),
    "ols_lags": lambda t: lw.ols("y ~ a + lag(b)", t, time="day", panel="g", se="HAC"),
    "gls_panel": lambda t: lw.gls(
        "y ~ a", t, covariance=lw.AR1(0.5), time="c", panel="firm", step="observed"
    ),
    "bounded": lambda t: lw.ols("y ~ a + b", t, bounds=(0, None)),
    "moments_arrays": lambda t: lw.Moments().update(arrays(t), targets(t), t["w"]),
    "moments_ordered": lambda t: lw.Moments().update("y ~ a + g", ordered(with_gap(t))),
    "moments_empty": lambda t: lw.Moments(),
}

# What only pickles.
RESULTS = {
    "rolling": lambda t: lw.rolling("y ~ a", t, window=9, panel="g"),
    "prior": lambda t: prior(),
    "prior_labelled": lambda t: lw.NormalInverseGamma(pd.Series({"a": 1.0, "b": 2.0}), 4, 1, 1),
    "posterior": lambda t: lw.bayes(arrays(t), t["y"], prior=prior()).posterior,
    "ar1": lambda t: lw.AR1(0.5),
    "path": lambda t: lw.elastic_net_path("y ~ a + b + g", t, penalties=[1, 0.1, 0.01]),
    "error_curve": lambda t: lw.ridge("y ~ a + b", t, penalty=[1, 0.1]).cv,
    "cross_validation": lambda t: lw.cross_validate(lw.ols, "y ~ a + b", t),
    "comparison": lambda t: lw.compare({"ols": lw.ols, "lad": lw.lad}, "y ~ a + b", t, folds=3),
    "prediction": lambda t: lw.ols("y ~ a", t).predict(table(3), interval="confidence"),
    "hypothesis_test": lambda t: lw.ols("y ~ a + g", t).test("g"),
    "diagnostics": lambda t: lw.ols("y ~ a + b", table(12)).diagnostics(table(12)),
    "summary": lambda t: lw.ols("y ~ a", t).summary(),
}


def fitted(name, X=arrays, y=lambda t: t["y"], method="fit", **parameters):
    return lambda t: getattr(getattr(estimators, name)(**parameters), method)(X(t), y(t))


ESTIMATORS = {
    "LinearRegression": fitted("LinearRegression"),
    "LinearRegression_frame": fitted("LinearRegression", frame, targets),
    "LinearRegression_partial": fitted("LinearRegression", method="partial_fit"),
    "LinearRegression_dependent": fitted("LinearRegression", dependent, fit_intercept=False),
    "LinearRegression_edited": lambda t: edited(fitted("LinearRegression")(t)),
    "Ridge": fitted("Ridge", alpha=2.0),
    "Ridge_targets": fitted("Ridge", y=targets),
    "Ridge_partial": fitted("Ridge", frame, targets, "partial_fit", alpha=[1.0, 9.0]),
    "Ridge_unfitted": lambda t: estimators.Ridge(alpha=3.0),
    "RidgeCV": fitted("RidgeCV", y=targets, alpha_per_target=True),
    "Lasso": fitted("Lasso", frame, alpha=0.1),
    "ElasticNet": fitted("ElasticNet", y=targets, alpha=0.1),
    "LassoCV": fitted("LassoCV", alphas=5, cv=3),
    "PrincipalComponentRegression": fitted("PrincipalComponentRegression"),
    "BayesianRegression": lambda t: fitted("BayesianRegression", prior=prior())(t),
    "RobustRegression": fitted("RobustRegression"),
    "QuantileRegression": fitted("QuantileRegression", quantile=0.3, se="nid"),
    "LogisticClassifier": fitted("LogisticClassifier", frame, lambda t: t["won"]),
    "PoissonRegression": fitted("PoissonRegression", y=lambda t: t["visits"]),
}
CASES = MODELS | RESULTS | ESTIMATORS

FORMS = {
    arrays: "ols_arrays ols_many_hac pcr_fixed bayes_prior logistic_firth moments_arrays",
    dependent: "ols_min_norm ridge_fixed LinearRegression_dependent",
    wide: "ols_wide bayes_wide",
    frame: "LinearRegression_frame Ridge_partial Lasso LogisticClassifier",
}

ATTRIBUTES = """
    aic alpha alpha_ aliased aliased_ alphas_ best best_score_ bic breusch_pagan candidates
    check_loss chosen classes_ coef coef_ components cooks_distance cov covariance cv deviance df
    df_resid df_test digits durbin_watson e_in e_out error explained_variance
    explained_variance_ratio feature_names_in_ firth fit_ folds gap gap_se groups gvif intercept_
    iterations jarque_bera l1_ratio last_residual leverage loadings log_evidence loglik loss lower
    mean method mse_path_ n n_batches n_components_ n_dropped n_features_in_ names null_deviance
    penalties penalty posterior pvalue pvalues q r2 r2_adj rank rank_ rho rule scale scale_ se
    se_kind shape sigma solver statistic status studentized tuning upper value var
"""


def edited(estimator):
    estimator.coef_ = estimator.coef_ + 1
    return estimator


def build(name):
    with warnings.catch_warnings(action="ignore", category=lw.LeastwiseWarning):
        return CASES[name](table())


def as_fit(saved):
    return lw.ols(saved) if isinstance(saved, lw.Moments) else saved


def new_rows(name, n=6):
    """Rows in the form that the case was fitted to."""
    usual = arrays if name in ESTIMATORS else dict
    return next((form for form in FORMS if name in FORMS[form].split()), usual)(table(n))


def report(name, model):
    """All that a user can read from a case, as flat lists by name. It may change the case."""
    X, t = new_rows(name), table(6)
    y = () if isinstance(X, dict) else (targets(t) if "many" in name else t["y"],)
    uses = {
        "predict": lambda: as_fit(model).predict(X),
        "predict_proba": lambda: model.predict_proba(X),
        "confidence": lambda: as_fit(model).predict(X, interval="confidence"),
        "prediction": lambda: as_fit(model).predict(X, interval="prediction"),
        "conf_int": lambda: model.conf_int(),
        "test": lambda: model.test(),
        "residuals": lambda: model.residuals(X, *y),
        "e_out": lambda: model.e_out(X, *y),
        "forecast": lambda: model.forecast(X),
        "robust_weights": lambda: model.robust_weights(X, *y),
        "scores": lambda: model.scores(X),
        "sample": lambda: model.sample(2, with_sigma=True),
        "fit_.predict": lambda: model.fit_.predict(X),
        "text": lambda: str(model) if name == "summary" else None,
        "as_prior": lambda: lw.bayes(arrays(t), t["y"], prior=model).coef,
        "continued": lambda: _continue(name, model, X, t),
    }
    found = dict(_flatten("", model))
    for use, call in uses.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                found.update(_flatten(f"{use}()", call()))
        except (AttributeError, TypeError, ValueError):
            pass  # this kind of case has no such use
    return found


def _continue(name, model, X, t):
    if name == "moments_ordered":
        return lw.ols(model.update("y ~ a + g", ordered(t)))
    if name == "moments_arrays":
        return model.update(X, targets(t), t["w"])
    return model.partial_fit(X, targets(t) if np.ndim(model.coef_) == 2 else t["y"]).coef_


def _flatten(place, value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple) and value and isinstance(value[0], lw.Fit):
        for k, item in enumerate(value):
            yield from _flatten(f"{place}[{k}]", item)
    elif type(value).__module__.startswith("leastwise"):
        for name in ATTRIBUTES.split():
            try:
                part = getattr(value, name)
            except (AttributeError, ValueError):
                continue
            if not callable(part):
                yield from _flatten(f"{place}.{name}", part)
    elif value is not None:
        items = np.array(value, dtype=object)
        # Every fifth entry of a large matrix is evidence enough.
        flat = items.ravel()[:: 5 if items.size > 40 else 1]
        yield place, [list(items.shape), [np.asarray(item).tolist() for item in flat]]


def write_fixtures(names):
    folder = FIXTURES / f"v{saving.VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        path = folder / f"{name}.report"
        if not path.exists():
            model = build(name)
            if name in MODELS:
                model.save(path.with_suffix(".json"))
            path.with_suffix(".pickle").write_bytes(pickle.dumps(model))
            path.write_text(json.dumps(report(name, model), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write_fixtures(sys.argv[1:] or CASES)
