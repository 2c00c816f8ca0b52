"""The groups of new rows, for a fit that was made by group."""

from .._types import Data
from .labels import Groups, groups_of
from .per_row import Names, PerRow, check_aligned
from .rows import Schema
from .tables import Table, is_table


def reread_groups(schema: Schema, X: Data, by: Data, length: int) -> Groups:
    """Read the groups of new rows: as given, or else from the columns that the fit named."""
    table = Table(X) if is_table(X) else None
    if by is not None:
        check_aligned(X, None, {"by": by})
        return groups_of(PerRow({"by": by}, length, table).labels["by"])
    names = dict(schema.option_columns).get("by")
    if table is None or names is None:
        raise ValueError("A grouped fit needs the group of each new row. Pass by=.")
    return groups_of(PerRow({"by": Names(names)}, length, table).labels["by"])
