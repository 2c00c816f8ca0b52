"""What every fit has: a linear function of named columns."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, ClassVar, Literal, cast, overload

import numpy as np

from .. import _core
from .._options import Missing, Unseen, allows_unseen, check_choice, check_level
from .._record import Record
from .._types import Array, Data, Figure, Floats, Mask
from ..errors import describe_rows, describe_unidentified, listing
from ..inputs.batches import is_stream
from ..inputs.per_row import NUMBER_OPTIONS
from ..inputs.reading import require_options, reread_levels, reread_option, reread_rows
from ..inputs.rows import Block, Rows, Schema
from ..saving import save, saved
from ..sources.opening import open_source
from .analysis.functions import exponentiated, ratio_name
from .analysis.methods import Analysis
from .batched import by_batch
from .estimability import blank_rows, estimable, report_unscored, unidentified_terms
from .estimates import Prediction, along_rows
from .fixed_effects import Absorbed
from .frames import estimate_frame
from .hints import Hints
from .losses import ErrorEstimate, average_loss
from .render import printable
from .summary import Summary, summarize

Interval = Literal["confidence", "prediction"]

saved(
    "solution",
    "coef center level null_space min_norm",
    inference="root=stored_root center_root=stored_center_root level_root "
    "unit_errors n rank aliased residual_rms total_rms "
    "root_weight log_weight digits",
    optional="level_root null_space",
)(_core.Solution)


@saved("fit", "schema solution absorbed", inference="n_dropped")
class Fit(Analysis, Hints, Record):
    """A fitted model. It is immutable and holds no training rows."""

    title: ClassVar[str] = "Linear model"
    losses: ClassVar[tuple[str, ...]] = ("squared",)
    """The losses that `e_out` can measure. The first is that of `e_in`."""
    intervals: ClassVar[tuple[str, ...]] = ()
    """The kinds of interval that `predict` can give."""

    schema: Schema
    """The form of the model's input."""
    solution: _core.Solution
    """The core's result. It is evaluated as level + (x − center)·slopes, which keeps the digits
    that a large intercept would cancel."""
    n_dropped: int
    """The number of rows left out for missing values."""
    absorbed: Absorbed | None = None
    """The fixed effects, which take the place of the intercept."""

    @property
    def coef(self) -> Floats:
        """The coefficients in the data's own units, the intercept first."""
        return cast(Floats, self.by_output(self.solution.coef))

    @property
    def n(self) -> int:
        """The number of observations used."""
        return self.solution.n

    @property
    def digits(self) -> Any:
        """A conservative count of the correct digits in `coef`, normwise on scaled columns."""
        return self.solution.digits

    @property
    def names(self) -> list[str]:
        """The name of each coefficient."""
        return self.schema.names

    @property
    def aliased(self) -> list[str]:
        """The columns that are combinations of earlier ones."""
        return [self.schema.encoder.names[j] for j in self.solution.aliased]

    @property
    def fixed_effects(self) -> dict[str, dict[Any, Any]]:
        """For each absorbed factor, the effect of each level. The first carries the level of y."""
        if self.absorbed is None:
            return {}
        bias = self.solution.level - self.solution.center @ self.solution.coef
        return self.absorbed.by_name(bias, bool(self.outputs))

    @property
    def n_singletons(self) -> int:
        """The number of rows left out because an absorbed effect fits them exactly."""
        return self.absorbed.n_singletons + self.absorbed.n_perfect if self.absorbed else 0

    @property
    def unidentified(self) -> list[str]:
        """The terms in a dependency, whose coefficients depend on which columns were left out."""
        return unidentified_terms(self.schema, self.solution)

    @property
    def nan_reasons(self) -> list[str]:
        """Why any figure of the summary is NaN."""
        reasons = {
            "Aliased columns have no standard errors.": (
                (self.solution.has_aliased or self.solution.min_norm)
                and np.isnan(getattr(self, "se", 0)).any()
            ),
            "A constant response has no R².": np.isnan(getattr(self, "r2", 0)).any(),
        }
        return [reason for reason, holds in reasons.items() if holds]

    def estimable(self, functions: Data, *, centred: bool = False) -> Mask:
        """Return whether the data determine each linear function of the coefficients.

        `functions` has a row for each, and a column for each coefficient. If `centred`, the
        first multiplies the fitted value at the predictors' means, in place of the intercept.
        """
        matrix = np.atleast_2d(np.asarray(functions, np.float64))
        if matrix.shape[1:] != self.coef.shape[:1]:
            raise ValueError(
                f"Each function needs {len(self.coef)} multipliers, one for each coefficient, "
                f"but the shape given is {matrix.shape}."
            )
        if centred and self.schema.intercept:
            matrix = matrix + np.outer(matrix[:, 0], [0, *self.solution.center])
        return estimable(self.solution, matrix)

    @property
    def e_in(self) -> Any:
        """The in-sample error: the weighted mean of the squared residuals."""
        rms = self.by_output(self.solution.residual_rms)
        return rms * rms

    @overload
    def predict(
        self,
        X: Data,
        *,
        interval: None = None,
        offset: Data = None,
        absorb: Data = None,
        unseen: Unseen = "raise",
    ) -> Floats: ...
    @overload
    def predict(
        self,
        X: Data,
        *,
        interval: Interval,
        level: float = 0.95,
        weights: Data = None,
        offset: Data = None,
        unseen: Unseen = "raise",
    ) -> Prediction: ...
    def predict(
        self,
        X: Data,
        *,
        interval: Interval | None = None,
        level: float = 0.95,
        weights: Data = None,
        offset: Data = None,
        absorb: Data = None,
        unseen: Unseen = "raise",
    ) -> Floats | Prediction:
        """Return one prediction for each row of `X`. A row with a missing value gives NaN.

        So does a row whose prediction cannot be estimated, such as one in a cell of an interaction
        that no fitted row was in. On Dask the result is a lazy collection, and on other batches an
        iterator of results.

        Args:
            X: New rows, in the form that the model took.
            interval: "confidence" bounds the mean of y, and "prediction" one new y. The result
                then has `.mean`, `.lower` and `.upper`.
            level: The interval's coverage.
            weights: The new rows' weights, which a weighted fit's prediction interval needs.
            offset: The new rows' offset, if the fit had one. A number stands for every row.
            absorb: The new rows' absorbed factors, unless the fit named their columns.
            unseen: "nan" gives NaN for a row with a level that the fit has not seen.
        """
        allow_unseen = allows_unseen(unseen)
        if interval is not None:
            level = check_level(level)
            self._check_interval(interval)
        if is_stream(X):
            options = {"weights": weights, "offset": offset, "absorb": absorb}
            method = partial(self.predict, interval=interval, level=level, unseen=unseen)
            return by_batch(
                self.schema, method, (X,), options, self.outputs, interval and Prediction
            )
        schema = self.schema
        x = schema.encoder.encode(X, allow_unseen)
        linear = _core.predict(schema.encoder, x, self.solution, bool(self.outputs))
        if self.absorbed or absorb is not None:
            levels = reread_levels(schema, X, absorb, len(linear))
            self._required_effects().add_to(linear, x, levels, self.solution, allow_unseen)
        elif self.solution.withholds:
            blank_rows(linear, _core.estimable_new_rows(self.solution, x), "prediction")
        if offset is not None or "offset" in schema.options or schema.subtracted:
            linear += along_rows(self._new_offset(X, offset, len(linear)), linear)
        if interval is None:
            return self.inverse_link(linear)
        weights = self._new_weights(X, weights, len(linear)) if interval == "prediction" else None
        lower, upper = self._bounds(x, linear, interval, level, weights)
        if self.solution.min_norm and self.solution.has_aliased:
            blank_rows(lower, _core.estimable_new_rows(self.solution, x), "interval")
            upper[np.isnan(lower)] = np.nan
        return Prediction(
            mean=self.inverse_link(linear),
            lower=self.inverse_link(lower),
            upper=self.inverse_link(upper),
        )

    def residuals(
        self, X: Data, y: Data = None, *, offset: Data = None, absorb: Data = None
    ) -> Floats:
        """Return y minus the prediction for each row of `(X, y)` or of a table."""
        if is_stream(X, y):
            options = {"offset": offset, "absorb": absorb}
            return by_batch(self.schema, self.residuals, (X, y), options, self.outputs)
        rows = reread_rows(self.schema, X, y, "keep", {"absorb": absorb})
        if offset is not None and self.schema.subtracted:
            raise TypeError("The offset comes from the table, with the response: omit offset=.")
        if offset is not None or "offset" in self.schema.options:
            rows = replace(rows, numbers={"offset": self._new_offset(X, offset, len(rows.y))})
        return self._where_estimable(rows, self.row_residuals(rows))

    def e_out(
        self,
        X: Data,
        y: Data = None,
        *,
        loss: str | None = None,
        weights: Data = None,
        frequency: Data = None,
        offset: Data = None,
        cluster: Data = None,
        absorb: Data = None,
        missing: Missing = None,
        progress: bool | None = None,
    ) -> ErrorEstimate:
        """Measure the error on held-out rows: `.value`, and its standard error `.se`.

        The loss is that of `e_in` unless `loss` names another of `losses`. The mean is weighted
        by `weights` and `frequency`, and `.se` treats each `cluster` as one independent unit.
        Options that the fit read from named columns are read from those columns again.
        Batches take one pass, whose bar `progress` turns on or off.
        """
        options = {"weights": weights, "frequency": frequency, "offset": offset, "cluster": cluster}
        options["absorb"] = absorb
        if loss is not None:
            check_choice("loss", loss, self.losses)
        source = open_source(
            X, y, self.schema.intercept, missing, options, progress, like=self.schema
        )
        error = average_loss(source, partial(self.row_losses, loss=loss), self.estimable_rows)
        report_unscored(error.n_unscored)
        return error

    def summary(self, level: float = 0.95, *, exp: bool = False, fold: bool = True) -> Summary:
        """Report the fit as a table, for the terminal or a notebook, with intervals at `level`.

        `exp` gives odds or rate ratios, and `fold` shortens the factors that have many levels.
        """
        columns = self._figures(level, exp)
        if exp:
            columns = {ratio_name(self): columns.pop("coef"), **columns}
        loss = "deviance" if self.losses[0] == "deviance" else "squared residual"
        facts = self._facts()
        return summarize(self.title, facts, self.schema, columns, self.coef_columns, fold, loss)

    def to_frame(self, level: float = 0.95, *, exp: bool = False) -> Any:
        """Return the summary's table of coefficients as a data frame, as ratios if `exp`."""
        return estimate_frame(self.names, self._figures(level, exp), self.coef_columns)

    def plot(
        self,
        X: Data,
        y: Data = None,
        *,
        output: int | str | None = None,
        weights: Data = None,
        frequency: Data = None,
        offset: Data = None,
    ) -> Figure:
        """Draw the picture that suits this fit against `(X, y)` or a table; see `lw.plots`."""
        from ..plots import overview

        return overview(
            self, X, y, output=output, weights=weights, frequency=frequency, offset=offset
        )

    def save(self, path: str | PathLike[str], *, inference: bool = True) -> None:
        """Write the fit to a file that `leastwise.load` reads.

        `inference=False` writes only what `predict` needs, without intervals.
        """
        save(self, path, inference=inference)

    # What evaluation, plots and estimators use. Arrays cover the rows in use.

    @property
    def outputs(self) -> tuple[str, ...]:
        """The name of each column of a 2-D prediction, and otherwise nothing."""
        return self.schema.responses if self.schema.many_responses else ()

    @property
    def coef_columns(self) -> tuple[str, ...]:
        """The same for `coef`."""
        return self.outputs

    @property
    def is_serial(self) -> bool:
        """Whether the fit takes neighbouring rows to be correlated."""
        return False

    def by_output(self, values: Floats) -> Any:
        """Drop the last axis of one of `solution`'s arrays, unless the fit has `outputs`."""
        if self.outputs:
            return values
        return values[..., 0] if values.ndim > 1 else float(values[0])

    def inverse_link(self, linear: Floats) -> Floats:
        """The mean of y at a linear predictor. It must be increasing."""
        return linear

    def linear_predictor(self, rows: Rows) -> Floats:
        """The linear predictor, with the rows' offset."""
        return -self._minus_linear(rows, np.broadcast_to(0.0, rows.y.shape))

    def estimable_rows(self, rows: Rows) -> Mask | None:
        """Which rows the fit can predict, or None if all."""
        if self.absorbed:
            found = self.absorbed.estimable(rows, self.solution)
        elif self.solution.withholds:
            found = _core.estimable_rows(self.solution, rows)
        else:
            return None
        return None if found.all() else found

    def row_residuals(self, rows: Rows) -> Floats:
        """y minus the prediction."""
        return self._minus_linear(rows, rows.y)

    def row_losses(self, rows: Rows, loss: str | None = None) -> Floats:
        """One of `losses`, by default the first, without the rows' weights."""
        if loss is not None:
            check_choice("loss", loss, self.losses)
        self.check_offset("offset" in rows.numbers)
        losses = self._losses(rows, loss or self.losses[0])
        if not np.isfinite(losses.max()):
            _core.require_finite(rows)
        return losses

    def loss_depends_on(self, loss: str) -> dict[str, str]:
        """What must be the same in two fits for this loss of theirs to be compared."""
        return {}

    def check_offset(self, given: bool) -> None:
        """Refuse new rows that have an offset where the fit had none, or the reverse."""
        if given and "offset" not in self.schema.options:
            raise ValueError("This fit has no offset, so new rows cannot have one.")
        if not given and "offset" in self.schema.options:
            raise ValueError("This fit has an offset, so new rows need one too. Pass offset=.")

    # What a model may override.

    def _bounds(
        self, x: list[Block], linear: Floats, interval: str, level: float, weights: Array | None
    ) -> tuple[Floats, Floats]:
        """The ends of one of `intervals` for each new row, on the scale of the link."""
        raise NotImplementedError

    def _losses(self, rows: Rows, loss: str) -> Floats:
        """One of `losses` for each row in use, without its weight."""
        residuals = self.row_residuals(rows)
        if loss == "absolute":
            return np.abs(residuals)
        return np.multiply(residuals, residuals, out=residuals)

    def _facts(self) -> dict[str, Any]:
        """The summary's lines: text, numbers, or arrays with an entry for each of `_outputs`."""
        facts: dict[str, Any] = {}
        if not self.schema.many_responses:
            facts["Response"] = self.schema.responses[0]
        facts["Rows"] = f"{self.n:,} used, {self.n_dropped:,} dropped for missing values"
        if given := [name for name in self.schema.options if name in NUMBER_OPTIONS]:
            facts["Fitted with"] = ", ".join(given)
        if notes := self.schema.encoder.notes:
            facts["Coding"] = "; ".join(notes)
        if self.absorbed:
            facts |= self.absorbed.facts()
        if self.aliased:
            facts["Aliased"] = listing(self.aliased, most=20)
        if self.unidentified:
            facts["Not identified"] = describe_unidentified(self.unidentified)
        if reasons := self.nan_reasons:
            facts["Why NaN"] = " ".join(reasons)
        return {**facts, "E_in": self.e_in}

    def _columns(self, level: float) -> dict[str, Floats]:
        """The columns of the table of coefficients, each shaped like `coef`."""
        return {"coef": self.coef}

    # What those hooks may use.

    def _figures(self, level: float, exp: bool) -> dict[str, Floats]:
        columns = self._columns(check_level(level))
        return exponentiated(columns) if exp and ratio_name(self) else columns

    def _minus_linear(self, rows: Rows, y: Array) -> Floats:
        if self.outputs and not self.schema.many_responses:
            y = np.broadcast_to(y.reshape(-1, 1), (len(y), len(self.outputs)))
        target = rows if y is rows.y else replace(rows, y=y)
        values = _core.residuals(target, self.solution, bool(self.outputs))
        if rows.effects is None and (self.absorbed or "absorb" in rows.labels):
            values -= self._required_effects().of_rows(rows).reshape(values.shape)
        if "offset" in rows.numbers:
            values -= along_rows(rows.take(rows.numbers["offset"]), values)
        return values

    def _where_estimable(self, rows: Rows, residuals: Floats) -> Floats:
        residuals = rows.spread(residuals)
        if (supported := self.estimable_rows(replace(rows, selection=None))) is not None:
            blank_rows(residuals, supported, "residual")
        return residuals

    def _own_rows(self, X: Data, y: Data, options: Mapping[str, Data]) -> Rows:
        """Read the fitted rows again, for diagnostics. A row may have lacked only its cluster."""
        if self.absorbed:
            raise ValueError(
                "Diagnostics need each row's leverage, which absorbed effects hide.\n"
                "Use residuals(), or make the factors terms with C()."
            )
        if not isinstance(X, Rows):
            require_options(self.schema, options)
        options = {"cluster": None, "time": None, "panel": None, **options}
        return reread_rows(self.schema, X, y, "drop" if self.n_dropped else None, options)

    def _required_effects(self) -> Absorbed:
        if self.absorbed is None:
            raise ValueError("This fit has no fixed effects, so new rows cannot have absorb=.")
        return self.absorbed

    def _new_offset(self, X: Data, given: Data, length: int) -> Array:
        offset = reread_option(self.schema, X, "offset", given, length)
        if offset is None and self.schema.subtracted:
            raise ValueError("The formula has an offset, so new rows need its columns, or offset=.")
        if not self.schema.subtracted:
            self.check_offset(offset is not None)
        assert offset is not None
        _refuse_rows(np.isinf(offset), "offset is infinite")
        return offset

    def _check_interval(self, interval: str) -> None:
        if self.absorbed:
            raise ValueError(
                "An interval would need the absorbed effects' covariance, which is not computed.\n"
                "Make the factors terms, with C(), to have intervals."
            )
        if not self.intervals:
            raise ValueError(f"A fit of this kind ({self.title}) has no valid intervals.")
        check_choice("interval", interval, self.intervals)

    def _new_weights(self, X: Data, given: Data, length: int) -> Array | None:
        weights = reread_option(self.schema, X, "weights", given, length)
        if weights is not None:
            _refuse_rows((weights < 0) | np.isinf(weights), "weights is negative or infinite")
        elif "weights" in self.schema.options:
            raise ValueError(
                "This fit is weighted, so the noise in a row depends on its weight. "
                "Pass weights= for these rows."
            )
        return weights

    def __repr__(self) -> str:
        shown = 12
        names = [printable(name) for name in self.names[:shown]]
        width = max(map(len, names), default=0)
        lines = [f"{self.title}: {self.n:,} rows, E_in = {_numbers(self.e_in).strip()}"]
        for name, values in zip(names, self.coef, strict=False):
            lines.append(f"  {name:<{width}} {_numbers(values)}")
        if len(self.coef) > shown:
            lines.append(f"  ... and {len(self.coef) - shown:,} more terms")
        return "\n".join(lines)


def _refuse_rows(found: Array, fault: str) -> None:
    if found.any():
        raise ValueError(f"{fault} in {describe_rows(int(found.argmax()), int(found.sum()))}.")


def _numbers(values: Any, shown: int = 5) -> str:
    items = values if getattr(values, "ndim", 0) else [values]
    text = " ".join(f"{value:12.6g}" for value in items[:shown])
    return text + " ..." if len(items) > shown else text
