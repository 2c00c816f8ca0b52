"""What a model function declares about itself, for cross-validation and comparison."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from .._types import Floats
from ..inputs.folds import Folds
from ..inputs.rows import Rows

Options: TypeAlias = Mapping[str, Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Shortcuts:
    """Exact held-out losses without a fit for each fold. None leaves it to refitting."""

    def fold_losses(
        self, rows: Rows, folds: Folds, loss: str | None, options: Options
    ) -> tuple[Floats, Floats] | None:
        """Return each fold's mean loss, and its total weight."""
        return None

    def leave_one_out(self, rows: Rows, loss: str | None, options: Options) -> Floats | None:
        """Return each row's loss without one copy of it, or NaN where that needs a refit."""
        return None


@dataclass(frozen=True)
class Traits:
    """A model that has these also takes `Rows` as its X, so that subsets copy nothing."""

    family: Callable[[Options], str] = lambda options: "gaussian"
    """The response's family under the options, which says how it is read."""
    own_losses: tuple[str, ...] = ()
    """The values of `loss=` that are the model's option, and not a way to score it."""
    is_serial: Callable[[Options], bool] = lambda options: options.get("se") == "HAC"
    """Whether the options make neighbouring rows correlated, so that folds must be contiguous."""
    shortcuts: Shortcuts = Shortcuts()  # noqa: RUF009

    def __call__(self, function: _Function) -> _Function:
        """Declare these traits for a model function."""
        _DECLARED[function] = self
        return function


_DECLARED: dict[object, Traits] = {}


def traits_of(function: object) -> Traits | None:
    """Return what a function declared, or None for a user's own function."""
    return next((traits for own, traits in _DECLARED.items() if own is function), None)
