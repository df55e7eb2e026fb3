"""A header that was not read as one, and rows that are not observations."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.design.labels import Labels, Values, listing, spelling_key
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
    undeclared = {name: values for name, values in labelled.items() if not values.declared}
    suspects = list(_suspects(undeclared))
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
        if _is_stray(sample, int(np.searchsorted(rows, row)), at_top=row < _TOP)
    ]
    if odd:
        yield _further_headers(odd, undeclared, remedies)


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
    """Yield rare labels that are at the top, repeat a column's name or stand among numbers."""
    for name, values in table.items():
        counts = np.bincount(values.codes + 1, minlength=len(values.levels) + 1)[1:]
        codes = [code for code in values.codes[:_TOP] if code >= 0]
        codes += [code for code, text in enumerate(values.levels) if text.strip("\ufeff ") == name]
        if mostly_numbers(values):
            words = (code for code, text in enumerate(values.levels) if not is_number(text))
            codes += [code for code, _ in zip(words, range(_TOP), strict=False)]
        for code in dict.fromkeys(codes):
            rows = np.flatnonzero(values.codes == code)
            if counts[code] <= max(1, len(values) / 4) and (np.diff(rows) > 1).all():
                yield name, values.levels[code], int(rows[0])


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
        self.numeric = sum(is_number(text.replace(",", ".")) for text in filled) > len(filled) / 2
        counts = np.unique(filled, return_counts=True)[1]
        self.repetitive = len(filled) >= 10 and (counts == 1).sum() <= _TOP + len(filled) / 50
        self.repetitive &= (counts > 1).sum() > (counts == 1).sum() / 2


def _is_stray(sample: list[_Cells], row: int, *, at_top: bool) -> bool:
    """Weigh the cells of a row that are unlike their column's against those that are like it."""
    filled = [(one, text) for one in sample if (text := one.texts[row])]
    copies = np.logical_and.reduce([one.texts == text for one, text in filled if _heads(one, text)])
    names = words = novel = ordinary = 0
    for one, text in filled:
        elsewhere = (one.texts == text).sum() > np.sum(copies)
        if elsewhere or is_number(text.replace(",", ".")):
            ordinary += 1
        elif spelling_key(text) == one.name:
            names += 1
        elif is_marker(text) and text != "END OF FILE":
            continue
        elif one.numeric:
            words += 1
        elif at_top and one.repetitive:
            novel += 1 + (text.endswith(("?", ":")) or text.count(" ") > 2)
    return 2 * names + words + novel > 2 * ordinary and (names + words > 0 or novel > 1)


def _heads(column: _Cells, text: str) -> bool:
    return spelling_key(text) == column.name or (column.numeric and not is_number(text))


def _further_headers(
    odd: list[tuple[str, str, int]], table: Mapping[str, Labels], remedies: Remedies
) -> Strays:
    name, label, first = min(odd, key=lambda one: one[2])
    values = table[name]
    rows = np.flatnonzero(values.codes == values.levels.index(label))
    top = sorted({row for _, _, row in odd if row < _TOP})
    if top and top[-1] <= len(top):  # A row of the header may have nothing in the columns used.
        return Strays(
            np.union1d(rows, top),
            f"Row {first} looks like a second header or a row of units, not an observation: "
            f"{name!r} has text such as {listing([label])} there. Read "
            f"{'each' if len(rows) > 1 else 'the'} file again with "
            f"{remedies.skip_below_header(top[-1] + 1)}. If it is an observation, say so: "
            f"{remedies.declare(name)}.",
        )
    numbers = [
        column
        for column, one in table.items()
        if all(is_number(text) for text in _without(one, rows).levels)
    ]
    repeated = spelling_key(label) == spelling_key(name)
    return Strays(
        rows,
        f"{name!r} has the label {listing([label])} in {len(rows):,} rows (the first is row "
        f"{first}), which {'repeat the header, as when files are joined' if repeated else 'are'}"
        f"{' not observations' * (not repeated)}. Drop them: "
        f"{remedies.drop_rows(name, label, numbers)}.",
    )


def _without(values: Labels, rows: np.ndarray) -> Labels:
    kept = values.codes >= 0
    kept[rows] = False
    return values[kept].observed()
