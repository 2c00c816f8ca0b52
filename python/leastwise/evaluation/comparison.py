"""Several models side by side, on the same rows, folds and loss."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from .._record import ArrayRecord
from .._types import Data, Floats
from ..errors import DroppedRowsWarning, listing, warn
from ..fits.base import Fit
from ..fits.losses import MeanLoss, average_loss
from ..fits.render import Report
from ..fits.summary import Section, table_cells
from ..inputs.expressions import numbers_of
from ..inputs.rows import Rows
from ..inputs.tables import with_data
from ..models.ols import ols
from ..saving import saved
from ..sources.memory import MemorySource
from .candidates import Candidate, candidate
from .held_out import held_out


@saved("comparison", "names e_in e_out se gap gap_se n folds loss n_unscored")
class Comparison(Report, ArrayRecord):
    """Each array has an entry for each model, in the order of `names`."""

    names: tuple[str, ...]
    """The models, in the order of each array."""
    e_in: Floats
    """Each model's in-sample error."""
    e_out: Floats
    """Each model's cross-validated error."""
    se: Floats
    """The standard error of `e_out`."""
    gap: Floats
    """How far `e_out` is above the best model's."""
    gap_se: Floats
    """The standard error of `gap`, from fold-by-fold differences."""
    n: int
    """The number of observations that were scored."""
    folds: int
    """The number of folds."""
    loss: str
    """The loss that was measured."""
    n_unscored: int = 0
    """The observations left out of every E_out, because some model cannot predict them."""

    @property
    def best(self) -> str:
        """The name of the model with the least E_out."""
        return self.names[int(self.e_out.argmin())]

    @property
    def sections(self) -> Sequence[Section]:
        heading = f"{self.n:,} rows, {self.folds:,} folds, {self.loss} loss"
        if self.n_unscored:
            heading += f"; {self.n_unscored:,} more that some model cannot predict"
        columns = {"E_in": self.e_in, "E_out": self.e_out, "se": self.se}
        columns |= {"gap": self.gap, "gap se": self.gap_se}
        style = _shared_style(self.se, np.hstack([self.e_in, self.e_out]))
        texts = {head: [format(x, style) for x in values] for head, values in columns.items()}
        texts[""] = ["best" * (name == self.best) for name in self.names]
        return [Section(heading=heading, cells=table_cells(self.names, texts))]


def _shared_style(se: Floats, errors: Floats) -> str:
    """The columns share one unit, so all get the decimals for three digits of the least se."""
    least = se.min(initial=np.inf, where=se > 0)
    if not (1e-6 <= least < np.inf and errors.max() < 1e12):
        return ".6g"
    return f"z,.{max(0, 2 - int(np.floor(np.log10(least))))}f"


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    X: Data = None,
    y: Data = None,
    *,
    data: Data = None,
    folds: Data = 10,
    seed: int = 0,
    loss: str | None = None,
    **options: Any,
) -> Comparison:
    """Tabulate E_in and cross-validated E_out of several models of one response.

    A row that any model lacks, or cannot predict when it is held out, is left out of all.

    Args:
        models: A list, or a dict by name. Each is a model function, a `functools.partial` of one,
            a formula (for `ols`) or a pair `(function, formula)`.
        X: The predictors or a formula; or the table, if each model has its own formula.
        y: The response, or the formula's table.
        data: That table, by keyword.
        folds: As in `cross_validate`.
        seed: Chooses the folds.
        loss: As in `Fit.e_out`. It must be one that every model has.
        **options: Passed on to every model.
    """
    X, y = (data, y) if X is None else (X, with_data(X, y, data))
    named = _named(models)
    chosen = {name: _candidate(spec, X, y, folds, options) for name, spec in named.items()}
    _share_rows(chosen)
    whole = {name: model.train(np.arange(model.rows.size)) for name, model in chosen.items()}
    loss = _shared_loss({name: fit for name, (fit, _) in whole.items()}, loss)
    serial = any(model.is_serial for model in chosen.values())
    scores = held_out(list(chosen.values()), folds, seed, loss, serial)
    losses, weights, frequency = np.column_stack(scores.losses), scores.weights, scores.frequency
    e_out = MeanLoss.of(losses, weights, frequency)
    gap = MeanLoss.of(losses - losses[:, [e_out.value.argmin()]], weights, frequency)
    e_in = [
        average_loss(MemorySource([rows]), partial(fit.row_losses, loss=loss), fit.estimable_rows)
        for fit, rows in whole.values()
    ]
    return Comparison(
        names=tuple(chosen),
        e_in=np.hstack([error.value for error in e_in]),
        e_out=e_out.value,
        se=e_out.se,
        gap=gap.value,
        gap_se=gap.se,
        n=scores.n,
        n_unscored=scores.n_unscored,
        folds=len(losses) if frequency is None else int(frequency.sum()),
        loss=loss,
    )


