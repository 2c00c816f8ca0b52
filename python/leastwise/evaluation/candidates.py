"""A model function with its options, ready to be fitted to any subset of the rows."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._types import Data, Integers
from ..errors import DroppedRowsWarning, InferenceWarning, NeedsRowsError, silenced
from ..fits.base import Fit
from ..inputs.batches import take_rows
from ..inputs.classes import reading_of
from ..inputs.folds import fold_labels, gives_pairs
from ..inputs.formula.encoder import TableEncoder
from ..inputs.formula.relearning import learns
from ..inputs.instruments import as_formula
from ..inputs.per_row import NUMBER_OPTIONS
from ..inputs.reading import reread_rows
from ..inputs.rows import Rows, Schema
from ..inputs.tables import with_data
from ..inputs.time.lags import LaggedTable, lagged_reads
from ..inputs.time.order import without_others
from ..inputs.time.times import time_options
from ..models.iv import iv
from ..models.model import Traits, traits_of
from ..sources.memory import MemorySource
from ..sources.moments import Moments
from ..sources.opening import open_table

Model = Callable[..., Fit]

ROW_OPTIONS = (*NUMBER_OPTIONS, "cluster", "absorb", "time", "panel")


class Candidate:
    """A model of this package, which takes `Rows` and so copies nothing."""

    def __init__(
        self, model: Model, X: Data, y: Data, folds: Data, options: Mapping[str, Any]
    ) -> None:
        self.model, self.traits = model, traits_of(model) or Traits()
        self.rows = self._read(X, y, fold_labels(folds), dict(options))

    def _read(self, X: Data, y: Data, labels: Data, options: dict[str, Any]) -> Rows:
        accepted = inspect.signature(self.model).parameters.keys() - {"X", "y"}
        for name in options:
            if name == "by" or (
                name not in accepted and name not in ("cluster", "time", "panel", "step")
            ):
                raise TypeError(f"{self.model.__name__} takes no option {name!r} here.")
        own = options.get("folds", 2)
        is_word = isinstance(own, str) and own == "auto"
        if not is_word and (gives_pairs(own) or fold_labels(own) is not None):
            raise ValueError('Inside cross-validation, a model\'s own folds are a count or "loo".')
        per_row = {name: options.pop(name, None) for name in ROW_OPTIONS} | {"folds": labels}
        per_row |= time_options(per_row["time"], per_row["panel"], options.pop("step", None))
        if "offset" not in accepted:
            del per_row["offset"]  # so that a formula's offset is taken from the response
        if "absorb" not in accepted:
            del per_row["absorb"]  # so that a formula's bar is refused
        self.options, self._per_row = options, per_row
        intercept, missing = options.get("intercept", True), options.get("missing")
        binary, event = reading_of(self.traits.family(options), options.get("event"))
        arguments = "Cross-validation", X, y, intercept, missing
        self._read_with = partial(open_table, *arguments, binary=binary, event=event)
        return self._read_with(per_row)

    def narrow(self, places: Integers) -> None:
        """Keep only these rows, and learn levels and transforms from them alone."""
        self.rows = self._read_with(self._per_row | {"among": places})

    @property
    def is_serial(self) -> bool:
        """Whether neighbouring rows are correlated, so that folds must be contiguous."""
        return self.traits.is_serial(self.options)

    @property
    def rereads(self) -> bool:
        """Whether each fit reads every row again."""
        return learns(self.rows.schema)

    def train(self, positions: Integers, rows: Rows | None = None) -> tuple[Fit, Rows]:
        """Fit some of the rows in use. Also return all of them, as that fit reads them."""
        rows = self.rows if rows is None else rows
        if learns(rows.schema):
            (rows,) = MemorySource([rows]).relearn(lambda own: own.subset(positions)).contents()
        labels = {name: columns for name, columns in rows.labels.items() if name != "folds"}
        part = without_others(rows, positions) if self.is_serial else rows.subset(positions)
        with silenced(InferenceWarning):  # no score uses standard errors
            fit = self.model(replace(part, labels=labels), **self.options)
        return fit, rows


class ForeignCandidate(Candidate):
    """A user's own function, which gets real subsets of what the user passed."""

    def _read(self, X: Data, y: Data, labels: Data, options: dict[str, Any]) -> Rows:
        self.arguments, self.options = (X, y), options
        self.whole = _checked(self.model(X, y, **options))
        rows = self._reread(self.whole.schema, labels)
        # In a series, a row that cannot be fitted still leaves a gap.
        unusable = np.delete(np.arange(len(rows.y)), rows.places())
        self._gaps = unusable if self.is_serial else unusable[:0]
        return rows

    def narrow(self, places: Integers) -> None:
        self.rows = replace(self.rows, selection=places)

    @property
    def is_serial(self) -> bool:
        return self.whole.is_serial

    @property
    def rereads(self) -> bool:
        return True

    def _reread(self, schema: Schema, labels: Data = None) -> Rows:
        X, y = self.arguments
        per_row = {name: self.options.get(name) for name in ROW_OPTIONS} | {"folds": labels}
        if isinstance(X, str):
            X, y = y, None
        return reread_rows(schema, X, y, "drop", per_row)

    def train(self, positions: Integers, rows: Rows | None = None) -> tuple[Fit, Rows]:
        places = self.rows.places()
        others = np.setdiff1d(np.append(self._gaps, self._lagged(places[positions])), places)
        chosen = np.sort(np.append(places[positions], others))
        take = partial(_take, chosen, len(self.rows.y))
        options = {
            n: take(value) if n in ROW_OPTIONS else value for n, value in self.options.items()
        }
        if rows is not None and "frequency" in rows.numbers:
            options["frequency"] = rows.numbers["frequency"][chosen]
        if np.ndim(options.get("covariance", 0)) == 2:
            options["covariance"] = np.asarray(options["covariance"])[np.ix_(chosen, chosen)]
        with silenced(DroppedRowsWarning):  # the fit to all the rows has counted them
            fit = _checked(self.model(*map(take, self.arguments), **options))
        return fit, replace(self._reread(fit.schema), selection=places)

    def _lagged(self, places: Integers) -> Integers:
        """The rows from which these take their lags."""
        table, encoder = self.rows.table, self.rows.schema.encoder
        if not (isinstance(table, LaggedTable) and isinstance(encoder, TableEncoder)):
            return places[:0]
        reads = lagged_reads(*encoder.responses, *encoder.layout.variables)
        found = np.concatenate([table.history.earlier(steps)[places] for _, steps in reads])
        return found[found >= 0]


