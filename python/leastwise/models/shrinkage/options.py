"""Checks of the options that the shrinkage models share."""

from collections.abc import Mapping

import numpy as np

from ..._core import Scaling
from ..._options import check_switch
from ..._types import Data, Floats
from ...errors import listing
from ...inputs.rows import Schema


def read_scaling(schema: Schema, standardize: bool, penalty_factor: Data = None) -> Scaling:
    """Combine `standardize=` and `penalty_factor=`."""
    check_switch("standardize", standardize)
    units = "deviation" if standardize else "raw"
    if penalty_factor is None:
        return Scaling(intercept=schema.intercept, units=units)
    factors = _read_factors(penalty_factor, schema.encoder.names)
    return Scaling(intercept=schema.intercept, units=units, penalty_factor=factors)


def _read_factors(given: Data, names: tuple[str, ...]) -> Floats:
    # A labelled series is read by its labels, and one with the default index by position.
    by_name = isinstance(given, Mapping) or (
        hasattr(given, "keys") and all(isinstance(key, str) for key in given.keys())  # noqa: SIM118
    )
    if by_name:
        given, known = dict(given.items()), set(names)
        if unknown := [name for name in given if name not in known]:
            raise ValueError(
                f"penalty_factor names {listing(unknown)}, but the columns are {listing(names)}."
            )
        given = [given.get(name, 1.0) for name in names]
    factors = real_numbers(given, "penalty_factor")
    if factors.shape != (len(names),):
        raise ValueError(
            f"penalty_factor needs one number for each of the {len(names)} columns, without the "
            f"bias, but has the shape {factors.shape}."
        )
    if not (factors >= 0).all():
        j = int(np.argmin(factors >= 0))
        raise ValueError(f"penalty_factor must be 0 or more, but is {factors[j]} for {names[j]!r}.")
    return factors


def real_numbers(given: Data, name: str) -> Floats:
    """Return a float64 copy of an option that must hold numbers."""
    values = np.asarray(given)
    if values.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a number or a sequence of numbers, not {given!r}.")
    return values.astype(np.float64)


def read_candidates(given: Data, name: str) -> Floats | None:
    """Check None, one amount of shrinkage, or a sequence of them. One amount has no dimensions."""
    if given is None:
        return None
    values = real_numbers(given, name)
    if values.ndim > 1 or not values.size:
        raise ValueError(
            f"{name} must be one number or a flat sequence of them, but has the shape "
            f"{values.shape}."
        )
    valid = (values >= 0) & (values < np.inf)
    if not valid.all():
        raise ValueError(f"{name} must be finite and 0 or more, not {values[~valid].flat[0]}.")
    return values


def check_l1_ratio(l1_ratio: float) -> float:
    """Refuse a share of the penalty that is not from 0 to 1."""
    value = real_numbers(l1_ratio, "l1_ratio")
    if value.ndim or not 0 <= value <= 1:
        raise ValueError(f"l1_ratio must be one number from 0 to 1, not {l1_ratio!r}.")
    return float(value)
