"""The models as scikit-learn estimators.

Those with a namesake in `sklearn.linear_model` have its parameters and its scaling of the penalty.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError('leastwise.sklearn needs scikit-learn: pip install "leastwise[sklearn]"')

from .elastic_net import ElasticNet, ElasticNetCV, Lasso, LassoCV
from .glm import LogisticClassifier, PoissonRegression
from .least_squares import LinearRegression, Ridge
from .logistic_regression import LogisticRegression
from .regressions import (
    BayesianRegression,
    PrincipalComponentRegression,
    QuantileRegression,
    RobustRegression,
)
from .ridge_cv import RidgeCV
from .tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor

__all__ = [
    "BayesianRegression",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticClassifier",
    "LogisticRegression",
    "PoissonRegression",
    "PoissonRegressor",
    "PrincipalComponentRegression",
    "QuantileRegression",
    "Ridge",
    "RidgeCV",
    "RobustRegression",
    "TweedieRegressor",
]
