"""Showing tables and notes, as text or in a notebook."""

import html
import re

import numpy as np
import pandas as pd

from bayeslogit.util import digits

_SPREADS = ("sd", "se")
# The columns that are in the unit of a row's spread.
_LOCATION = re.compile(r"mean|median|estimate|(fieller_)?(lower|upper)|q[\d.e-]+")


class Sentences(pd.Series):
    """A Series of text that prints in full, so that it can be copied."""

    def __repr__(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return repr(pd.Series(self).rename(index=_label))


def _label(label: object) -> object:
    return digits.label(label) if isinstance(label, float) else label


def _errors(table: pd.DataFrame) -> np.ndarray:
    """Return how finely each row's estimate is known; NaN if the table does not say."""
    limits = table.filter(regex=r"^(lower|upper|q[\d.e-]+)$")
    # A ratio may have no SD, or one that a few draws have made wider than its interval.
    halves = (limits.max(axis=1) - limits.min(axis=1)).to_numpy(float) / 2
    return np.fmin.reduce([halves, *table.filter(_SPREADS).to_numpy(float).T])


def sentences(table: pd.DataFrame, prob: float, places: int | None) -> Sentences:
    """Write each row of a centre, a spread and two limits as a paper would.

    With `places` None, there are two decimals or as many as show two digits of the error.
    """
    centre, spread, lower, upper = table.columns[:4]
    errors = _errors(table)
    if places is not None:  # They hold unless they would close the interval.
        errors = np.where(errors < 10.0**-places / 2, errors, 0)
    texts = []
    for row, error in zip(table.to_dict("records"), errors, strict=True):
        text = {
            name: digits.rounded(value, 2 if places is None else places, error=error, trim=True)
            for name, value in row.items()
        }
        moments = f"{centre} = {text[centre]}, {'.'.join(spread)}. = {text[spread]}"
        if np.isnan(row[centre]) and "median" in row:
            moments = f"median = {text['median']}"
        texts.append(f"({moments}, {100 * prob:.6g}% C.I = [{text[lower]}, {text[upper]}])")
    return Sentences(texts, index=table.index, dtype=object)


def _written(table: pd.DataFrame, most_rows: int) -> pd.DataFrame:
    """Return the table with its numbers as text, and without most of the rows that are hidden."""
    if len(table) > 2 * most_rows:
        table = table.iloc[np.r_[:most_rows, -most_rows:0]]
    errors, written = _errors(table), table.copy()
    for name in table.select_dtypes(float):
        if name == "p":
            written[name] = list(map(digits.p_value, table[name]))
        else:
            finest = errors if _LOCATION.fullmatch(str(name)) else np.zeros(len(table))
            written[name] = list(map(digits.figure, table[name], finest, strict=True))
    written = written.mask(table.isna().to_numpy(), "NaN")
    return written.rename(index=_label)


def as_text(*parts: str | pd.DataFrame, most_rows: int = 60) -> str:
    def text(table: pd.DataFrame) -> str:
        widths = [len(str(name)) + 1 for name in table]
        return _written(table, most_rows).to_string(max_rows=most_rows, col_space=widths)

    return "\n".join(part if isinstance(part, str) else text(part) for part in parts)


def as_html(*parts: str | pd.DataFrame, most_rows: int = 60) -> str:
    body = "".join(
        f'<div style="white-space: pre-wrap">{html.escape(part)}</div>'
        if isinstance(part, str)
        else _written(part, most_rows).to_html(max_rows=most_rows)
        for part in parts
    )
    # The class keeps a notebook from reading "$" in a label as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
