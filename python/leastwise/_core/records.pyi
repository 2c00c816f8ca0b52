from typing import Any, ClassVar, Protocol, Self, dataclass_transform

from ..inputs.rows import Rows
from .moments import Moments

# cpp/bindings/records.hpp. A field that is not given is zero or empty.
@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    field_names: ClassVar[tuple[str, ...]]
    def replace(self, **fields: Any) -> Self: ...

class Source(Protocol):
    def contents(self) -> list[Rows] | Moments: ...
    def require_finite(self) -> None: ...
