"""The results of logistic and Poisson regression."""

import math
from typing import Any, ClassVar

from .. import _core
from .._types import Array, Floats
from ..errors import describe_rows
from ..inputs.rows import Rows
from ..saving import saved
from .inference import InferenceFit
from .sandwich import Scores


@saved("glm", inference="deviance null_deviance loglik iterations weight")
class GlmFit(InferenceFit):
    """A generalised linear model with its canonical link. `predict` gives the mean of y."""

    family: ClassVar[str]
    losses: ClassVar[tuple[str, ...]] = ("deviance", "squared")
    solver: ClassVar[str] = "newton"

    deviance: float
    """Twice the log-likelihood that is lost against a model that fits every row exactly."""
    null_deviance: float
    """The deviance of the bias and the offset alone."""
    loglik: float
    """The log-likelihood at `coef`, without any penalty."""
    iterations: int
    """The number of Newton steps over all the rows."""

    weight: float
    """The sum of the rows' weights."""

    @property
    def e_in(self) -> float:
        """The in-sample error: the weighted mean deviance."""
        return self.deviance / self.weight

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.rank - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return math.log(self.n) * self.rank - 2 * self.loglik

    @property
    def _df_unclustered(self) -> float:
        return math.inf

    def _figures(self, figure: str, linear: Floats, y: Array | None = None) -> Floats:
        return _core.glm_figures(self.family, figure, linear, y)

    def inverse_link(self, linear: Floats) -> Floats:
        return self._figures("mean", linear)

    def row_residuals(self, rows: Rows) -> Floats:
        return self._figures("residual", self.linear_predictor(rows), rows.take(rows.y).ravel())

    def _losses(self, rows: Rows, loss: str) -> Floats:
        if loss == "squared":
            return super()._losses(rows, loss)
        return self._figures("deviance", self.linear_predictor(rows), rows.take(rows.y).ravel())

    def loss_depends_on(self, loss: str) -> dict[str, str]:
        return {"family": self.family} if loss == "deviance" else {}

    def scores(self, rows: Rows) -> Scores:
        """What a sandwich sums, for the rows in use."""
        linear = self.linear_predictor(rows)
        scores = self._figures("residual", linear, rows.take(rows.y).ravel())
        working = self._figures("variance", linear)
        if (weights := rows.used_weights()) is not None:
            scores *= weights
            working *= weights
        return Scores(scores, working)

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | {
            "Deviance": f"{self.deviance:.6g} on {self.df_resid:,} degrees of freedom",
            "Null deviance": self.null_deviance,
            "Log-likelihood": self.loglik,
            "AIC": self.aic,
            "BIC": self.bic,
        }


@saved("logistic", inference="firth")
class LogisticFit(GlmFit):
    """A logistic regression. `predict` gives the probability of `event`."""

    title: ClassVar[str] = "Logistic regression"
    family: ClassVar[str] = "logistic"

    firth: bool = False
    """Whether the likelihood carried Firth's penalty."""

    @property
    def classes(self) -> tuple[Any, Any]:
        """The response's two classes: the other one, then the event."""
        return self.schema.classes or (0, 1)

    @property
    def event(self) -> Any:
        """The class whose probability is modelled."""
        return self.classes[1]

    def _facts(self) -> dict[str, Any]:
        facts = super()._facts()
        head = {
            "Response": facts.pop("Response"),
            "Event": f"{self.event!r}, against {self.classes[0]!r}",
        }
        return head | ({"Penalty": "Firth's"} if self.firth else {}) | facts


@saved("poisson")
class PoissonFit(GlmFit):
    """A Poisson regression. `predict` gives the expected count."""

    title: ClassVar[str] = "Poisson regression"
    family: ClassVar[str] = "poisson"

    def _losses(self, rows: Rows, loss: str) -> Floats:
        check_counts(rows)
        return super()._losses(rows, loss)


def check_counts(rows: Rows) -> None:
    """Refuse a negative response in the rows in use."""
    if rows.y.min() >= 0:
        return
    negative = rows.spread((rows.take(rows.y).ravel() < 0).astype(float)) == 1
    if negative.any():
        row = int(negative.argmax())
        raise ValueError(
            f"the response {rows.schema.responses[0]!r} must not be negative, but is "
            f"{rows.y.ravel()[row]} in {describe_rows(row, int(negative.sum()))}."
        )
