"""What a fit takes from its family and link, whether or not it is penalised."""

import math
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from .. import _core
from .._options import check_choice
from .._types import Array, Data, Floats
from ..errors import describe_rows
from ..inputs.batches import is_stream
from ..inputs.reading import require_options, reread_rows
from ..inputs.rows import Rows
from ..saving import saved
from .base import Fit
from .batched import by_batch

ResidualKind = Literal["response", "pearson", "deviance"]

_BINOMIAL_TITLES = {"logit": "Logistic", "probit": "Probit", "cloglog": "Complementary log-log"}


@saved("family_fit", "family link power theta", inference="deviance null_deviance loglik weight")
class FamilyFit(Fit):
    """A generalised linear model. `predict` gives the mean of y."""

    solver: ClassVar[str] = "newton"

    family: str
    """The response's family, such as "poisson"."""
    link: str
    """The link function, such as "log"."""
    power: float | None = None
    """A Tweedie variance is in proportion to the mean to this power."""
    theta: float | None = None
    """A negative binomial variance is μ + μ² / θ. It is infinite if the fit is Poisson's."""

    deviance: float
    """Twice the log-likelihood that is lost against a model that fits every row exactly."""
    null_deviance: float
    """The deviance of the intercept and the offset alone."""
    loglik: float
    """The log-likelihood at `coef`, without any penalty; NaN if the family has no closed form."""
    weight: float
    """The sum of the rows' weights."""

    @property
    def title(self) -> str:  # type: ignore[override]
        if self.family == "binomial":
            return f"{_BINOMIAL_TITLES[self.link]} regression"
        return f"{self.family.replace('_', ' ').capitalize()} regression"

    @property
    def losses(self) -> tuple[str, ...]:  # type: ignore[override]
        """Counts also have "loglik", which is −2 times the log-likelihood and holds at any θ."""
        counts = self.family in ("poisson", "negative_binomial")
        return ("deviance", "squared", "loglik") if counts else ("deviance", "squared")

    @property
    def e_in(self) -> float:
        """The in-sample error: the weighted mean deviance."""
        return self.deviance / self.weight

    @property
    def classes(self) -> tuple[Any, ...]:
        """The response's classes. Of two, the second is the event."""
        if self.family not in ("binomial", "multinomial"):
            raise AttributeError(f"A {self.family} response has no classes.")
        return self.schema.classes or (0, 1)

    @property
    def event(self) -> Any:
        """The class whose probability a binomial fit models."""
        return self.classes[1]

    def residuals(
        self,
        X: Data,
        y: Data = None,
        *,
        offset: Data = None,
        absorb: Data = None,
        kind: ResidualKind = "response",
        weights: Data = None,
    ) -> Floats:
        """Return a residual for each row of `(X, y)` or of a table.

        "response" is y minus the prediction. The squares of "pearson" add up to Pearson's statistic
        and those of "deviance" to the deviance, so these need a weighted fit's `weights` too.
        """
        check_choice("kind", kind, ("response", "pearson", "deviance"))
        if kind == "response":
            return super().residuals(X, y, offset=offset, absorb=absorb)
        options = {"weights": weights, "offset": offset, "absorb": absorb}
        if is_stream(X, y):
            return by_batch(self.schema, partial(self.residuals, kind=kind), (X, y), options)
        require_options(self.schema, {"weights": weights})
        rows = reread_rows(self.schema, X, y, "keep", options)
        self.check_offset("offset" in rows.numbers)
        return self._where_estimable(rows, self.scaled_residuals(rows, kind))

    @property
    def law(self) -> _core.Family:
        """The family as the core takes it."""
        parameter = self.power or self.theta or len(self.schema.classes or ())
        return _core.Family(name=self.family, link=self.link, parameter=parameter)

    def figures(self, figure: str, linear: Floats, y: Array | None = None) -> Floats:
        """One of the core's figures for rows of weight 1, such as "slope" or "deviance"."""
        return _core.glm_figures(self.law, figure, linear, y)

    def row_figures(self, figure: str, rows: Rows) -> Floats:
        """The same for the rows in use."""
        return self.figures(figure, self.linear_predictor(rows), rows.take(rows.y).ravel())

    def inverse_link(self, linear: Floats) -> Floats:
        return self.figures("mean", linear)

    def row_residuals(self, rows: Rows) -> Floats:
        return self.row_figures("residual", rows)

    def scaled_residuals(self, rows: Rows, kind: str) -> Floats:
        """The "pearson" or "deviance" residual of one copy of each row in use."""
        check_responses(self.law, rows)
        values = self.row_figures(kind, rows)
        if kind == "deviance":
            values = np.sqrt(values)
            if not self.outputs:
                np.copysign(values, self.row_residuals(rows), out=values)
        if (weights := rows.used_option("weights")) is not None:
            values *= np.sqrt(weights, dtype=np.float64)
        return values

    def loss_depends_on(self, loss: str) -> dict[str, str]:
        if loss != "deviance":
            return {}
        parameter = self.power or self.theta
        return {"family": f"{self.family} ({parameter:g})" if parameter else self.family}

    def _losses(self, rows: Rows, loss: str) -> Floats:
        check_responses(self.law, rows)
        if loss == "deviance":
            return self.row_figures("deviance", rows)
        if loss == "loglik":
            saturated = _saturated_count(rows.take(rows.y).ravel(), self.theta or math.inf)
            return self.row_figures("deviance", rows) - 2 * saturated
        squares = super()._losses(rows, loss)
        return np.asarray(squares.sum(axis=1)) if self.outputs else squares

    def _facts(self) -> dict[str, Any]:
        facts = super()._facts()
        head = {"Response": facts.pop("Response")}
        if self.family == "binomial" and self.schema.classes:
            head["Event"] = f"{self.event!r}, against {self.classes[0]!r}"
        if self.family in ("gaussian", "gamma"):
            head["Link"] = self.link
        if self.power is not None:
            head["Power"] = f"{self.power:g}"
        if self.theta is not None:
            head["Theta"] = self._describe_theta()
        return head | facts

    def _describe_theta(self) -> str:
        if self.theta == math.inf:
            return "infinite: the counts are not overdispersed, so this is the Poisson fit"
        return f"{self.theta:.6g}"


