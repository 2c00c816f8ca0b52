"""`RidgeCV`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._options import check_choice
from .._types import Data, Floats
from ..fits.base import Fit
from ..fits.shrinkage import RidgeFit
from ..inputs.rows import Rows
from ..models.ridge import ridge
from ..models.shrinkage.options import read_scaling
from ..models.shrinkage.products import product_path
from ..models.shrinkage.ridge_path import ridge_slopes
from ..models.shrinkage.spectrum import decompose
from ..models.shrinkage.training import Training
from ..sources.memory import MemorySource
from .base import read_amounts
from .splits import CrossValidatedRegressor, Split, read_splits
from .validation import targets, total_weight

_MEAN_SQUARE, _R2 = "neg_mean_squared_error", "r2"


class RidgeCV(CrossValidatedRegressor):
    """`Ridge`, with the best of `alphas` by exact leave-one-out, or by the splits of `cv`.

    `scoring` is None, "r2" or "neg_mean_squared_error". `gcv_mode` changes nothing, and
    `store_cv_results=True` is refused.

    Attributes:
        alpha_: The chosen penalty, or one for each target.
        best_score_: Its score.
    """

    multi_output = True
    refused = ("store_cv_results",)

    def __init__(
        self,
        alphas: Data = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: str | None = None,
        cv: Data = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        alphas, parts = read_amounts(self.alphas, "alphas").ravel(), targets(rows)
        penalties = alphas / total_weight(rows)
        if self.scoring is not None:
            check_choice("scoring", self.scoring, (_MEAN_SQUARE, _R2))
        if rows.size < 2:
            raise ValueError("Cross-validation needs 2 rows or more, but there is 1 sample.")
        tuned: list[Any] = []
        if self.cv is None:
            tuned = [ridge(part, penalty=penalties, standardize=False) for part in parts]
            pairs = zip(parts, tuned, strict=True)
            scores = np.array([self._leave_one_out(*pair, penalties) for pair in pairs])
        else:
            splits = read_splits(self.cv, rows)
            if self.scoring != _MEAN_SQUARE and any(split.has_single_row() for split in splits):
                raise ValueError(
                    f'R² is undefined on a test set of one row. Pass scoring="{_MEAN_SQUARE}".'
                )
            scores = np.array([self._cross_validate(part, splits, alphas) for part in parts])

        self.alpha_: Any
        self.best_score_: Any
        if self.alpha_per_target and len(parts) > 1:
            best = scores.argmax(axis=1)
            self.alpha_, self.best_score_ = alphas[best], scores.max(axis=1)
        else:
            shared = scores.mean(axis=0)
            best = np.full(len(parts), shared.argmax())
            self.alpha_, self.best_score_ = float(alphas[best[0]]), float(shared.max())
        return [
            tuned[k]
            if tuned and tuned[k].penalty == penalty
            else ridge(parts[k], penalty=penalty, standardize=False)
            for k, penalty in enumerate(penalties[best])
        ]

    def _leave_one_out(self, rows: Rows, fit: RidgeFit, penalties: Floats) -> Floats:
        assert fit.cv is not None
        errors = fit.cv.error[np.searchsorted(-fit.cv.candidates, -penalties)]
        if self.scoring is None:
            # scikit-learn's default divides Σ w e² by the number of rows.
            return -errors * (total_weight(rows) / len(rows.y))
        return -errors if self.scoring == _MEAN_SQUARE else _r2(errors, rows)

    def _cross_validate(self, rows: Rows, splits: list[Split], alphas: Floats) -> Floats:
        scores = [score for split in splits for score in self._fold_scores(rows, split, alphas)]
        return np.asarray(np.mean(scores, axis=0))

    def _fold_scores(self, rows: Rows, split: Split, alphas: Floats) -> Iterator[Floats]:
        """Each fold keeps alpha, so its penalty grows as its training set shrinks."""
        training, scaling = split.training(rows), read_scaling(rows.schema, False)
        rows = replace(rows, selection=split.rows.selection)
        weights = rows.used_weights()
        totals = np.bincount(split.codes, weights)
        for fold in split.tested:
            penalties = alphas / (totals.sum() - totals[fold])
            if training.sample.from_products:
                rest = Training(MemorySource([rows.subset(np.flatnonzero(split.codes != fold))]))
                found = product_path(rest, scaling, 0, penalties)
                order = np.searchsorted(-found.penalties, -penalties)
                errors = np.square(training.sample.errors(found.path, fold))[order]
            else:
                spectrum = decompose(training, scaling, fold, least_penalty=penalties.min())
                path = spectrum.problem.restore(ridge_slopes(spectrum, penalties))
                errors = np.square(training.sample.errors(path, fold))
            if self.scoring == _MEAN_SQUARE:
                yield -errors
            else:
                yield _r2(errors, rows.subset(np.flatnonzero(split.codes == fold)))


def _r2(errors: Floats, rows: Rows) -> Floats:
    y, weights = rows.take(rows.y), rows.used_weights()
    deviations = y - np.average(y.astype(np.float64, copy=False), weights=weights)
    variance = np.average(deviations * deviations, weights=weights)
    # As in scikit-learn, a constant target scores 1 if it is predicted exactly, and otherwise 0.
    return np.asarray(1 - errors / variance if variance else errors == 0, dtype=np.float64)
