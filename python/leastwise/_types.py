"""Types shared by the whole package."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

REAL_KINDS = "fiub"  # the kinds of dtype that the core reads in place

# What users pass: an array, a sequence, a table, a formula or a column's name. The table libraries
# are optional and share no base class, so the readers in `inputs` check the kind at run time.
Data: TypeAlias = Any
