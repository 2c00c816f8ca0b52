"""Tests of nested fits of the same rows."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from ..fits.analysis.anova import Anova
from ..fits.analysis.population import layout_of
from ..fits.base import Fit
from ..fits.hypotheses import HypothesisTest, refer
from ..fits.summary import formula_of
from ..inputs.formula.nesting import first_outside

_SAME = 1e-7  # the relative difference that is still rounding, in a figure of the rows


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
    models: list[Any] = [_checked(fit, number) for number, fit in enumerate(fits, 1)]
    for number, (small, large) in enumerate(pairwise(models), 2):
        _require_same_rows(small, large, number)
        _require_nesting(small, large, number, nested)

    last = models[-1]
    losses, dispersion = [_loss(fit) for fit in models], _dispersion(last)
    is_f = dispersion is None
    scale = _variance(last) if dispersion is None else dispersion
    df_resid = last.df_resid if is_f else math.inf
    tests: dict[str, HypothesisTest | None] = {"1": None}
    for k in range(1, len(models)):
        gain = losses[k - 1] - losses[k]
        if np.any(gain < -_SAME * np.abs(losses[k])):
            raise ValueError(f"Fit {k + 1} fits worse than fit {k}, so they are not nested.")
        with np.errstate(divide="ignore", invalid="ignore"):
            squares = np.maximum(gain, 0) / scale
        tests[str(k + 1)] = refer(squares, _size(models[k]) - _size(models[k - 1]), df_resid)

    outputs = last.schema.responses if last.schema.many_responses else ()
    counts = np.array([_df_resid(fit) for fit in models])
    loss = "-2 log-likelihood" if _by_likelihood(last) else "deviance"
    figures = {
        "residual df": np.multiply.outer(counts, np.ones(np.shape(losses[0]))),
        loss if hasattr(last, "family") or _by_likelihood(last) else "sum of squares": np.array(
            losses
        ),
    }
    notes = tuple(f"{k}: {formula_of(fit.schema) or fit.title}" for k, fit in enumerate(models, 1))
    heading = f"{'F' if is_f else 'Likelihood-ratio'} tests of nested fits"
    return Anova.of(tests, df_resid, heading=heading, notes=notes, outputs=outputs, figures=figures)


def _checked(fit: Any, number: int) -> Any:
    if not isinstance(fit, Fit):
        raise TypeError(f"lw.anova takes fits, but argument {number} is {type(fit).__name__}.")
    is_other = getattr(fit, "firth", False) or hasattr(fit, "instruments")
    if is_other or not (hasattr(fit, "loglik") and hasattr(fit, "rank")):
        raise ValueError(
            f"Fit {number} ({fit.title}) does not maximise a likelihood. Use fit.test or "
            "fit.anova() if it has standard errors, or else lw.compare."
        )
    if (kind := getattr(fit, "se_kind", "classical")) != "classical" and not _is_gls(fit):
        raise ValueError(
            f"Fit {number} has {kind} errors, but these tests assume classical ones. Test the "
            "larger fit's extra terms with fit.test, which uses its own errors."
        )
    if _is_gls(fit) and getattr(fit, "method", None) != "ml":
        raise ValueError(f'Fit {number} is by REML, which cannot compare terms. Pass method="ml".')
    return fit


def _is_gls(fit: Any) -> bool:
    return hasattr(fit, "error_parameters")


def _by_likelihood(fit: Any) -> bool:
    """Whether a parameter of the errors was estimated, so that deviances cannot be compared."""
    return _is_gls(fit) or getattr(fit, "theta_se", None) is not None


def _size(fit: Any) -> int:
    return int(fit.rank + getattr(fit, "error_parameters", 0))


def _df_resid(fit: Any) -> int:
    """A multinomial row has a degree of freedom for each class but one."""
    return int(getattr(fit, "df_resid", fit.n * len(fit.coef_columns) - fit.rank))


def _loss(fit: Any) -> Any:
    if _by_likelihood(fit):
        return -2 * fit.loglik
    return fit.deviance if hasattr(fit, "family") else fit.e_in * fit.solution.root_weight**2


def _dispersion(fit: Any) -> float | None:
    """The dispersion that the fit takes as known, if any."""
    if _by_likelihood(fit):
        return 1.0
    known: float | None = getattr(fit, "known_dispersion", 1.0 if hasattr(fit, "family") else None)
    return known


def _variance(fit: Any) -> Any:
    return fit.dispersion if hasattr(fit, "family") else fit.sigma**2


def _require_same_rows(small: Any, large: Any, number: int) -> None:
    def model(fit: Any) -> tuple[Any, ...]:
        law = fit.law
        return law.name, law.link, _by_likelihood(fit) or law.parameter, hasattr(fit, "family")

    pair = f"Fits {number - 1} and {number}"
    if model(small) != model(large):
        raise ValueError(f"{pair} differ in their kind, family, link, θ or power. Use lw.compare.")
    if small.n != large.n:
        raise ValueError(
            f"{pair} use {small.n:,} and {large.n:,} rows. Drop the rows that either leaves out "
            "before fitting both."
        )
    figures = [(_weight(small), _weight(large))]
    comparable = small.schema.intercept == large.schema.intercept and not _by_likelihood(small)
    if comparable and _offset(small) == _offset(large):
        figures.append((_spread(small), _spread(large)))
    same = all(np.allclose(a, b, rtol=_SAME, atol=0, equal_nan=True) for a, b in figures)
    if not same or small.schema.responses != large.schema.responses:
        raise ValueError(f"{pair} are not of the same response, rows and weights.")


def _weight(fit: Any) -> Any:
    return 1 if _is_gls(fit) else fit.weight if hasattr(fit, "family") else fit.solution.root_weight


def _spread(fit: Any) -> Any:
    return fit.null_deviance if hasattr(fit, "family") else fit.solution.total_rms


def _offset(fit: Any) -> Any:
    schema = fit.schema
    return schema.subtracted or dict(schema.option_columns).get(
        "offset", "offset" in schema.options
    )


def _require_nesting(small: Any, large: Any, number: int, vouched: bool) -> None:
    if _size(large) <= _size(small):
        raise ValueError(
            f"Fit {number} has {_size(large):,} parameters and fit {number - 1} has "
            f"{_size(small):,}. Give nested fits, from the smallest to the largest."
        )
    outside = first_outside(layout_of(small.schema), layout_of(large.schema))
    ours, theirs = (getattr(fit, "absorbed", None) for fit in (small, large))
    absorbed = [
        name for name in (ours.names if ours else ()) if not theirs or name not in theirs.names
    ]
    if absorbed or _offset(small) != _offset(large):
        outside = absorbed[0] if absorbed else "the offset"
    if outside and not vouched:
        raise ValueError(
            f"Fit {number - 1} has {outside}, which fit {number} does not, so they may not be "
            "nested. If it is a combination of the larger fit's terms, pass nested=True. "
            "Otherwise use lw.compare."
        )
