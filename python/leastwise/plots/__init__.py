"""Pictures of fits. They need matplotlib, which is imported when the first one is drawn."""

from .analysis import anova, estimates
from .checks import diagnostics, observed, residuals
from .choice import overview
from .curves import line
from .groups import by_group
from .over_time import rolling
from .performance import comparison, cv_curve, learning_curve
from .surface import plane
from .terms import coefficients, path

__all__ = [
    "anova",
    "by_group",
    "coefficients",
    "comparison",
    "cv_curve",
    "diagnostics",
    "estimates",
    "learning_curve",
    "line",
    "observed",
    "overview",
    "path",
    "plane",
    "residuals",
    "rolling",
]
