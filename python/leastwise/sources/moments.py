"""The mergeable summary of rows that the linear models are fitted from."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np

from .. import _core
from .._options import Missing
from .._types import Data, Floats
from ..errors import listing, naming
from ..inputs.batches import is_stream
from ..inputs.formula.encoder import TableEncoder
from ..inputs.formula.learning import Levels
from ..inputs.rows import Schema
from ..inputs.tables import with_data
from ..saving import save, saved
from ..saving.migration import OpensOldPickles
from .batch_reader import learnt_transform
from .coding import Coding
from .scan import Scan
from .source import Source
from .tally import Tally, tally_batches

saved("sums", "rows responses weight log_weight weight_scale scale mean products error noise")(
    _core.Moments
)


class MomentsSource(Source):
    """Moments without the rows behind them."""

    def __init__(self, schema: Schema, moments: _core.Moments, n_dropped: int = 0) -> None:
        self.schema, self._moments, self.n_dropped = schema, moments, n_dropped

    def moments(self) -> _core.Moments:
        return self._moments

    def sample(self) -> _core.Sample:
        return _core.Sample.of_moments([self._moments])


@saved("moments", "schema=_schema sums=_all_sums factors=_factors n_dropped n_batches")
class Moments(OpensOldPickles):
    """The count, means and centred cross-products of `[X y]`, kept to about 30 digits.

    Add batches with `update`, merge with `+`, and pass the result to a model in place of
    `(X, y)`. The size depends on the number of columns alone.
    """

    def __init__(self) -> None:
        self.tally = Tally()

    @classmethod
    def of(cls, tally: Tally) -> Self:
        """Wrap the result of a pass."""
        moments = cls()
        moments.tally = tally
        return moments

    @classmethod
    def of_fields(cls, **fields: Any) -> Self:
        """Build them from their saved form."""
        tally = Tally(n_dropped=fields["n_dropped"], n_batches=fields["n_batches"])
        if schema := fields["_schema"]:
            is_table = isinstance(schema.encoder, TableEncoder)
            formula = schema.encoder.expanded(schema.intercept) if is_table else None
            coding = Coding(schema, formula, dict(fields["_factors"]))
            tally = replace(tally, coding=coding, folds={0: fields["_all_sums"]})
        return cls.of(tally)

    def update(
        self,
        X: Data,
        y: Data = None,
        weights: Data = None,
        *,
        data: Data = None,
        missing: Missing = None,
        progress: bool | None = None,
    ) -> "Moments":
        """Add one batch or a source of many, and return these moments.

        The arguments are those of `ols`. After an error the moments are as they were.
        """
        y = with_data(X, y, data)
        with naming("batch", None if is_stream(X, y) else self.n_batches):
            self._require_open()
            scan = Scan(X, y, missing, {"weights": weights}, progress)
            self.tally += tally_batches(scan, scan.reader(True, False))
        return self

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if self.n and other.n:
            self._require_open()
        return Moments.of(self.tally + other.tally)

    def __radd__(self, other: int) -> "Moments":
        """Let the built-in `sum`, which starts from 0, merge moments."""
        return self + Moments() if isinstance(other, int) and other == 0 else NotImplemented

    def save(self, path: str | PathLike[str]) -> None:
        """Write the moments to a file that `leastwise.load` reads."""
        save(self, path)

    def source(self, intercept: bool, given: Mapping[str, Data]) -> Source:
        """Return what a model fits, and refuse the arguments that need rows."""
        for name, value in given.items():
            if value is not None:
                raise ValueError(f"Moments hold no rows, so {name} cannot be given with them.")
        schema = self._coding.settle(intercept)
        return MomentsSource(schema, self.tally.in_columns_of(schema)[0], self.n_dropped)

    @property
    def n(self) -> int:
        """The number of rows of positive weight."""
        return self.tally.size

    @property
    def n_dropped(self) -> int:
        """The number of rows left out for missing values."""
        return self.tally.n_dropped

    @property
    def n_batches(self) -> int:
        """The number of batches added, which tells a job that resumes where it stopped."""
        return self.tally.n_batches

    @property
    def names(self) -> list[str]:
        """The columns of `mean`, `var` and `cov`: the predictors, then the responses.

        A factor has a column for each of its levels.
        """
        coding = self.tally.coding
        return [*coding.schema.encoder.names, *coding.schema.responses] if coding else []

    @property
    def mean(self) -> Floats:
        """The weighted mean of each column."""
        return np.asarray(self._sums.mean[0] / self._sums.scale)

    @property
    def cov(self) -> Floats:
        """The sample covariance matrix: divided by n − 1, with weights scaled to sum to n."""
        sums, scale = self._sums, self._sums.scale
        products = np.empty((len(scale), len(scale)))
        upper = np.triu_indices(len(scale))
        products[upper] = products.T[upper] = sums.products[0]
        correction = self.n / (self.n - 1) if self.n > 1 else np.nan
        return np.asarray(products * (correction / sums.weight[0]) / scale / scale[:, None])

    @property
    def var(self) -> Floats:
        """The sample variance of each column: the diagonal of `cov`."""
        return self.cov.diagonal().copy()

    def __repr__(self) -> str:
        return f"Moments of {self.n:,} rows" + (f": {listing(self.names)}" if self.n else "")

    @property
    def _schema(self) -> Schema | None:
        return self.tally.coding.schema if self.tally.coding else None

    @property
    def _all_sums(self) -> _core.Moments | None:
        return self.tally.folds.get(0)

    @property
    def _factors(self) -> tuple[Any, ...]:
        factors = self.tally.coding.factors if self.tally.coding else {}
        return tuple(
            (node, own.unmarked() if type(own) is Levels else own) for node, own in factors.items()
        )

    @property
    def _coding(self) -> Coding:
        if self.tally.coding is None:
            raise ValueError("These moments have no rows yet. Call update(X, y) first.")
        return self.tally.coding

    @property
    def _sums(self) -> _core.Moments:
        return self.tally.in_columns_of(self._coding.schema)[0]

    def _require_open(self) -> None:
        formula = self.tally.coding and self.tally.coding.formula
        if transform := learnt_transform(formula.text if formula else None):
            raise ValueError(
                f"These moments learnt {transform} from their own rows, so they can take no more."
                "\nPass all the batches to one update, or use terms that learn nothing, such as "
                "I(x**2), or bs with knots and bounds."
            )
