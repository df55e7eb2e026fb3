"""A header that was not read as one, and rows that are not observations."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from bayeslogit.design.labels import Labels, Values, listing, rows_text, spelling_key
from bayeslogit.design.markers import is_marker
from bayeslogit.design.numerals import is_number
from bayeslogit.design.remedies import Remedies

_SEARCHED = 200  # Rows and columns in which to look for a misplaced header.
_COMPARED = (400, 40)  # Rows and unused columns with which a suspect row is compared.
_TOP = 4  # Rows that may continue the header, or summarise the rest.
_GAPS = ("nan", "None", "<NA>", "NaT")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_SUMMARY = re.compile(r"(grand |overall )?(total|sum|mean|average|avg|median)s?:?", re.IGNORECASE)


def why_absent(name: str, frame: pd.DataFrame, remedies: Remedies) -> str:
    """Say why a frame has no column of this name, and what to do."""
    columns = [str(column) for column in frame.columns]
    for column in columns:
        if column.strip() == name:
            return f"Did you mean {column!a}? Remove the spaces: {remedies.trim_names()}."
        if spelling_key(column) == spelling_key(name):
            return f"Did you mean {column!a}? It differs only in case, spacing or Unicode form."
    if name in frame.index.names:
        return "It is in the index: pass data.reset_index()."
    for level in range(frame.columns.nlevels * (frame.columns.nlevels > 1)):
        if name in frame.columns.get_level_values(level):
            return (
                "The columns have several rows of names. Keep one: "
                f"`data.columns = data.columns.get_level_values({level})`."
            )
    decimals = f", and {remedies.decimal_comma} if need be"
    for row, cells in enumerate(frame.iloc[:_SEARCHED, :_SEARCHED].itertuples(name=None)):
        index = cells[0] if isinstance(cells[0], tuple) else cells[:1]
        texts = [cell.strip() for cell in (*index, *cells[1:]) if isinstance(cell, str)]
        separator = next(filter(None, (_separator(name, text, ";\t|") for text in texts)), None)
        if separator or name in texts:
            if not _could_be_header(row, cells, frame):
                break
            if frame.columns.dtype.kind == "i" and row == 0:
                return "That name is in its first row. Read the file again with `header=0`."
            return (
                f"That name is in row {row} of the data, so a title row ({columns[0][:60]!r}) "
                "seems to have been read as the header. Read the file again with "
                f"{remedies.skip_above_header(row + 1)}"
                f"{f' and {remedies.separator(separator)}{decimals}' if separator else ''}."
            )
    for column in columns:
        separator = _separator(name, column, ";\t,| " if len(columns) == 1 else ";\t|")
        if separator and len(column.split(separator)) > len(columns):
            return (
                f"The file seems to have been read as one column, {column[:80]!r}. Read it again "
                f"with {remedies.separator(separator)}{decimals * (separator != ',')}."
            )
    if close := difflib.get_close_matches(name[:100], columns, n=1):
        return f"Did you mean {close[0]!r}?"
    if any(map(is_number, columns)) and sum(map(is_number, columns)) >= len(columns) / 2:
        return f"Its columns are {listing(columns)}, so the file may have no header. Name them."
    return f"Its columns are {listing(columns, 20)}. Add the column or correct the name."


def _separator(name: str, text: str, separators: str) -> str | None:
    for separator in separators:
        if separator in text and name in (part.strip(" \"'") for part in text.split(separator)):
            return separator
    return None


def _could_be_header(row: int, cells: tuple[object, ...], frame: pd.DataFrame) -> bool:
    """A name may be just a label, as in a long table. Then it has numbers beside it, or recurs."""
    if any(isinstance(cell, int | float) and cell == cell for cell in cells[1:]):
        return False
    later = frame.iloc[row + 1 : row + 1 + _SEARCHED, :_SEARCHED]
    recurs = [
        isinstance(cell, str) and (column.astype(str) == cell).mean() > 0.2
        for cell, (_, column) in zip(cells[1:], later.items(), strict=True)
    ]
    return not any(recurs)


@dataclass(frozen=True, eq=False)
class Strays:
    """Rows that are not observations."""

    rows: np.ndarray
    message: str


def find_strays(
    frame: pd.DataFrame, table: Mapping[str, Values], remedies: Remedies
) -> Iterator[Strays]:
    """Yield the rows of further headers, units and summaries that reach the columns used."""
    labelled = {
        name: values
        for name, values in table.items()
        if isinstance(values, Labels) and isinstance(next(iter(values.levels), None), str)
    }
    yield from _survey_headers(labelled, remedies)
    yield from _summaries(frame, table, remedies)
    suspects = list(_suspects(labelled))
    if not suspects:
        return
    rows = np.linspace(0, len(frame) - 1, min(len(frame), _COMPARED[0])).astype(int)
    rows = np.union1d(rows, [row for _, _, row in suspects])
    used = [place for place, column in enumerate(frame.columns) if str(column) in table]
    places = np.union1d(used, np.arange(min(frame.shape[1], _COMPARED[1])))
    sample = [_Cells(str(frame.columns[place]), frame.iloc[rows, place]) for place in places]
    odd = [
        (name, label, row)
        for name, label, row in suspects
        if _is_stray(
            sample, int(np.searchsorted(rows, row)), at_end=not _TOP <= row < len(frame) - 1
        )
    ]
    if odd:
        yield _further_headers(odd, labelled, remedies)


def _survey_headers(table: Mapping[str, Labels], remedies: Remedies) -> Iterator[Strays]:
    for name, values in table.items():
        codes = [code for code, text in enumerate(values.levels) if _IMPORT_ID.match(str(text))]
        if len(rows := np.flatnonzero(np.isin(values.codes, codes))):
            whole = remedies.skip_below_header(2)
            skip = f"{remedies.skip_below_header(1)}, or {whole} if the questions are there too"
            yield Strays(
                rows,
                f"{name!r} has the label {listing([values.levels[codes[0]]])}, which is from the "
                "extra header rows of a Qualtrics export, and is no answer. Read "
                f"{'each' if len(rows) > 1 else 'the'} file again with "
                f"{skip if rows[0] == 0 else whole}.",
            )


def _summaries(
    frame: pd.DataFrame, table: Mapping[str, Values], remedies: Remedies
) -> Iterator[Strays]:
    for row in range(max(3, len(frame) - _TOP), len(frame)):
        cells = (frame.index[row], *frame.iloc[row, :_SEARCHED])
        labels = [cell for cell in cells if isinstance(cell, str) and _SUMMARY.fullmatch(cell)]
        for name, values in table.items() if labels else ():
            if isinstance(values, Labels) or len(above := values[:row]) < 3:
                continue
            above = above[np.isfinite(above)]
            if len(np.unique(above)) < 2:
                continue
            summaries = np.array([above.sum(), above.mean(), np.median(above)])
            # A word list may end in "mean". A summary also has the right value, to its rounding.
            if np.abs(summaries - values[row]).min() < 0.03 * above.std():
                yield Strays(
                    np.arange(row, len(frame)),
                    f"Row {row} is labelled {labels[0]!r}, and its {name!r}, {values[row]:g}, "
                    "summarises the rows above, so it looks like a spreadsheet's total or average. "
                    f"Drop it and what follows: {remedies.drop_last(len(frame) - row)}.",
                )


def _suspects(table: Mapping[str, Labels]) -> Iterator[tuple[str, str, int]]:
    """Yield rare labels that are at an end, repeat their column's name or stand among numbers."""
    for name, values in table.items():
        named = [code for code, text in enumerate(values.levels) if _is_name(text, name)]
        codes = list(named)
        if not values.declared:
            codes += [code for code in (*values.codes[:_TOP], values.codes[-1]) if code >= 0]
        if not values.declared and mostly_numbers(values):
            words = (code for code, text in enumerate(values.levels) if not is_number(text))
            codes += islice(words, _TOP)
        for code in dict.fromkeys(codes):
            rows = np.flatnonzero(values.codes == code)
            apart = (np.diff(rows) > 1).all() and len(rows) <= max(1, len(values) / 4)
            if len(rows) and (apart or (code in named and len(rows) < len(values) / 20)):
                yield name, values.levels[code], int(rows[0])


