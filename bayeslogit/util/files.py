"""Replacing a file all at once or not at all."""

import os
import secrets
import shutil
from pathlib import Path

from bayeslogit.errors import StorageError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """Return the file that a path stands for, through any links."""
    try:
        return Path(path).expanduser().resolve()
    except TypeError, ValueError, OSError, RuntimeError:
        raise StorageError(f'{path!r:.200} is not a path. Give one such as "fit.nc".') from None


def check_destination(path: PathLike, *, writable: bool = False) -> Path:
    """Refuse a place that cannot hold a file, before any time is spent on its content."""
    found = as_path(path)
    if os.path.exists(found) and not os.path.isfile(found):
        raise StorageError(f"{found} is a folder or a device. Give the name of a file.")
    if not os.path.isdir(found.parent):
        raise StorageError(f"The folder {found.parent} does not exist. Create it, or use another.")
    places = [found.parent, found] if os.path.exists(found) else [found.parent]
    if writable and not all(os.access(place, os.W_OK) for place in places):
        raise StorageError(f"{found} or its folder is read-only. Choose another place.")
    return found


def replace_file(path: Path, content: bytes | memoryview) -> None:
    unfinished = path.with_name(f".bayeslogit-{secrets.token_hex(8)}.part")
    try:
        with open(unfinished, "xb") as stream:
            if path.exists():
                shutil.copymode(path, unfinished)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)
