"""Validated rows in the form that the core reads in place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from .. import _core
from .._record import Record
from .._types import Array, Data, Floats, Integers
from ..errors import describe_rows
from ..saving import saved
from .columns import Column
from .labels import Labels
from .sparse import Sparse
from .tables import Table
from .time.durations import Duration
from .time.times import Times

NOTHING: Mapping[str, Any] = MappingProxyType({})
DROP_ADVICE = 'Pass missing="drop" to leave those rows out.'


class Indicators(NamedTuple):
    """Dummy columns that are never stored: column k is `values * (codes == levels[k])`."""

    codes: Integers  # contiguous int32, one per row; a negative code reads as NaN
    levels: tuple[int, ...]
    values: Array | None = None  # 1-D; None means ones


# Consecutive columns of a design. An array is 1-D or 2-D, of any real dtype and any strides.
Block: TypeAlias = Array | Indicators | Sparse


class Encoder(Record):
    """What a fit remembers in order to turn new input into the columns that it was fitted on."""

    names: tuple[str, ...]  # of the predictor columns, without the intercept

    def encode(self, X: Data, allow_unseen: bool = False) -> list[Block]:
        """Return the predictor columns of `X`, one row for each row given and NaN for a gap.

        There is always a block, if only of no columns, so that the number of rows is known.
        With `allow_unseen`, a level that the fit has not seen is a gap too.
        """
        raise NotImplementedError

    @property
    def terms(self) -> dict[str, range]:
        """The positions in `names` of each term's columns, such as all the dummies of a factor."""
        return {name: range(j, j + 1) for j, name in enumerate(self.names)}

    @property
    def references(self) -> dict[str, Any]:
        """The level that each factor's other levels are measured from."""
        return {}

    @property
    def notes(self) -> list[str]:
        """What a reader needs in order to interpret the names: reference levels and units."""
        return []

    @property
    def offset(self) -> str | None:
        """The sum of a formula's `offset()` terms."""
        return None

    def require_formula(self, text: str) -> None:
        """Refuse a formula that is not the one that these columns came from."""
        raise ValueError(f"The formula {text!r} is not the one that was fitted.")

    def refuse(self, column: int, row: int, count: int, is_nan: bool) -> NoReturn:
        """Report a value that is not finite. The bindings call this when the core meets one."""
        raise not_finite(f"column {self.names[column]!r}", row, count, is_nan)


@saved(
    "schema",
    "encoder intercept responses many_responses classes trials options option_columns step",
)
class Schema(Record):
    """All that a fit knows about the form of its input."""

    encoder: Encoder
    intercept: bool
    responses: tuple[str, ...] = ("y",)
    many_responses: bool = False  # y was 2-D, so results keep a last axis for the response
    classes: tuple[Any, ...] | None = None  # of the response; of two, the second is the event
    trials: bool = False  # y was two columns, of successes and failures
    options: tuple[str, ...] = ()  # the per-row options that were given, such as "weights"
    # Those of them that were given by name, with their columns' names.
    option_columns: tuple[tuple[str, tuple[str, ...]], ...] = ()
    step: Duration | None = None  # as given

    @property
    def names(self) -> list[str]:
        """The names of the coefficients."""
        return ["Intercept", *self.encoder.names] if self.intercept else [*self.encoder.names]

    @property
    def subtracted(self) -> str | None:
        """The `offset()` of a model without that option. It is taken from y as rows are read."""
        return None if "offset" in self.options else self.encoder.offset

    @property
    def offset_text(self) -> str:
        """The offset as the formula or the option names it; empty if neither does."""
        return self.subtracted or dict(self.option_columns).get("offset", ("",))[0]

    @property
    def reads_classes(self) -> bool:
        """Whether the response is read as a binomial or a multinomial one."""
        return self.trials or self.classes is not None

    def of_response(self, name: str) -> "Schema":
        """Return the schema of one of many responses, taken alone."""
        return replace(self, responses=(name,), many_responses=False)