def _saturated_count(counts: Array, theta: float) -> Floats:
    """The log-likelihood of each count, were it its own mean."""
    from scipy.special import betaln, gammaln, xlogy

    y = counts.astype(np.float64)
    if theta == math.inf:
        return np.asarray(xlogy(y, y) - y - gammaln(y + 1))
    ways = -betaln(y + 1, theta) - np.log(y + theta)
    return np.asarray(ways + xlogy(y, y / (y + theta)) - theta * np.log1p(y / theta))


def family_fields(family: _core.Family) -> dict[str, Any]:
    """The fields of a `FamilyFit` that name its family."""
    parameter = {"tweedie": "power", "negative_binomial": "theta"}.get(family.name)
    named = {"family": family.name, "link": family.link}
    return named | ({parameter: family.parameter} if parameter else {})


def check_responses(family: _core.Family, rows: Rows) -> None:
    """Refuse a response outside the family's range in the rows in use."""
    if family.name in ("gaussian", "multinomial") or rows.schema.classes or rows.classes:
        return
    y = rows.y.ravel() if rows.y.size == len(rows.y) else rows.y[:, 0]
    if family.name == "binomial":
        rule, outside = "be between 0 and 1", (y < 0) | (y > 1)
    elif family.name == "gamma" or (family.name == "tweedie" and family.parameter >= 2):
        rule, outside = "be above zero", y <= 0
    else:
        rule, outside = "not be negative", y < 0
    if outside.any() and len(faults := rows.places()[rows.take(outside)]):
        zeros = rule == "be above zero" and y[faults].min() == 0
        raise ValueError(
            f"the response {rows.schema.responses[0]!r} must {rule}, but is "
            f"{y[faults[0]]} in {describe_rows(int(faults[0]), len(faults))}."
            + '\nFor amounts that can be zero, use family="tweedie" with a power below 2.'
            * bool(zeros)
        )
