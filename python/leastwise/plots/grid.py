"""A fit's predictions at points of the axes, and the rows on the same scale."""

from collections.abc import Sequence

import numpy as np

from .._types import Array, Floats
from ..fits.base import Interval
from ..fits.family import FamilyFit
from .predictors import new_rows
from .sample import Sample


class Grid:
    """Points with a position for each predictor. Results have a column for each output."""

    def __init__(self, sample: Sample, positions: Sequence[Array]) -> None:
        self._fit, self._length = sample.fit, len(positions[0])
        self._X, self._defined = new_rows(sample.fit.schema.encoder, sample.predictors, positions)
        # A linear model's offset is part of the response that is drawn.
        self._offset: Floats | float | None = 0.0 if sample.fit.schema.subtracted else None
        if (offset := sample.rows.used_option("offset")) is not None:
            held = 0.0 if _shows_rates(sample) else np.average(offset, weights=sample.weights)
            self._offset = np.full(len(self._defined), held)

    def mean(self) -> Floats:
        return self._spread(self._fit.predict(self._X, offset=self._offset))

    def bounds(self, interval: Interval, level: float) -> tuple[Floats, Floats]:
        ends = self._fit.predict(self._X, interval=interval, level=level, offset=self._offset)
        return self._spread(ends.lower), self._spread(ends.upper)

    def _spread(self, values: Floats) -> Floats:
        full = np.full((self._length, self._fit.solution.level.size), np.nan)
        full[self._defined] = values.reshape(len(self._defined), full.shape[1])
        return full


def heights(sample: Sample) -> tuple[Floats, Floats, str]:
    """Each row's y and fitted value on the scale of a `Grid`, and the label of that scale."""
    offset = sample.rows.used_option("offset")
    if offset is None:
        return sample.y, sample.fitted, sample.response
    if not _shows_rates(sample):
        return sample.y, sample.fitted, f"{sample.response} at the mean offset"
    exposure = np.exp(offset, dtype=np.float64)
    return sample.y / exposure, sample.fitted / exposure, f"{sample.response} / exp(offset)"


def _shows_rates(sample: Sample) -> bool:
    return isinstance(sample.fit, FamilyFit) and sample.fit.link == "log"