def _named(models: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise TypeError("models must be a list or a dict of one or more models.")
    if isinstance(models, Mapping):
        return {str(name): spec for name, spec in models.items()}
    names = [_describe(spec) for spec in models]
    return {
        name if names.count(name) == 1 else f"{name} ({k + 1})": spec
        for k, (name, spec) in enumerate(zip(names, models, strict=True))
    }


def _describe(spec: Any) -> str:
    if isinstance(spec, tuple):
        return ": ".join(map(_describe, spec))
    if isinstance(spec, partial):
        shown = (f"{k}={v!r}" if np.ndim(v) == 0 else f"{k}=…" for k, v in spec.keywords.items())
        return f"{_describe(spec.func)}({', '.join(shown)})"
    return spec if isinstance(spec, str) else getattr(spec, "__name__", type(spec).__name__)


def _candidate(spec: Any, X: Data, y: Data, folds: Data, options: Mapping[str, Any]) -> Candidate:
    if isinstance(spec, Fit):
        raise TypeError(
            "A fit holds no rows, so it cannot be cross-validated. Pass its model function or "
            "formula, or call its e_out on held-out rows."
        )
    if not isinstance(spec, str | tuple):
        return candidate(spec, X, y, folds, options)
    pair = (ols, spec) if isinstance(spec, str) else spec
    if len(pair) != 2 or not isinstance(pair[1], str):
        raise TypeError("A pair of a model must be (function, formula).")
    if y is not None and not isinstance(X, str):
        raise TypeError(f"The formula {pair[1]!r} needs a table, not (X, y).")
    return candidate(pair[0], pair[1], X if y is None else y, folds, options)


def _share_rows(chosen: Mapping[str, Candidate]) -> None:
    """Narrow every model to the rows that all can use, and check that they score the same thing."""
    places = [model.rows.places() for model in chosen.values()]
    common = reduce(partial(np.intersect1d, assume_unique=True), places)
    if not len(common):
        raise ValueError("There are no rows that every model can use.")
    if any(len(own) > len(common) for own in places):
        warn(
            f"The models are compared on the {len(common):,} rows that all of them can use.",
            DroppedRowsWarning,
        )
        for model in chosen.values():
            model.narrow(common)
    (first, reference), *others = ((name, model.rows) for name, model in chosen.items())
    for name, rows in others:
        same = [_same_response(reference, rows)]
        same += map(np.array_equal, _units(reference), _units(rows))
        for what, is_same in zip(("responses", "weights", "clusters"), same, strict=True):
            if not is_same:
                raise ValueError(
                    f"The models {first!r} and {name!r} have different {what}, so their errors "
                    "cannot be compared."
                )


def _same_response(first: Rows, second: Rows) -> bool:
    """An `offset()` that was taken from y changes no residual, so it is put back."""
    ours, theirs = (rows.take(rows.y).ravel() for rows in (first, second))
    if np.array_equal(ours, theirs, equal_nan=True):
        return True
    if not len(ours) == len(theirs) == first.size:
        return len(ours) == len(theirs)  # several responses are refused for being several
    ours_less, theirs_less = _subtracted(first), _subtracted(second)
    rounding = 2.0**-50 * (np.abs(ours) + np.abs(ours_less) + np.abs(theirs_less))
    return bool((np.abs((ours + ours_less) - (theirs + theirs_less)) <= rounding).all())


def _subtracted(rows: Rows) -> Any:
    text, table = rows.schema.subtracted, rows.table
    return rows.take(numbers_of(text, table, rows.selection)) if text and table else 0.0


def _units(rows: Rows) -> tuple[Any, Any]:
    clusters = rows.labels.get("cluster")
    return (
        () if rows.weights is None else rows.take(rows.weights),
        rows.take(clusters[0].codes) if clusters else (),
    )


def _shared_loss(fits: Mapping[str, Fit], loss: str | None) -> str:
    for name, fit in fits.items():
        if len(fit.outputs) > 1 and not fit.schema.classes:
            raise ValueError(f"{name!r} has several outputs. Compare them one at a time.")
    first, *others = fits.values()
    shared = [name for name in first.losses if all(name in fit.losses for fit in others)]
    if not shared or (loss is not None and loss not in shared):
        offers = "; ".join(f"{name} has {listing(fit.losses)}" for name, fit in fits.items())
        raise ValueError(
            f"The models do not share {f'loss={loss!r}' if loss else 'a loss'}: {offers}."
        )
    if loss is None and "loglik" in shared:
        # Deviances of counts at different θ cannot be compared.
        own = first.loss_depends_on("deviance")
        loss = "loglik" if any(fit.loss_depends_on("deviance") != own for fit in others) else None
    loss = loss or shared[0]
    # Two deviances, or the check losses of two quantiles, share only their name.
    for detail, value in first.loss_depends_on(loss).items():
        if any(fit.loss_depends_on(loss).get(detail) != value for fit in others):
            raise ValueError(f"The models' {loss} losses differ in their {detail}.")
    return loss
