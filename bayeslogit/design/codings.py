"""A factor's codings: the named ones, a user's matrix, and the one that given comparisons imply.

A coding has a row for each level and one column fewer. Beside a column of ones it is square, and
each row of that square's inverse weights the levels' means to give one coefficient.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg

from bayeslogit.design.labels import label_text, plain
from bayeslogit.errors import BayesLogitError, DataError
from bayeslogit.formula.terms import INTERCEPT
from bayeslogit.util.messages import listing

NAMED = ("treatment", "sum", "half", "helmert", "sdif", "poly")

_ROUNDING = 1e-9
_DEPENDENT = 1e-7  # A column is redundant when those before it leave less than this share of it.
_EXAMPLE = "bl.contrasts({'b - a': {'a': -1, 'b': 1}})"


@dataclass(frozen=True, repr=False)
class Contrasts:
    """A coding given in numbers. `contrasts` makes one from comparisons."""

    columns: tuple[tuple[float, ...], ...]  # Each has a number for each level.
    levels: tuple[str, ...]  # empty if the numbers follow the factor's own order
    names: tuple[str, ...]  # empty if the columns are numbered
    # If given, the columns are comparisons, and these are the intercept's weights, or all zero.
    intercept: tuple[float, ...] | None = None

    @classmethod
    def from_json(cls, written: Mapping[str, Any]) -> Contrasts:
        columns, intercept = tuple(map(tuple, written["columns"])), written["intercept"]
        labels = tuple(written["levels"]), tuple(written["names"])
        return cls(columns, *labels, intercept and tuple(intercept))

    def __repr__(self) -> str:
        table = pd.DataFrame(self.columns, self.names or None, self.levels or None)
        if self.intercept and any(self.intercept):
            table.loc[INTERCEPT] = self.intercept
        return repr(table)


type Coding = str | Contrasts
type _Given = Coding | ArrayLike | pd.DataFrame
type ContrastsOption = _Given | Mapping[str, _Given]


def contrasts(comparisons: Mapping[str, Mapping[Any, float]]) -> Contrasts:
    """Make the coding whose coefficients are the given comparisons of a factor's levels.

    The coding is the generalised inverse of the weights. With fewer comparisons than levels less
    one, the columns `.rest1`, `.rest2`, ... are added, so that every level keeps its own mean and
    each comparison means what it says.

    Parameters
    ----------
    comparisons : dict
        For each name, the weights of the levels' means. They sum to zero, and a level that is left
        out has weight zero. The intercept is the mean of all the levels, unless an entry
        ``"Intercept"`` gives it other weights, which sum to one.

    Examples
    --------
    >>> planned = contrasts({"b - a": {"a": -1, "b": 1}, "c - ab": {"a": -0.5, "b": -0.5, "c": 1}})
    >>> fit = brm("y ~ f", data, contrasts={"f": planned})  # doctest: +SKIP
    """
    entries = list(comparisons.items()) if hasattr(comparisons, "items") else []
    if not entries or not all(hasattr(weights, "items") for _, weights in entries):
        raise BayesLogitError(
            f"bl.contrasts takes, for each name, a dict of weights by level: {_EXAMPLE}."
        )
    tables = []
    for _, weights in entries:
        labels, values = [label for label, _ in weights.items()], [w for _, w in weights.items()]
        tables.append(dict(zip(_levels(labels), _numbers(values, most_axes=1), strict=True)))
    levels = sorted({level for table in tables for level in table if table[level]})
    names = _names(name for name, _ in entries)
    columns = {
        name: tuple(float(table.get(level, 0)) for level in levels)
        for name, table in zip(names, tables, strict=True)
    }
    for name, column in columns.items():
        if not any(column):
            raise BayesLogitError(f"The weights of {name!r} are all zero. Give it some.")
        if abs(sum(column) - (name == INTERCEPT)) > _ROUNDING * np.abs(column).sum():
            raise BayesLogitError(
                f"The weights of {name!r} sum to {sum(column):.10g}. Those of a comparison must "
                f"sum to 0, and those of an entry {INTERCEPT!r}, which sets the baseline, to 1. "
                "Write a third as 1 / 3, not 0.33."
            )
    intercept = columns.pop(INTERCEPT, (0.0,) * len(levels))
    if not columns:
        raise BayesLogitError(f"Give at least one comparison beside the intercept: {_EXAMPLE}.")
    if (place := _first_dependent(np.transpose(list(columns.values())))) is not None:
        raise BayesLogitError(
            f"The comparison {list(columns)[place]!r} follows from those before it, so it cannot "
            f"have its own coefficient: {len(levels)} levels allow {len(levels) - 1} independent "
            "comparisons. Drop it, and get it after fitting from `fit.hypothesis` or `fit.means`."
        )
    return Contrasts(tuple(columns.values()), tuple(levels), tuple(columns), intercept)


def as_coding(given: Any) -> Coding:
    """Read one value of the option `contrasts`."""
    if isinstance(given, Contrasts):
        return given
    if isinstance(given, str) and (name := given.lower().removeprefix("contr.")) in NAMED:
        return name
    if isinstance(given, Mapping):
        raise BayesLogitError(
            f"A dict is not a coding. For comparisons of levels, write {_EXAMPLE}. For the numbers "
            "that code each level, give a pd.Series or a pd.DataFrame with the levels as its index."
        )
    if not pd.api.types.is_list_like(given):
        raise BayesLogitError(
            f"There is no coding {given!r:.200}. `contrasts` is one of {listing(NAMED)}, a matrix, "
            "bl.contrasts(...), or a dict of those by column."
        )
    table = given.to_frame() if isinstance(given, pd.Series) else given
    values = _numbers(table, most_axes=2)
    if not values.size:
        raise BayesLogitError("The contrast matrix is empty. Give it a row for each level.")
    values, levels = values.reshape(len(values), -1), []
    if isinstance(table, pd.DataFrame):
        levels = _levels(table.index)
        values = values[np.argsort(levels)]  # So the order of its rows is no change to a model.
    headings = list(getattr(table, "columns", ()))
    names = [] if headings == list(range(len(headings))) else _names(headings)
    return Contrasts(tuple(map(tuple, values.T.tolist())), tuple(sorted(levels)), tuple(names))


def follows_order(coding: Coding) -> bool:
    """Whether another order of the levels gives columns of the same names another meaning."""
    if isinstance(coding, Contrasts):
        return not coding.levels
    return coding in ("sum", "half", "helmert", "poly")


def column_names(coding: Coding, levels: Sequence[object]) -> tuple[str, ...]:
    """Return what R adds to a factor's name for each column. "full" has one for every level."""
    labels, numbers = tuple(map(label_text, levels)), range(1, len(levels))
    match coding:
        case "full":
            return labels
        case "treatment":
            return labels[1:]
        case "sdif":
            return tuple(f"{later}-{earlier}" for earlier, later in pairwise(labels))
        case "poly":
            return tuple(f".{'LQC'[n - 1]}" if n <= 3 else f"^{n}" for n in numbers)
        case Contrasts(names=names) if names:
            return (*names, *(f".rest{n}" for n in range(1, len(levels) - len(names))))
    return tuple(map(str, numbers))


