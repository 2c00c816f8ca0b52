"""The lasso and the elastic net."""

import numpy as np

from .._core import Bounds
from .._options import Missing, Rule, check_switch
from .._types import Data
from ..fits.shrinkage import CoefficientPath, ElasticNetFit, LassoFit, as_given
from ..inputs.tables import with_data
from ..inputs.time.times import time_options
from .bounded import fit_bounded
from .model import Traits
from .shrinkage.net import Net
from .shrinkage.options import (
    check_each,
    check_l1_ratio,
    read_bounds,
    read_candidates,
    read_scaling,
)
from .shrinkage.products import refuse_shortcut
from .shrinkage.training import coefficients, read_training
from .shrinkage.tuning import folds_to_use


@Traits()
def elastic_net(
    X: Data,
    y: Data = None,
    *,
    data: Data = None,
    penalty: Data = None,
    l1_ratio: float = 0.5,
    intercept: bool = True,
    weights: Data = None,
    frequency: Data = None,
    time: Data = None,
    panel: Data = None,
    step: Data = None,
    missing: Missing = None,
    standardize: bool = True,
    penalty_factor: Data = None,
    bounds: Data = None,
    folds: Data = 10,
    rule: Rule = "min",
    per_response: bool = False,
    seed: int = 0,
    progress: bool | None = None,
) -> ElasticNetFit:
    """Minimise RSS / 2N + penalty · (l1_ratio · ‖w‖₁ + (1 − l1_ratio) · ‖w‖² / 2).

    Args:
        X: The predictors, a formula or `Moments`. Moments need one number as `penalty`.
        y: The response, a column for each of several, or the formula's table.
        data: The table for a formula, by keyword.
        penalty: A number, or a sequence to choose from. By default it is chosen from 100 values.
            Zero gives the least-squares fit of least norm. A 2-D row gives each response its own.
        l1_ratio: From 0, which is ridge, to 1, which is the lasso.
        intercept: Whether to fit an intercept (bias), which is never penalised.
        weights: Each row's weight. Only their ratios matter.
        frequency: How many times each row occurs. Its copies share a fold.
        time: With `panel` and `step`, as in `ols`: for lags, and for folds that run forward.
        missing: "raise" refuses NaN, the default for arrays. "drop" leaves those rows out.
        standardize: Whether w is the slopes of the standardised columns, or the raw slopes.
            The coefficients are in the data's units either way.
        penalty_factor: A multiplier of the penalty for each column, as a sequence or by name.
            Zero frees a column, and infinity leaves it out.
        bounds: (lower, upper) for the slopes: each a number, a sequence, a dict by name or None.
        folds: A count of folds, "loo", a label for each row, a splitter or (train, test) pairs.
        rule: "min" takes the penalty of least error, and "1se" the largest within one standard
            error of that.
        per_response: Whether each response chooses its own penalty. Otherwise they share the one
            of least mean error.
        seed: Decides how rows are dealt to a count of folds.
        progress: Whether each pass over batches shows a bar, as in `ols`.
    """
    y = with_data(X, y, data)
    l1_ratio, penalties = check_l1_ratio(l1_ratio), read_candidates(penalty, "penalty", each=True)
    check_switch("per_response", per_response)
    dealt = folds_to_use(penalties, folds, rule)
    options = {"weights": weights, "frequency": frequency, **time_options(time, panel, step)}
    training = read_training(
        X, y, intercept, missing, options, dealt, seed, progress=progress, many=True
    )
    check_each(penalties, "penalty", training.schema)
    scaling = read_scaling(training.schema, standardize, penalty_factor)
    if bounds is not None:
        return fit_bounded(training, scaling, bounds, penalties, l1_ratio, rule, per_response)
    if training.sample.from_products:
        refuse_shortcut(dealt)
    found = Net(scaling, l1_ratio, Bounds()).fit(training, penalties, rule, per_response)
    return (LassoFit if l1_ratio == 1 else ElasticNetFit)(l1_ratio=l1_ratio, **found)


@Traits()
def lasso(
    X: Data,
    y: Data = None,
    *,
    data: Data = None,
    penalty: Data = None,
    intercept: bool = True,
    weights: Data = None,
    frequency: Data = None,
    time: Data = None,
    panel: Data = None,
    step: Data = None,
    missing: Missing = None,
    standardize: bool = True,
    penalty_factor: Data = None,
    bounds: Data = None,
    folds: Data = 10,
    rule: Rule = "min",
    per_response: bool = False,
    seed: int = 0,
    progress: bool | None = None,
) -> ElasticNetFit:
    """Minimise RSS / 2N + penalty · ‖w‖₁. The options are those of `elastic_net`."""
    return elastic_net(l1_ratio=1.0, **locals())


def elastic_net_path(
    X: Data,
    y: Data = None,
    *,
    data: Data = None,
    l1_ratio: float = 1.0,
    penalties: Data = None,
    intercept: bool = True,
    weights: Data = None,
    frequency: Data = None,
    time: Data = None,
    panel: Data = None,
    step: Data = None,
    missing: Missing = None,
    standardize: bool = True,
    penalty_factor: Data = None,
    bounds: Data = None,
    progress: bool | None = None,
) -> CoefficientPath:
    """Fit each of `penalties`, in the order given. The other options are those of `elastic_net`.

    By default there are 100, falling from the least at which every penalised slope is zero.
    """
    y = with_data(X, y, data)
    l1_ratio, given = check_l1_ratio(l1_ratio), read_candidates(penalties, "penalties")
    options = {"weights": weights, "frequency": frequency, **time_options(time, panel, step)}
    training = read_training(X, y, intercept, missing, options, progress=progress)
    scaling = read_scaling(training.schema, standardize, penalty_factor)
    parts = Net(scaling, l1_ratio, read_bounds(bounds, training.schema)).solve(training, given)
    solved = np.concatenate([part.penalties for part in parts])
    coef = np.concatenate([coefficients(part.path, scaling.intercept) for part in parts])
    return as_given(given, solved, coef, l1_ratio, training.schema)
