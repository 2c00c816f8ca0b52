"""From a model's arguments to its source."""

from collections.abc import Callable, Mapping

from .._options import check_missing, check_switch
from .._types import Data
from ..errors import NeedsRowsError
from ..inputs.batches import is_stream, refuse_stream
from ..inputs.folds import assign_folds, check_seed, fold_labels, gives_pairs
from ..inputs.per_row import with_formula
from ..inputs.reading import read_rows, reread_rows
from ..inputs.rows import Rows, Schema
from .memory import MemorySource
from .moments import Moments
from .scan import Scan
from .source import Source
from .stream import StreamSource


def open_source(
    X: Data,
    y: Data,
    intercept: bool,
    missing: str | None,
    options: Mapping[str, Data],
    progress: bool | None = None,
    *,
    rereads: str | None = None,
    folds: Data = None,
    seed: int = 0,
    binary: bool = False,
    event: object = None,
    like: Schema | None = None,
    check: Callable[[Rows], None] | None = None,
) -> Source:
    """Open `(X, y)`, `(formula, table)`, `Moments` or batches.

    Args:
        options: The per-row arguments, as for `read_rows`, of which None means absent.
        rereads: The job for which the model will `reduce` the rows. A source that cannot give them
            again is refused before any of it is read.
        folds: With `seed`, the folds of `sample`.
        binary: With `event`, as for `read_rows`.
        like: Read the rows as a fit with this schema read its own.
        check: Refuses rows that the model cannot take.
    """
    if intercept is not True:
        check_switch("intercept", intercept)
        intercept = bool(intercept)
    if missing is not None:
        check_missing(missing)
    if type(X) is Moments:
        if job := rereads or (options.get("by") is not None and "a fit for each group"):
            raise NeedsRowsError(f"Moments hold no rows, so they cannot give {job}.")
        return X.source(intercept, {"y": y, **options})
    if like is None:
        if isinstance(X, str):
            X, options = with_formula(X, options)
        if options.get("absorb") is not None:
            rereads = "fixed effects"
    if folds is not None:
        check_seed(seed)
        options = {**options, "folds": fold_labels(folds)}

    scan: Scan | None
    if is_stream(X, y):
        scan = Scan(X, y, missing, options, progress)
        if rereads:
            scan.require_rereading(rereads)
        if gives_pairs(folds):
            raise NeedsRowsError(
                "A splitter or pairs as folds= need the rows in one table. Pass a count of folds, "
                "or the name of a column of labels."
            )
        if isinstance(folds, str) and folds == "loo":
            raise ValueError(
                'folds="loo" needs all the rows in memory. Pass a count of folds, or the name of a '
                "column of labels."
            )
        reader = scan.reader(intercept, binary, event) if like is None else scan.rereader(like)
        if not scan.batches.resident:
            return StreamSource(scan, reader, folds, seed, check)
        batches, n_dropped = scan.load(reader)
    else:
        if like is None:
            rows = read_rows(X, y, intercept, missing, options, binary, event)
        else:
            rows = reread_rows(like, X, y, missing, options)
        batches, n_dropped, scan = [rows], rows.n_dropped, None
    dealt = None if folds is None else assign_folds(batches, folds, seed)
    source = MemorySource(batches, n_dropped, dealt, scan)
    if check:
        source.reduce(check, lambda first, second: None)
    return source


def open_table(
    job: str,
    X: Data,
    y: Data,
    intercept: bool,
    missing: str | None,
    options: Mapping[str, Data],
    binary: bool = False,
    event: object = None,
) -> Rows:
    """Do the same for a job that needs all the rows in one table."""
    if isinstance(X, Moments):
        raise NeedsRowsError(f"{job} needs all the rows, which Moments do not hold.")
    refuse_stream(X, y, job)
    rows = open_source(X, y, intercept, missing, options, binary=binary, event=event).table
    assert rows is not None
    return rows