def coding_matrix(coding: Coding, levels: Sequence[object], factor: str) -> np.ndarray:
    """Return each level's row of the design. Refuse a coding that does not fit the levels."""
    count = len(levels)
    if isinstance(coding, Contrasts):
        return _fitted(coding, levels, factor)
    if coding in ("full", "treatment"):
        return np.eye(count)[:, int(coding == "treatment") :]
    if coding == "poly":
        return polynomial_trends(count)
    level, column = np.ogrid[:count, 1:count]
    if coding == "helmert":
        return 1.0 * column * (level == column) - (level < column)
    if coding == "sdif":
        return column / count - (level < column)
    return (1.0 * (level == column - 1) - (level == count - 1)) / (2 if coding == "half" else 1)


def polynomial_trends(count: int) -> np.ndarray:
    """Return the orthonormal polynomials over equal steps, from the linear one up.

    The eigenvectors of their recurrence are accurate for any count, which powers are not.
    """
    degree = np.arange(1.0, count)
    links = degree * np.sqrt((count**2 - degree**2) / (4 * degree**2 - 1))
    vectors = linalg.eigh_tridiagonal(np.zeros(count), links)[1]
    trends = (vectors[1:] * np.sign(vectors[0])).T
    # Averaging with the mirror image makes the symmetry, and so the zeros, exact.
    return (trends + trends[::-1] * (-1) ** degree) / 2


def _numbers(given: Any, most_axes: int) -> np.ndarray:
    try:
        values = np.array(given, dtype=float)
    except TypeError, ValueError, OverflowError:
        values = np.array(np.nan)
    if not (1 <= values.ndim <= most_axes and np.isfinite(values).all()):
        raise BayesLogitError(
            "Contrasts must be finite numbers, as many for one level as for another, but got "
            f"{given!r:.200}. Write 0 for a level that takes no part, and keep a DataFrame's "
            "levels in its index. To name a coding for each factor, use a dict by column."
        )
    return values


def _levels(labels: Iterable[object]) -> list[str]:
    return _distinct([label_text(plain(label)) for label in labels], "level")


def _names(given: Iterable[object]) -> list[str]:
    names = _distinct(list(map(str, given)), "name")
    if odd := [name for name in names if "`" in name or not (name.strip() and name.isprintable())]:
        raise BayesLogitError(
            f"A contrast cannot be named {listing(odd)}, since a hypothesis could not refer to it. "
            "Choose a name that is not blank, and has no backtick or invisible character."
        )
    return names


