"""Tests of nested fits of the same rows."""

import math
import re
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..fits.analysis.anova import Anova
from ..fits.analysis.population import layout_of
from ..fits.base import Fit
from ..fits.glm import GlmFit
from ..fits.gls import AR1Fit, GLSFit
from ..fits.hypotheses import HypothesisTest, refer
from ..fits.instrumented import InstrumentedFit
from ..fits.least_squares import LeastSquaresFit
from ..fits.multinomial import MultinomialFit
from ..fits.summary import formula_of
from ..inputs.formula.changes import with_term
from ..inputs.formula.encoder import Layout, TableEncoder
from ..inputs.formula.nesting import first_outside
from ..inputs.formula.syntax import label, parse_expression

_SAME = 1e-7  # the relative difference that is still rounding, in a figure of the rows
_LIKELIHOOD = "-2 log-likelihood"


def anova(*fits: Fit, nested: bool = False) -> Anova:
    """Test each fit against the one before it, which must be a special case of it.

    The fits are of the same rows, with classical errors, from the smallest to the largest. Where
    the dispersion is estimated the test is F, on the last fit's dispersion; otherwise it is the
    likelihood ratio. For the terms of one fit, with any kind of errors, use `fit.anova()`.

    Args:
        fits: Two or more, of least squares, of one family and link, or of `gls` by "ml".
        nested: Vouch that the fits are nested where their formulas do not show it, as when each
            `state` lies in one `region`.
    """
    if len(fits) < 2:
        raise ValueError(
            "lw.anova compares two fits or more. For one fit's terms, use fit.anova()."
        )
    models = [_read(fit, number) for number, fit in enumerate(fits, 1)]
    for number, (small, large) in enumerate(pairwise(models), 2):
        _require_same_rows(small, large, number)
        _require_nesting(small, large, number, nested)

    last = models[-1]
    df_resid = last.df_resid if last.is_estimated else math.inf
    tests: dict[str, HypothesisTest | None] = {"1": None}
    for number, (small, large) in enumerate(pairwise(models), 2):
        gain = small.loss - large.loss
        if np.any(gain < -_SAME * np.abs(large.loss)):
            raise ValueError(
                f"Fit {number} fits worse than fit {number - 1}, so they are not nested."
            )
        with np.errstate(divide="ignore", invalid="ignore"):
            squares = np.maximum(gain, 0) / last.dispersion
        tests[str(number)] = refer(squares, large.size - small.size, df_resid)

    outputs = last.fit.schema.responses if last.fit.schema.many_responses else ()
    figures = {
        "residual df": np.array([np.full_like(last.loss, own.df_resid) for own in models]),
        last.loss_name: np.array([own.loss for own in models]),
    }
    notes = tuple(f"{k}: {formula_of(fit.schema) or fit.title}" for k, fit in enumerate(fits, 1))
    heading = f"{'F' if last.is_estimated else 'Likelihood-ratio'} tests of nested fits"
    return Anova.of(tests, df_resid, heading=heading, notes=notes, outputs=outputs, figures=figures)


class _Model(NamedTuple):
    """What the tests need to know of a fit."""

    fit: Fit
    size: int  # the number of parameters
    df_resid: int
    loss_name: str
    loss: Any
    weight: float = 1  # with `spread`, a figure of the rows that nested fits share
    spread: Any = None
    dispersion: Any = 1.0
    is_estimated: bool = False  # the dispersion


def _read(fit: Any, number: int) -> _Model:
    if not isinstance(fit, Fit):
        raise TypeError(f"lw.anova takes fits, but argument {number} is {type(fit).__name__}.")
    is_other = getattr(fit, "firth", False) or isinstance(fit, InstrumentedFit)
    if is_other or not isinstance(fit, LeastSquaresFit | GLSFit | GlmFit | MultinomialFit):
        raise ValueError(
            f"Fit {number} ({fit.title}) does not maximise a likelihood. Use fit.test or "
            "fit.anova() if it has standard errors, or else lw.compare."
        )
    if isinstance(fit, GLSFit):
        if fit.method != "ml":
            raise ValueError(
                f'Fit {number} is by REML, which cannot compare terms. Pass method="ml".'
            )
        size, start = fit.rank + fit.error_parameters, fit.solution
        rows = start.root_weight, start.total_rms
        return _Model(fit, size, fit.df_resid, _LIKELIHOOD, -2 * fit.loglik, *rows)
    if isinstance(fit, MultinomialFit):
        # A row has a degree of freedom for each class but one.
        freedom = fit.n * len(fit.coef_columns) - fit.rank
        fitted = fit.deviance, fit.weight, fit.null_deviance
        return _Model(fit, fit.rank, freedom, "deviance", *fitted)
    if fit.se_kind != "classical":
        raise ValueError(
            f"Fit {number} has {fit.se_kind} errors, but these tests assume classical ones. Test "
            "the larger fit's extra terms with fit.test, which uses its own errors."
        )
    model = partial(_Model, fit, fit.rank, fit.df_resid)
    if isinstance(fit, LeastSquaresFit):
        root, spread = fit.solution.root_weight, fit.solution.total_rms
        return model("sum of squares", fit.e_in * root**2, root, spread, fit.sigma**2, True)
    if fit.theta_se is not None:  # deviances at different θ cannot be compared
        return model(_LIKELIHOOD, -2 * fit.loglik, fit.weight)
    known = fit.known_dispersion
    dispersion = known or fit.dispersion
    return model("deviance", fit.deviance, fit.weight, fit.null_deviance, dispersion, not known)


