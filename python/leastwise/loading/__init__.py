"""Reading a file."""

import json
import os
from functools import partial
from typing import Any

from ..fits.predictor import Predictor
from ..runtime import __version__
from ..saving.files import FORMAT, checksum
from ..saving.migration import upgrade
from ..saving.records import FORMS, VERSION, form_named
from ..saving.values import decode
from .consistency import check_record


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. A damaged, foreign or newer file is a `ValueError`."""
    name = repr(os.fspath(path))
    foreign = ValueError(f"{name} is not a file that leastwise saved.")
    with open(path, "rb") as file:
        # A data file given by mistake may not fit in memory.
        data = file.read(4096)
        if data and b"{" not in data[:100]:
            raise foreign
        data += file.read()
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if f'"{FORMAT}"'.encode() in data[:100]:
            raise ValueError(f"{name} is damaged or cut short: {error}.") from None
        raise (foreign if data else ValueError(f"{name} is empty.")) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise foreign
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, but leastwise {__version__} reads up to "
            f"{VERSION}. Upgrade leastwise."
        )
    try:
        content = document.get("content")
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid format version")
        if document.get("sha256") != checksum(content):
            raise ValueError("its content does not match its checksum")
        if not isinstance(content, dict) or "record" not in content:
            raise ValueError("it holds no model")
        inference = content["record"] != FORMS[Predictor].name
        return decode(content, partial(_build, version, inference))
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        raise ValueError(f"{name} is damaged: {str(error).rstrip('.')}.") from None


def _build(version: int, inference: bool, name: str, fields: dict[str, Any]) -> Any:
    record = upgrade(name, fields) if version == 1 else form_named(name).build(fields, inference)
    check_record(record)
    return record
