"""The result of one least-squares fit for each group of rows."""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from .. import _core
from .._options import Unseen, allows_unseen
from .._record import ArrayRecord, cached, read_only
from .._types import Data, Floats, Integers
from ..errors import describe_rows, listing
from ..inputs.batches import is_stream
from ..inputs.expressions import listed_names, numbers_of
from ..inputs.labels import Labels, LevelIndex
from ..inputs.reading import reread_groups, reread_rows
from ..inputs.rows import Block, Indicators, Schema
from ..inputs.tables import Table
from ..saving import save, saved
from .batched import by_batch
from .estimability import blank_rows
from .frames import beside, make_frame
from .hints import Hints
from .summary import Summary, listed

saved(
    "grouped_solution",
    "coef center level null_space null_groups",
    inference="unit_errors n rank residual_rms total_rms root_weight digits",
    optional="null_space null_groups",
)(_core.GroupedSolution)


@saved("grouped", "schema solution keys", inference="n_dropped se_kind robust_errors")
class GroupedFit(Hints, ArrayRecord):
    """A table of fits. Every array has a row or an entry for each of `groups`."""

    schema: Schema
    solution: _core.GroupedSolution
    keys: tuple[tuple[Any, ...], ...]
    """For each column of `by`, every group's label."""
    n_dropped: int
    """The rows left out for missing values, in all."""
    se_kind: str = "classical"
    """The kind of standard errors."""
    robust_errors: Floats | None = None
    """Terms × groups, unless the errors are classical."""

    @cached
    def n(self) -> Integers:
        """The observations used in each group."""
        return self.solution.n

    @property
    def rank(self) -> Integers:
        """The independent terms in each group."""
        return self.solution.rank

    @property
    def digits(self) -> Floats:
        """A conservative count of the correct digits in each group's coefficients."""
        return self.solution.digits

    @property
    def groups(self) -> list[Any]:
        """Each group's label, in order: a tuple where `by` had several columns."""
        return list(self.keys[0] if len(self.keys) == 1 else zip(*self.keys, strict=True))

    @property
    def names(self) -> list[str]:
        """The name of each column of `coef` and `se`."""
        return self.schema.names

    @property
    def coef(self) -> Floats:
        """The coefficients: groups × terms, the intercept first."""
        return self.solution.coef.T

    @cached
    def se(self) -> Floats:
        """Their standard errors; NaN where a group cannot give one."""
        if self.robust_errors is not None:
            return self.robust_errors.T
        return read_only((self.solution.unit_errors * self.sigma).T)

    @property
    def df_resid(self) -> Integers:
        """The residual degrees of freedom, n − rank."""
        return self.n - self.rank

    @property
    def e_in(self) -> Floats:
        """The weighted mean of the squared residuals."""
        return self.solution.residual_rms**2

    @property
    def sigma(self) -> Floats:
        """The residual standard deviation at unit weight."""
        freedom = np.where(self.df_resid > 0, self.df_resid, np.nan)
        return np.asarray(self.solution.residual_rms * self.solution.root_weight / np.sqrt(freedom))

    @property
    def r2(self) -> Floats:
        """The share of y's variance explained; NaN where y is constant."""
        with np.errstate(invalid="ignore"):
            return np.asarray(
                np.maximum(1 - (self.solution.residual_rms / self.solution.total_rms) ** 2, 0)
            )

    @property
    def status(self) -> list[str]:
        """Each group's trouble, or "ok"."""
        status, names = ["ok"] * len(self.n), np.array(self.names, dtype=object)
        unknown, df_resid = np.isnan(self.solution.unit_errors), self.df_resid
        unfitted = np.isnan(self.coef[:, 0])
        for g in np.flatnonzero(np.isnan(self.se).any(axis=1)):
            aliased = names[unknown[:, g]].tolist()
            lacking = names[np.isnan(self.se[g])].tolist()
            if unfitted[g] or (self.n[g] <= len(names) and df_resid[g] == 0):
                status[g] = "too few rows"
            elif aliased:
                status[g] = f"aliased: {listing(aliased)}"
            else:
                some = f": {listing(lacking)}" * (len(lacking) < len(names))
                status[g] = f"no standard errors{some}"
        return status

    def predict(self, X: Data, *, by: Data = None, unseen: Unseen = "raise") -> Floats:
        """Predict each row by its own group's fit. A missing value, also in `by`, gives NaN.

        `by` is read again from its columns if the fit named them. An unseen group or level is an
        error, unless `unseen` is "nan".
        """
        allow_unseen = allows_unseen(unseen)
        if is_stream(X):
            return by_batch(self.schema, partial(self.predict, unseen=unseen), (X,), {"by": by})
        values = self._predict(X, self.schema.encoder.encode(X, allow_unseen), by, allow_unseen)
        if offset := self.schema.subtracted:
            values += numbers_of(offset, Table(X))
        return values

    def residuals(self, X: Data, y: Data = None, *, by: Data = None) -> Floats:
        """Return y minus the prediction for each row of `(X, y)` or of a table."""
        if is_stream(X, y):
            return by_batch(self.schema, self.residuals, (X, y), {"by": by})
        rows = reread_rows(self.schema, X, y, "keep")
        _core.rows_with_gaps(rows)  # for its refusal of an infinite y
        return np.asarray(rows.y.reshape(-1) - self._predict(X, rows.x, by))

    def to_frame(self) -> Any:
        """Return a data frame with a row for each group."""
        return make_frame(self._table())

    def summary(self, most: int = 20) -> Summary:
        """Report the first `most` groups as a table, for the terminal or a notebook."""
        columns = {head: values[:most] for head, values in self._table().items()}
        for head in self.key_names:
            del columns[head]
        count = len(self.n)
        facts = {
            "Response": self.schema.responses[0],
            "Rows": f"{self.n.sum():,} used, {self.n_dropped:,} dropped for missing values",
            "Groups": f"{count:,}" + f", of which {most} are shown" * (count > most),
            "Standard errors": self.se_kind,
        }
        names = [str(group) for group in self.groups[:most]]
        return listed("Least squares by group", self.schema, facts, names, columns)

    def save(self, path: str | PathLike[str], *, inference: bool = True) -> None:
        """Write the fit to a file that `leastwise.load` reads.

        `inference=False` writes only what `predict` needs, without intervals.
        """
        save(self, path, inference=inference)

    def __repr__(self) -> str:
        return repr(self.summary(most=6))

    @property
    def key_names(self) -> tuple[str, ...]:
        """The name of each column of `by`."""
        count = len(self.keys)
        unnamed = ("group",) if count == 1 else tuple(f"group{k + 1}" for k in range(count))
        names = dict(self.schema.option_columns).get("by", unnamed)
        if len(names) < count:  # as in by="firm:year"
            names = tuple(name for text in names for name in listed_names(text))
        return names if len(names) == count else unnamed

    def _table(self) -> dict[str, Any]:
        figures = {"n": self.n, "e_in": self.e_in, "r2": self.r2, "status": self.status}
        return beside(zip(self.key_names, map(list, self.keys), strict=True), self, figures)

    def _predict(self, X: Data, x: list[Block], by: Data, allow_unseen: bool = False) -> Floats:
        first = x[0]
        length = len(first.codes) if isinstance(first, Indicators) else first.shape[0]
        codes, keys = reread_groups(self.schema, X, by, length)
        if len(keys) != len(self.keys):
            raise ValueError(f"by has {len(keys)} columns, but the fit has {len(self.keys)}.")
        labels = Labels(codes, tuple(zip(*keys, strict=True)))
        groups, unseen = self._index.match(labels, "by=")
        if unseen is not None and not allow_unseen:
            row = int(unseen.argmax())
            label = ", ".join(repr(column[codes[row]]) for column in keys)
            raise ValueError(
                f"The fit has no group {label}, which is in {describe_rows(row, unseen.sum())}."
            )
        values = _core.predict_by_group(self.schema.encoder, x, groups, self.solution)
        if len(self.solution.null_groups):
            blank_rows(values, _core.estimable_by_group(x, groups, self.solution), "prediction")
        return values

    @cached
    def _index(self) -> LevelIndex:
        """Finds each group by its tuple of labels."""
        return LevelIndex(tuple(zip(*self.keys, strict=True)))