def _require_same_rows(small: _Model, large: _Model, number: int) -> None:
    def kind(model: _Model) -> tuple[Any, ...]:
        law = model.fit.law
        return law.name, law.link, model.loss_name, model.loss_name == _LIKELIHOOD or law.parameter

    pair = f"Fits {number - 1} and {number}"
    if kind(small) != kind(large):
        raise ValueError(f"{pair} differ in their kind, family, link, θ or power. Use lw.compare.")
    if small.fit.n != large.fit.n:
        raise ValueError(
            f"{pair} use {small.fit.n:,} and {large.fit.n:,} rows. Drop the rows that either "
            "leaves out before fitting both."
        )
    figures = [(small.weight, large.weight)]
    nulls = [(m.fit.schema.intercept, not m.fit.absorbed, _offset(m.fit)) for m in (small, large)]
    if small.spread is not None and nulls[0] == nulls[1]:
        figures.append((small.spread, large.spread))
    same = all(np.allclose(a, b, rtol=_SAME, atol=0, equal_nan=True) for a, b in figures)
    if not same or _responses(small.fit) != _responses(large.fit):
        raise ValueError(f"{pair} are not of the same response, rows and weights.")


def _responses(fit: Fit) -> tuple[str, ...]:
    """Their names, before any offset was taken from them."""
    encoder = fit.schema.encoder
    if fit.schema.subtracted and isinstance(encoder, TableEncoder):
        return tuple(label(node[2][1]) for node in encoder.responses)
    return fit.schema.responses


def _offset(fit: Fit) -> Any:
    """The same for `offset()` in a formula as for `offset=`."""
    text = fit.schema.offset_text
    try:
        node = parse_expression(text)
    except ValueError:
        return ("column", text) if text else "offset" in fit.schema.options
    return node[1] if node[0] == "(" else node


def _terms(fit: Fit) -> Layout:
    """Absorbed factors are terms too."""
    layout = layout_of(fit.schema)
    for name in fit.absorbed.names if fit.absorbed else ():
        layout = with_term(layout, [("column", part) for part in re.split("[:^]", name)], ())
    return layout


def _has_errors_within(small: Fit, large: Fit) -> bool:
    """Whether the larger `gls` fit allows the smaller one's correlations."""
    if isinstance(small, AR1Fit) and isinstance(large, AR1Fit):
        is_free = large.error_parameters > 1
        is_same = small.error_parameters == 1 and small.rho == large.rho
        return _series(small) == _series(large) and (is_free or is_same)
    if not (isinstance(small, GLSFit) and isinstance(large, GLSFit)):
        return not (isinstance(small, GLSFit) or isinstance(large, GLSFit))
    # A fit keeps no matrix, but with the same one both fits have the same null model.
    has_level = small.schema.intercept and large.schema.intercept
    gap = _null_loglik(small, has_level) - _null_loglik(large, has_level)
    rounding = max(1e-6, 10 ** (1 - min(small.digits, large.digits)))
    return type(small) is type(large) and not abs(gap) > rounding * small.n


def _null_loglik(fit: GLSFit, has_level: bool) -> float:
    """Without the slopes, or without any term. The F test says how much they explain."""
    tested = ~np.isnan(fit.solution.unit_errors)
    tested[0] &= not has_level
    if not tested.any():
        return fit.loglik
    test = fit.test(np.eye(len(tested))[tested])
    return fit.loglik - fit.n / 2 * math.log1p(test.statistic * test.df / test.df_resid)


def _series(fit: AR1Fit) -> tuple[Any, ...]:
    named = dict(fit.schema.option_columns)
    given = [named.get(name, name in fit.schema.options) for name in ("time", "panel")]
    return *given, str(fit.ends and fit.ends.step)


def _require_nesting(small: _Model, large: _Model, number: int, vouched: bool) -> None:
    if large.size <= small.size:
        raise ValueError(
            f"Fit {number} has {large.size:,} parameters and fit {number - 1} has "
            f"{small.size:,}. Give nested fits, from the smallest to the largest."
        )
    ours, theirs = small.fit, large.fit
    outside = first_outside(_terms(ours), _terms(theirs))
    if _offset(ours) != _offset(theirs):
        outside = "the offset"
    if outside and not vouched:
        raise ValueError(
            f"Fit {number - 1} has {outside}, which fit {number} does not, so they may not be "
            "nested. If it is a combination of the larger fit's terms, pass nested=True. "
            "Otherwise use lw.compare."
        )
    if not (vouched or _has_errors_within(ours, theirs)):
        raise ValueError(
            f"Fits {number - 1} and {number} assume different correlations of the errors, so they "
            "are not nested. Give both the same covariance=, time= and panel=."
        )