def candidate(model: Model, X: Data, y: Data, folds: Data, options: Mapping[str, Any]) -> Candidate:
    """Read the rows for a model function, or for a `functools.partial` of one."""
    if not callable(model):
        raise TypeError(
            f"model must be a function such as leastwise.ols, not a {type(model).__name__}."
        )
    options = dict(options)
    y = with_data(X, y, options.pop("data", None))
    if type(X) is Moments:
        raise NeedsRowsError("Cross-validation needs rows to hold out, which Moments do not have.")
    if isinstance(model, partial) and not model.args:
        return candidate(model.func, X, y, folds, {**model.keywords, **options})
    if model is iv and not isinstance(X, str):
        # In one table, the instruments are split with their rows.
        X, y = as_formula(X, y, options.pop("endogenous", None), options.pop("instruments", None))
        options["missing"] = options.get("missing") or "raise"
    return (Candidate if traits_of(model) else ForeignCandidate)(model, X, y, folds, options)


def _checked(fit: object) -> Fit:
    if not isinstance(fit, Fit):
        raise TypeError(f"model must return a leastwise fit, not a {type(fit).__name__}.")
    return fit


def _take(places: Integers, length: int, data: Data) -> Data:
    """Like `take_rows`, where a list of another length is of columns or their names."""
    if isinstance(data, list | tuple) and len(data) != length:
        return [take_rows(column, places) for column in data]
    return take_rows(data, places)
