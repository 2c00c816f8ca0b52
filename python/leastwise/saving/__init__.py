"""Fits and moments as JSON files and pickles that hold no rows and no code.

`loading` and its `consistency` checks import the fits. The other modules sit below them.
"""

from .files import checksum, save
from .records import VERSION, saved

__all__ = ["VERSION", "checksum", "save", "saved"]
