"""Fits and moments as JSON files that hold no rows and no code."""

import errno
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4

from ..runtime import __version__
from .values import decode, encode

FORMAT = "leastwise"
VERSION = 1


def save(fit: Any, path: str | os.PathLike[str]) -> None:
    """Write a fit or `Moments` to `path`. If that fails, an existing file stays as it was."""
    content = encode(fit)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "sha256": checksum(content),
        "content": content,
    }
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        _refuse_protected(target)
        with draft.open("x", encoding="ascii") as file:
            file.write(json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _refuse_protected(target: Path) -> None:
    """Renaming over a file needs no right to that file, so its protection is honoured here."""
    if not target.exists():
        return
    if not target.is_file():
        code = errno.EISDIR if target.is_dir() else errno.EINVAL
        raise OSError(code, "Cannot save over what is not a regular file")
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "Cannot save over a read-only file")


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
        return decode(content)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise ValueError(f"{name} is damaged: {str(error).rstrip('.')}.") from None


def checksum(content: Any) -> str:
    """Hash the content in a form that spacing and the order of keys do not change."""
    canonical = json.dumps(content, allow_nan=False, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
