"""A fit as one netCDF file. docs/file-format.md describes it."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslogit.errors import BayesLogitError, StorageError
from bayeslogit.fit import files
from bayeslogit.fit.columns import decode_frame, encode_frame
from bayeslogit.fit.recipes import coding_probe, from_recipe, full_recipe
from bayeslogit.model import Description
from bayeslogit.model.draws import Draws
from bayeslogit.posterior.diagnostics import Diagnostics, diagnose
from bayeslogit.posterior.idata import data_tree, variable_names
from bayeslogit.posterior.parameters import draws_from, summary_parameters
from bayeslogit.sampler import Settings

if TYPE_CHECKING:
    from bayeslogit.fit.bayesian import Fit

FORMAT = 1
OPTIONS = (
    "chains",
    "draws",
    "warmup",
    "seed",
    "adapt_delta",
    "prior_only",
)  # They shape the draws.
_FORMAT_KEY = "bayeslogit_format"
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Saved:
    description: Description
    draws: Draws
    settings: Settings | None
    diagnostics: Diagnostics


def _checksum(record: str, arrays: Iterable[np.ndarray]) -> int:
    total = zlib.crc32(record.encode())
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data, total)
    return total


def _serialise(fit: Fit) -> memoryview:
    import xarray as xr

    description, tree = fit.model.description, data_tree(fit)
    frame, columns = encode_frame(description.data)
    scalars = summary_parameters(description, fit.sets)
    names, groups = variable_names(description, scalars)
    settings = fit.settings and {name: getattr(fit.settings, name) for name in OPTIONS}
    record = {
        "model": full_recipe(description),
        "coding": coding_probe(description),
        "data": frame,
        "settings": settings,
        "retries": fit.diagnostics.retries,
        "history": fit.diagnostics.history,
        "parameters": dict(zip(scalars, names, strict=True)),
        "groups": {group: one[0] for group, one in zip(description.groups, groups, strict=True)},
        "stats": list(fit.sets.stats),
    }
    text = json.dumps(record, default=str)
    tree["bayeslogit"] = xr.Dataset(
        {f"column_{place}": ("row", column) for place, column in enumerate(columns)},
        attrs={"record": text},
    )
    arrays = (array for part in _arrays(tree, record) for array in part.values())
    tree.attrs = {_FORMAT_KEY: FORMAT, "bayeslogit_checksum": _checksum(text, arrays)}
    # Made in memory, because HDF5 does not recover from a disk that fills while it writes.
    return tree.to_netcdf(engine="h5netcdf")


def _arrays(tree: Any, record: Mapping[str, Any]) -> list[dict[Any, np.ndarray]]:
    """Return the scalar parameters, the group effects, the sampler's record and the columns."""
    posterior, stats, data = (
        tree[group].variables for group in ("posterior", "sample_stats", "bayeslogit")
    )
    columns = len(record["data"]["index"]) + len(record["data"]["columns"])
    return [
        {name: posterior[stored].values for name, stored in record["parameters"].items()},
        {name: posterior[stored].values for name, stored in record["groups"].items()},
        {name: stats[name].values for name in record["stats"]},
        {place: data[f"column_{place}"].values for place in range(columns)},
    ]


def write(fit: Fit, path: files.PathLike) -> None:
    destination = files.check_destination(path, writable=True)
    holds_fit(destination)
    try:
        files.replace_file(destination, _serialise(fit))
    except Exception as error:  # Whatever went wrong, a caller with finished draws must keep them.
        raise StorageError(
            f"The fit could not be written to {destination} ({error}). Any earlier file is "
            "unchanged. Free some space, or choose another place."
        ) from error


def _damaged(path: Path) -> StorageError:
    return StorageError(
        f"{path} is truncated or damaged. Restore it from a copy, or delete it and fit again."
    )


def _check_format(path: Path) -> None:
    import h5py

    try:
        with open(path, "rb") as stream:
            start = stream.read(len(_HDF5_SIGNATURE))
    except OSError as error:
        raise StorageError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    version = None
    if _HDF5_SIGNATURE.startswith(start):
        try:
            with h5py.File(path, "r") as file:
                stored = file.attrs.get(_FORMAT_KEY)
            version = None if stored is None else int(np.asarray(stored).item())
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise _damaged(path) from error
    if version is None:
        raise StorageError(
            f"{path} is not a bayeslogit fit, so it is neither read nor replaced. Use another path."
        )
    if version > FORMAT:
        raise StorageError(
            f"{path} was saved in a later format ({version}; this release reads up to {FORMAT}). "
            "Upgrade bayeslogit to open it."
        )


def holds_fit(path: Path) -> bool:
    """Return whether a saved fit is there. Refuse any other content, which must not be replaced."""
    if not os.path.exists(path) or path.stat().st_size == 0:
        return False
    _check_format(path)
    return True


def read(path: files.PathLike) -> Saved:
    import xarray as xr

    source = files.as_path(path)
    _check_format(source)
    try:
        with xr.open_datatree(source, engine="h5netcdf") as tree:
            text, expected = tree["bayeslogit"].attrs["record"], tree.attrs["bayeslogit_checksum"]
            record = json.loads(text)
            parts = _arrays(tree, record)
    except MemoryError:
        raise
    except Exception as error:  # Damage can surface as nearly any error of the libraries below.
        raise _damaged(source) from error
    if _checksum(text, (array for part in parts for array in part.values())) != expected:
        raise _damaged(source)

    scalars, effects, stats, columns = parts
    try:
        description = from_recipe(
            record["model"], decode_frame(record["data"], list(columns.values()))
        )
        draws = draws_from(description, scalars, effects, stats)
        np.testing.assert_allclose(
            coding_probe(description), record["coding"], rtol=1e-7, atol=1e-9
        )
    except (BayesLogitError, KeyError, ValueError, AssertionError) as error:
        raise StorageError(
            f"This release would not build the model in {source} as it was fitted. Open the file "
            "with the release that saved it, or read its draws with ArviZ."
        ) from error
    options = record["settings"]
    settings = options and Settings(**options, cores=None, progress=True)
    history = {"retries": record["retries"], "history": tuple(record["history"])}
    return Saved(description, draws, settings, replace(diagnose(description, draws), **history))