def _is_name(text: object, name: str) -> bool:
    return str(text).strip("\ufeff ") == name


def mostly_numbers(values: Labels) -> bool:
    codes = values.codes[:: len(values) // _COMPARED[0] + 1]
    numbers = [is_number(str(values.levels[code])) for code in codes[codes >= 0]]
    return sum(numbers) > len(numbers) / 2


class _Cells:
    """Some of a column's cells, as text."""

    def __init__(self, name: str, column: pd.Series) -> None:
        self.name = spelling_key(name)
        texts = (str(cell).strip() for cell in column.tolist())
        self.texts = np.array(["" if text in _GAPS else text for text in texts], object)
        filled = self.texts[self.texts != ""]
        self.numeric = sum(map(_is_numeral, filled)) > len(filled) / 2
        self.asks = sum(map(_is_question, set(filled))) > 1
        counts = np.unique(filled, return_counts=True)[1]
        singles = (counts == 1).sum()
        self.repetitive = len(filled) >= 10 and singles <= min(_TOP, len(counts) * 0.6)

    def is_foreign(self, text: str) -> bool:
        """Whether a cell is of another kind than its column."""
        if _is_numeral(text) or (is_marker(text) and text != "END OF FILE"):
            return False
        question = _is_question(text) and not self.asks
        return self.numeric or question or spelling_key(text) == self.name


def _is_numeral(text: str) -> bool:
    return is_number(text.replace(",", "."))


def _is_question(text: str) -> bool:
    return text.endswith("?") and " " in text


def _is_stray(sample: list[_Cells], row: int, *, at_end: bool) -> bool:
    """Weigh the cells of a row that are unlike their column's against those that are like it.

    Some may be ordinary even in a header, in columns that were added after the file was read.
    """
    filled = [(one, text) for one in sample if (text := one.texts[row])]
    alike = [one.texts == text for one, text in filled if one.is_foreign(text)]
    copies = np.sum(np.logical_and.reduce(alike))
    names = foreign = novel = ordinary = 0
    for one, text in filled:
        if _is_numeral(text) or (one.texts == text).sum() > copies:
            ordinary += 1
        elif one.is_foreign(text):
            foreign += 1 + _is_question(text)
            names += spelling_key(text) == one.name
        elif at_end and one.repetitive and not is_marker(text):
            others = one.texts[one.texts != text]
            novel += 1 + (text.count(" ") > 2 and len(text) > 4 * np.mean([*map(len, others)]))
    weight = foreign + novel + 2 * names * (names > 1)
    return weight > 2 * ordinary and (foreign > 0 or novel > 1)


def _further_headers(
    odd: list[tuple[str, str, int]], table: Mapping[str, Labels], remedies: Remedies
) -> Strays:
    name, label, first = min(odd, key=lambda one: one[2])
    values = table[name]
    rows = np.flatnonzero(values.codes == values.levels.index(label))
    top = sorted({row for _, _, row in odd if row < _TOP})
    repeated = _is_name(label, name)
    real = f" If it is an observation, say so: {remedies.declare(name)}." * (not repeated)
    # One row of the header may have nothing in the columns used.
    if top and top[-1] <= len(top) and not (repeated and len(rows) > 1):
        return Strays(
            np.union1d(rows, top),
            f"Row {first} looks like a second header or a row of units, not an observation: "
            f"{name!r} has text such as {listing([label])} there. Read "
            f"{'each' if len(rows) > 1 else 'the'} file again with "
            f"{remedies.skip_below_header(top[-1] + 1)}.{real}",
        )
    numbers = [
        column
        for column, one in table.items()
        if not one.declared and all(is_number(text) for text in _without(one, rows).levels)
    ]
    cause = "the header again, as when files are joined" if repeated else "not an observation"
    return Strays(
        rows,
        f"{name!r} has the label {listing([label])} in {rows_text(len(rows))}, starting at row "
        f"{first}. Such a row is {cause}. Drop it: "
        f"{remedies.drop_rows(name, label, numbers)}.{real}",
    )


def _without(values: Labels, rows: np.ndarray) -> Labels:
    kept = values.codes >= 0
    kept[rows] = False
    return values[kept].observed()
