"""Limits on a design's size, checked before it is made, and on the size of its values."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.errors import DataError

MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000  # 1.6 GB
MAX_GROUP_COEFFICIENTS = 500  # in all group terms together
MAX_GROUP_EFFECTS = 10_000_000  # levels times coefficients
MAX_MAGNITUDE = 1e100  # Sums of squares must stay finite.


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"The design would have {rows:,} rows of {columns:,} columns or more, and the limit is "
            f"{MAX_CELLS:,} cells. Move a factor with many levels to a group term, such as "
            "(1 | g), or use fewer rows at a time."
        )


def check_magnitude(X: np.ndarray, columns: Sequence[str]) -> None:
    if not -MAX_MAGNITUDE < X.min(initial=0) <= X.max(initial=0) < MAX_MAGNITUDE:
        worst = columns[np.abs(X).max(axis=0).argmax()]
        raise DataError(f"{worst!r} has values beyond {MAX_MAGNITUDE:g}. Use a larger unit.")
