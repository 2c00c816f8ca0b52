"""From a model's options to its family, and from its arguments to rows that suit it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real

from ... import _core
from ..._options import check_choice
from ..._types import Data
from ...fits.family import check_responses
from ...inputs.classes import Proportions, reading_of
from ...inputs.responses import one_response
from ...sources.opening import open_source
from ...sources.source import Source

# The default comes first.
LINKS = {
    "gaussian": ("identity", "log", "inverse"),
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log",),
    "negative_binomial": ("log",),
    "gamma": ("log", "identity", "inverse"),
    "tweedie": ("log",),
}


def read_family(
    name: str, link: str | None = None, power: float | None = None, theta: float | None = None
) -> _core.Family:
    """Check those options. A θ that is to be estimated is NaN."""
    check_choice("family", name, tuple(LINKS))
    check_choice(f"the {name} family's link", link or LINKS[name][0], LINKS[name])
    for option, value, owner in ("power", power, "tweedie"), ("theta", theta, "negative_binomial"):
        if value is not None and name != owner:
            raise ValueError(f'{option}= is only for family="{owner}".')
    parameter = math.nan if name == "negative_binomial" else 0.0
    if name == "tweedie":
        if not (is_number(power) and 1 <= float(power or 0) < math.inf):
            raise ValueError(
                f'family="tweedie" needs a power= of 1 or more, not {power!r}. Amounts that can '
                "be zero, such as claims, have one between 1 and 2."
            )
        parameter = float(power or 0)
    elif theta is not None:
        if not (is_number(theta) and theta > 0):
            raise ValueError(f"theta must be above 0, or None to estimate it, not {theta!r}.")
        parameter = float(theta)
    return _core.Family(name=name, link=link or LINKS[name][0], parameter=parameter)


def read_dispersion(dispersion: object, family: str) -> float | None:
    """Return the dispersion that classical errors assume, or None to estimate it."""
    if dispersion is None:
        return None if family in ("gaussian", "gamma", "tweedie") else 1.0
    if isinstance(dispersion, Real) and is_number(dispersion) and 0 < float(dispersion) < math.inf:
        return float(dispersion)
    if not isinstance(dispersion, str) or dispersion != "estimate":
        raise ValueError(f'dispersion must be "estimate" or a positive number, not {dispersion!r}.')
    return None


def is_number(value: object) -> bool:
    """Whether it is one real number."""
    return isinstance(value, Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class Input:
    """A model's rows, as the user gave them."""

    X: Data
    y: Data
    intercept: bool
    missing: str | None
    options: Mapping[str, Data]
    progress: bool | None
    event: object = None

    def open(
        self, family: _core.Family, folds: Data = None, seed: int = 0
    ) -> tuple[Source, _core.Family]:
        """Read the response as this family needs it. A multinomial learns its classes."""
        if self.event is not None and family.name != "binomial":
            raise ValueError('event= is only for family="binomial".')
        name = {"binomial": "logistic"}.get(family.name, family.name.replace("_", " "))
        opened = partial(
            open_source,
            self.X,
            self.y,
            self.intercept,
            self.missing,
            self.options,
            self.progress,
            rereads=f"{name} regression",
            folds=folds,
            seed=seed,
            check=partial(check_responses, family),
        )
        binary, event = reading_of(family.name, self.event)
        try:
            source = opened(binary=binary, event=event)
        except Proportions:
            source = opened()
        source.schema = one_response(source.schema)
        if family.name == "multinomial":
            family = family.replace(parameter=len(source.schema.classes or ()))
        return source, family