@dataclass(slots=True)
class Rows:
    """A model's input: one table, or one batch of many.

    Every array has one entry for each row that the user gave. `selection` picks those in use, so
    leaving rows out copies nothing, and per-row results from the core follow its order.
    """

    x: list[Block]
    y: Array  # 1-D, or 2-D for many responses
    schema: Schema
    classes: Column | None = None  # a response of labels, while `y` still holds their codes
    weights: Array | None = None  # times the frequencies, and positive in every row in use
    selection: Integers | None = None  # contiguous int64; None means all rows
    n_dropped: int = 0  # rows left out for missing values
    # "weights" as given, "frequency" and "offset", which are finite where in use. With trials,
    # "weights" includes them, and "copies" is `weights` without them.
    numbers: Mapping[str, Array] = field(default_factory=dict)
    # "cluster", "absorb", "by" and "folds", which are present where in use.
    labels: Mapping[str, tuple[Labels, ...]] = field(default_factory=dict)
    # The columns that each of those was crossed from, which know their declared orders.
    label_columns: Mapping[str, list[list[Column]]] = field(default_factory=dict)
    table: Table | None = None  # that `x` was made from, so that it can be made again
    times: Times | None = None  # from the options "time" and "panel"
    n_early: int = 0  # those of `n_dropped` whose series has no row at some lag
    batch: int | None = None  # its number, if it is one of many
    start: int = 0  # how many rows in use the earlier batches have
    first_step: int = 0  # the same, with the rows that were dropped and so leave a gap
    effects: "_core.Effects | None" = None  # which the core subtracts from the columns as it reads

    @property
    def size(self) -> int:
        """How many rows are in use."""
        return len(self.y if self.selection is None else self.selection)

    @property
    def n(self) -> int:
        """How many observations the rows in use stand for."""
        if "frequency" in self.numbers:
            return int(self.take(self.numbers["frequency"]).sum(dtype=np.float64))
        return self.size

    @property
    def total_weight(self) -> float:
        """Σw over the rows in use."""
        weights = self.used_weights()
        return float(self.size if weights is None else weights.sum(dtype=np.float64))

    def take(self, values: Array) -> Array:
        """Keep the entries of a per-row array that belong to the rows in use."""
        return values if self.selection is None else values[self.selection]

    def used_weights(self) -> Array | None:
        """Return `weights` for the rows in use, if there are any."""
        return None if self.weights is None else self.take(self.weights)

    def used_option(self, name: str) -> Array | None:
        """Likewise for one of `numbers`."""
        return self.take(self.numbers[name]) if name in self.numbers else None

    def places(self) -> Integers:
        """Return the position of each row in use, among all the rows given."""
        return self.take(np.arange(len(self.y)))

    def spread(self, values: Floats) -> Floats:
        """Undo `take`: one entry for each row given, and NaN for the rows not in use."""
        if self.selection is None:
            return values
        full = np.full((len(self.y), *values.shape[1:]), np.nan)
        full[self.selection] = values
        return full

    def subset(self, positions: Integers) -> "Rows":
        """Narrow to the given positions among the rows in use."""
        chosen = positions if self.selection is None else self.selection[positions]
        return replace(self, selection=np.ascontiguousarray(chosen, dtype=np.int64))

    def refuse(self, column: int, row: int, count: int, is_nan: bool) -> NoReturn:
        """Like `Encoder.refuse`, where the responses follow the predictors."""
        encoder = self.schema.encoder
        if column < len(encoder.names):
            encoder.refuse(column, row, count, is_nan)
        response = self.schema.responses[column - len(encoder.names)]
        raise not_finite(f"the response {response!r}", row, count, is_nan)


# Narrows a batch, perhaps to no rows, or reads it differently.
Change: TypeAlias = Callable[[Rows], Rows]


class NoRowsError(ValueError):
    """No row is left to use. That is an error in a whole table, but not in one batch of many."""

    def __init__(
        self, message: str = "There are no rows.", n_dropped: int = 0, n_early: int = 0
    ) -> None:
        super().__init__(message)
        self.n_dropped, self.n_early = n_dropped, n_early


def not_finite(subject: str, row: int, count: int, is_nan: bool) -> ValueError:
    """Build the error for NaN or infinity in `count` rows, of which `row` is the first."""
    if is_nan:
        return missing_values(subject, "NaN", row, count)
    return ValueError(
        f"{subject} is infinite in {describe_rows(row, count)}.\nCorrect or remove those rows."
    )


def missing_values(subject: str, state: str, row: int, count: int) -> ValueError:
    """Likewise for gaps, whose `state` is "NaN" or "masked"."""
    return ValueError(f"{subject} is {state} in {describe_rows(row, count)}.\n{DROP_ADVICE}")
