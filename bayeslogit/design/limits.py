"""Limits on a design's size, checked before it is made, and on the size of its values."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.errors import DataError

MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000  # 1.6 GB
MAX_GROUP_COEFFICIENTS = 500  # in all group terms together
MAX_GROUP_EFFECTS = 10_000_000  # levels times coefficients
MAX_MAGNITUDE = 1e40  # Products and their sums of squares must neither overflow nor vanish.


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"The design would have {rows:,} rows of {columns:,} columns or more, and the limit is "
            f"{MAX_CELLS:,} cells. Use fewer rows or terms. In bl.brm, a factor with many "
            "levels belongs in a group term, such as (1 | g)."
        )


def check_magnitude(X: np.ndarray, columns: Sequence[str], *, too_small: bool = False) -> None:
    """Refuse a column with a huge value and, with `too_small`, one whose values are all tiny."""
    for name, largest in zip(columns, np.maximum(X.max(axis=0), -X.min(axis=0)), strict=True):
        if not largest < MAX_MAGNITUDE or (too_small and 0 < largest < 1 / MAX_MAGNITUDE):
            raise DataError(
                f"The largest value of {name!r} is {largest:.3g} in size, and must be between "
                f"{1 / MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}. Change its unit."
            )
