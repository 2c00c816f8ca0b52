"""Logistic and Poisson regression."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from .. import _core
from .._options import Missing, check_switch
from .._types import Data
from ..errors import SeparationError, listing
from ..fits.glm import GlmFit, LogisticFit, PoissonFit, check_counts
from ..fits.sandwich import ErrorKind, ErrorRequest, request_errors, sandwich
from ..inputs.responses import one_response
from ..sources.opening import open_source
from ..sources.source import Source
from .model import Traits
from .reweighted import reported

_G = TypeVar("_G", bound=GlmFit)


@Traits(binary=True)
def logistic(
    X: Data,
    y: Data = None,
    *,
    intercept: bool = True,
    weights: Data = None,
    offset: Data = None,
    missing: Missing = None,
    event: object = None,
    firth: bool = False,
    se: ErrorKind = "classical",
    cluster: Data = None,
    lags: int | None = None,
    progress: bool | None = None,
) -> LogisticFit:
    """Fit the log-odds of an event by maximum likelihood, to `(X, y)` or `(formula, table)`.

    Args:
        X: The predictors, a row for each observation. A 1-D array is one predictor.
        y: The response, of exactly two classes: numbers, booleans, text or categories.
        intercept: Whether to fit a bias.
        weights: Multipliers of each row's log-likelihood. Zero is the same as deleting the row.
        offset: A known part of each row's log-odds.
        missing: "raise" refuses NaN, the default for arrays. "drop" leaves those rows out.
        event: The class whose probability is modelled; by default the later of the two.
        firth: Whether to add Firth's penalty, which reduces bias and always gives a finite fit.
        se: "classical" trusts the model. "HC0" to "HC3" do not, and "HAC" also allows for
            correlation between rows up to `lags` apart.
        cluster: One or two columns of labels, for errors that allow correlation within each label.
        lags: See `se`.
        progress: Whether each pass over batches shows a bar, as in `ols`.

    Raises:
        SeparationError: Some columns predict the class perfectly, so there is no maximum.
    """
    check_switch("firth", firth)
    options = {"weights": weights, "offset": offset, "cluster": cluster}
    request, job = request_errors(se, cluster is not None, lags), "logistic regression"
    source = open_source(
        X, y, intercept, missing, options, progress, rereads=job, binary=True, event=event
    )
    fit = _fit(LogisticFit, source, request, bool(firth))
    return replace(fit, firth=True) if firth else fit


@Traits()
def poisson(
    X: Data,
    y: Data = None,
    *,
    intercept: bool = True,
    weights: Data = None,
    offset: Data = None,
    missing: Missing = None,
    se: ErrorKind = "classical",
    cluster: Data = None,
    lags: int | None = None,
    progress: bool | None = None,
) -> PoissonFit:
    """Fit the logarithm of a mean count by maximum likelihood, to `(X, y)` or `(formula, table)`.

    Args:
        X: The predictors, a row for each observation. A 1-D array is one predictor.
        y: The response, which is not negative. It need not be whole.
        intercept: Whether to fit a bias.
        weights: Multipliers of each row's log-likelihood. Zero is the same as deleting the row.
        offset: A known part of each row's log mean, such as the logarithm of its exposure.
        missing: "raise" refuses NaN, the default for arrays. "drop" leaves those rows out.
        se: "classical" takes the variance to equal the mean. "HC0" to "HC3" do not, and "HAC"
            also allows for correlation between rows up to `lags` apart.
        cluster: One or two columns of labels, for errors that allow correlation within each label.
        lags: See `se`.
        progress: Whether each pass over batches shows a bar, as in `ols`.

    Raises:
        SeparationError: Some columns single out rows whose counts are all zero, so there is no
            maximum.
    """
    options = {"weights": weights, "offset": offset, "cluster": cluster}
    request, job = request_errors(se, cluster is not None, lags), "poisson regression"
    source = open_source(
        X, y, intercept, missing, options, progress, rereads=job, check=check_counts
    )
    return _fit(PoissonFit, source, request)


def _fit(kind: type[_G], source: Source, request: ErrorRequest | None, firth: bool = False) -> _G:
    source.schema = schema = one_response(source.schema)
    found = _core.glm(source, kind.family, schema.intercept, firth)
    if isinstance(found, _core.Separation):
        names = [schema.encoder.names[j] for j in found.columns]
        raise _separation(kind.family, schema.responses[0], names, found.complete)
    fit = kind(
        schema=schema,
        solution=found.solution,
        n_dropped=source.n_dropped,
        deviance=found.deviance,
        null_deviance=found.null_deviance,
        loglik=found.loglik,
        iterations=found.iterations,
        weight=found.weight,
    )
    reported(fit)
    if request is None:
        return fit
    return replace(fit, errors=sandwich(source, fit.solution, fit.scores, request))


def _separation(
    family: str, response: str, names: Sequence[str], complete: bool
) -> SeparationError:
    one = len(names) == 1
    subject = f"column {names[0]!r}" if one else f"a combination of columns {listing(names, 20)}"
    remove = f"Remove {'it' if one else 'one of them'}, merge rare categories"
    if family == "logistic" and names:
        extent = "every row (complete" if complete else "some rows (quasi-complete"
        cause = f"{subject} predicts {response!r} perfectly in {extent} separation)"
        advice = f"{remove}, or pass firth=True for a finite fit."
    elif family == "logistic":
        cause = f"{response!r} has the same class in every row in use"
        advice = "Pass firth=True for a finite fit."
    elif names:
        cause = f"{subject} separates rows in which {response!r} is always 0"
        advice = f"{remove}, or leave those rows out."
    else:
        cause, advice = f"{response!r} is 0 in every row in use", "There is no rate to model."
    return SeparationError(f"{cause}, so the likelihood has no maximum.\n{advice}")
