"""The loss on each fold of a model fitted without it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._types import Array, Data, Floats
from ..errors import ConvergenceError
from ..inputs.folds import Folds, assign_folds
from .candidates import Candidate


class HeldOut(NamedTuple):
    """The arguments of `MeanLoss.of`, with a fold as the unit."""

    losses: Floats
    weights: Array | None
    frequency: Array | None = None


def held_out(model: Candidate, folds: Data, seed: int, loss: str | None, serial: bool) -> HeldOut:
    """Score every fold, by the cheapest exact method."""
    rows = model.rows
    if isinstance(folds, str) and folds == "loo" and "cluster" not in rows.labels:
        return _leave_one_out(model, loss)
    assignment = assign_folds([rows], folds, seed, serial)
    if found := model.traits.shortcuts.fold_losses(rows, assignment, loss, model.options):
        return HeldOut(*found)
    return _refit_folds(model, assignment, loss)


def _refit_folds(model: Candidate, folds: Folds, loss: str | None) -> HeldOut:
    weights = model.rows.used_weights()
    means, totals = [], []
    for fold in range(folds.count):
        train, test = folds.split(fold)
        shares = np.ones(len(test)) if weights is None else weights[test].astype(np.float64)
        with _naming(f"fold {fold + 1} of {folds.count}"):
            losses = model.held_out_losses(train, test, loss)
        totals.append(shares.sum())
        means.append(shares / totals[-1] @ losses)
    return HeldOut(np.array(means), np.array(totals))


def _leave_one_out(model: Candidate, loss: str | None) -> HeldOut:
    """Leave out one observation at a time: one copy, where a row is repeated."""
    rows = model.rows
    if rows.n < 2:
        raise ValueError("Leave-one-out needs at least 2 rows.")
    losses = model.traits.shortcuts.leave_one_out(rows, loss, model.options)
    if losses is not None:
        for position in np.flatnonzero(np.isnan(losses.reshape(rows.size, -1)[:, 0])).tolist():
            losses[position] = _loss_without(model, position, loss)
    else:
        losses = np.array([_loss_without(model, position, loss) for position in range(rows.size)])
    return HeldOut(losses, rows.used_weights(), rows.used_option("frequency"))


def _loss_without(model: Candidate, position: int, loss: str | None) -> Floats:
    rows, train = model.rows, np.arange(model.rows.size)
    place = rows.places()[position]
    if "frequency" in rows.numbers and rows.numbers["frequency"][place] > 1:
        counts = rows.numbers["frequency"].astype(np.float64)
        counts[place] -= 1
        weights = counts * rows.numbers.get("weights", 1)
        rows = replace(rows, weights=weights, numbers={**rows.numbers, "frequency": counts})
    else:
        train = np.delete(train, position)
    with _naming(f"row {place}"):
        return np.asarray(model.held_out_losses(train, np.array([position]), loss, rows)[0])


@contextmanager
def _naming(part: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, ConvergenceError) as error:
        error.add_note(f"This happened in cross-validation, with {part} held out.")
        raise