def _distinct(texts: list[str], what: str) -> list[str]:
    if repeated := [text for text, count in Counter(texts).items() if count > 1]:
        raise BayesLogitError(
            f"The contrasts have the {what} {listing(repeated)} twice. Give each {what} once."
        )
    return texts


def _fitted(coding: Contrasts, levels: Sequence[object], factor: str) -> np.ndarray:
    given = np.transpose(coding.columns)
    if coding.intercept is None:
        given = _in_order(given, coding, levels, factor)
        _refuse_singular(given, coding.names, factor)
        return np.c_[given, _complement(given)]
    weights = _in_order(np.c_[coding.intercept, given], coding, levels, factor)
    intercept, compared = weights[:, 0], weights[:, 1:]
    sizes = np.linalg.norm(compared, axis=0)
    centred = np.c_[np.linalg.pinv(compared / sizes).T / sizes, _complement(compared)]
    matrix = centred - intercept @ centred
    return np.where(np.abs(matrix) > 1e-13 * np.abs(matrix).max(axis=0), matrix, 0)


def _in_order(
    rows: np.ndarray, coding: Contrasts, levels: Sequence[object], factor: str
) -> np.ndarray:
    """Return the rows in the order of the factor's levels."""
    has = f"In the rows used, {factor!r} has the {len(levels)} levels {listing(levels, 20)}."
    by_column = "To code only some factors so, give `contrasts` a dict by column."
    transposed = "It looks transposed: the levels must be its rows, and the contrasts its columns."
    if not coding.levels:
        if len(rows) != len(levels):
            hint = f"{transposed} " if len(rows) < rows.shape[1] == len(levels) else ""
            raise DataError(
                f"The contrast matrix needs a row for each level, but has {len(rows)}. {has} "
                f"{hint}{by_column}"
            )
        return rows
    place = {text(level): n for text in (str, label_text) for n, level in enumerate(levels)}
    if unknown := [label for label in coding.levels if label not in place]:
        remedy = "Correct the spelling, or write the contrasts without a level that has no rows."
        if coding.names and place.keys() >= set(coding.names):
            remedy = transposed
        elif coding.intercept is None and {*coding.levels} == {*map(str, range(len(rows)))}:
            remedy = "Set the DataFrame's index to the levels."
        raise DataError(
            f"The contrasts name {listing(unknown)}, not among the levels. {has} {remedy} "
            f"{by_column}"
        )
    places = [place[label] for label in coding.levels]
    _distinct([label_text(levels[n]) for n in places], "level")
    if coding.intercept is None and len(places) < len(levels):
        missing = (levels[n] for n in np.setdiff1d(range(len(levels)), places))
        raise DataError(f"The contrast matrix has no row for {listing(missing)}. {has} Add it.")
    ordered = np.zeros((len(levels), rows.shape[1]))
    ordered[places] = rows
    return ordered


def _refuse_singular(matrix: np.ndarray, names: Sequence[str], factor: str) -> None:
    count, width = matrix.shape
    if width >= count:
        raise DataError(
            f"The contrast matrix of {factor!r} has {width} columns, but {count} levels allow only "
            f"{count - 1}. Leave out any column for the intercept. For a coefficient at every "
            f"level, write 0 + {factor} in the formula."
        )
    if (place := _first_dependent(matrix)) is not None:
        raise DataError(
            f"The contrast matrix of {factor!r} is singular: its column "
            f"{names[place] if names else place + 1!r} is constant, or a combination of the "
            "intercept and the columns before it. Drop or correct that column."
        )


def _first_dependent(matrix: np.ndarray) -> int | None:
    """Return the first column that a constant and the columns before it span."""
    own = np.abs(np.diag(np.linalg.qr(np.c_[np.ones(len(matrix)), matrix], mode="r")))[1:]
    own = np.pad(own, (0, matrix.shape[1] - len(own)))
    dependent = own <= _DEPENDENT * np.linalg.norm(matrix, axis=0)
    return int(dependent.argmax()) if dependent.any() else None


def _complement(matrix: np.ndarray) -> np.ndarray:
    """Return orthonormal columns for what a constant and the matrix leave out, as R adds them.

    These are a QR decomposition's reflections. A library's would let rounding choose a sign, and a
    saved fit must be coded alike on every machine.
    """
    count, width = matrix.shape
    if width == count - 1:
        return np.empty((count, 0))
    rest = np.eye(count)
    for column in (np.ones(count), *matrix.T):
        normal = column @ rest
        normal /= np.linalg.norm(normal)
        normal[0] += 1 if normal[0] > -_ROUNDING else -1
        rest = (rest - np.outer(rest @ normal, normal / abs(normal[0])))[:, 1:]
    return rest
