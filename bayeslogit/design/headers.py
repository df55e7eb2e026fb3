"""A header that was not read as one, and rows that are not observations."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from numbers import Real

import numpy as np
import pandas as pd

from bayeslogit.design.labels import Labels, Values, rows_text, spelling_key
from bayeslogit.design.markers import is_marker
from bayeslogit.design.numerals import is_number
from bayeslogit.design.remedies import Remedies
from bayeslogit.util.messages import listing

_SEARCHED = 200  # Rows and columns in which to look for a misplaced header.
_COMPARED = (400, 40)  # Rows and unused columns with which a suspect row is compared.
_TOP = 4  # Rows that may continue the header, or summarise the rest.
_GAPS = ("nan", "None", "<NA>", "NaT")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    **dict.fromkeys(("total", "sum"), np.sum),
    **dict.fromkeys(("mean", "average", "avg"), np.mean),
    "median": np.median,
}
_SUMMARY = re.compile(rf"(?ai)(grand |overall )?(?P<statistic>{'|'.join(_STATISTICS)})s?:?")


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
            if _is_only_a_label(name, row, frame):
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


def _is_only_a_label(name: str, row: int, frame: pd.DataFrame) -> bool:
    """A name that is a label, as in a long table, stands among numbers or keeps recurring."""
    below = frame.iloc[row : row + _SEARCHED, :_SEARCHED]
    numbers = sum(isinstance(cell, Real) and cell == cell for cell in below.iloc[0])
    recurrences = (below.iloc[1:].map(str) == name).to_numpy().sum()
    return numbers >= below.shape[1] / 2 or recurrences > len(below) / 5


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
    odd, header_rows = [], 0
    for name, label, row in sorted(suspects, key=lambda suspect: suspect[2]):
        at_end = row <= header_rows or row == len(frame) - 1
        if _is_stray(sample, int(np.searchsorted(rows, row)), at_end=at_end):
            odd.append((name, label, row))
            header_rows += row == header_rows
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
    """A word list may end in "mean", so the row must also have that statistic of the others."""
    for row in range(max(3, len(frame) - _TOP), len(frame)):
        cells = (frame.index[row], *frame.iloc[row, :_SEARCHED])
        found = (_SUMMARY.fullmatch(cell) for cell in cells if isinstance(cell, str))
        label = next(filter(None, found), None)
        for name, values in table.items():
            if label and _summarises(values, row, _STATISTICS[label["statistic"].lower()]):
                yield Strays(
                    np.arange(row, len(frame)),
                    f"Row {row} is labelled {label[0]!r}, and its {name!r} summarises the rows "
                    "above, so it looks like a spreadsheet's total or average. Drop it and what "
                    f"follows: {remedies.drop_last(len(frame) - row)}. If it is an observation, "
                    "move it up.",
                )


def _summarises(values: Values, row: int, statistic: Callable[[np.ndarray], float]) -> bool:
    if isinstance(values, Labels):
        return False
    above = values[:row][np.isfinite(values[:row])]
    if len(np.unique(above)) < 2:
        return False
    exact = statistic(above)
    rounded = np.isclose([round(float(exact), places) for places in range(8)], values[row]).any()
    return bool(rounded and abs(exact - values[row]) < 0.03 * above.std())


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
        self.counts = Counter(filter(None, self.texts))
        numerals = sum(count for text, count in self.counts.items() if _is_numeral(text))
        self.numeric = numerals > self.counts.total() / 2

    def foreignness(self, text: str) -> int:
        """Return 2 for a question among short answers, and 1 for a word among numbers or a name."""
        if _is_numeral(text) or (is_marker(text) and text != "END OF FILE"):
            return 0
        if text.endswith("?") and " " in text and len(text) > 1.5 * self._usual_length(text):
            return 2
        return int(self.numeric or spelling_key(text) == self.name)

    def novelty(self, text: str) -> int:
        """Return 1 for a label unlike the few that fill its column, and 2 if it is also prose."""
        common = [other for other, count in self.counts.items() if count > 2 and other != text]
        if len(common) < 2 or sum(map(self.counts.__getitem__, common)) < 0.9 * self.counts.total():
            return 0
        if text.count(" ") > 2 and len(text) > 4 * self._usual_length(text):
            return 2
        longest = len(text) > max(map(len, common)) + 1
        return int(longest or all(text[0].isupper() != other[0].isupper() for other in common))

    def _usual_length(self, text: str) -> float:
        lengths = [len(other) for other in self.counts if other != text]
        return float(np.median(lengths)) if lengths else np.inf


def _is_numeral(text: str) -> bool:
    return is_number(text.replace(",", "."))


def _is_stray(sample: list[_Cells], row: int, *, at_end: bool) -> bool:
    """Weigh the cells of a row that are unlike their column's against those that are like it.

    Some may be ordinary even in a header, in columns that were added after the file was read.
    """
    filled = [(one, text) for one in sample if (text := one.texts[row])]
    alike = [one.texts == text for one, text in filled if one.foreignness(text)]
    copies = int(np.sum(np.logical_and.reduce(alike)))
    names = foreign = novel = against = 0
    for one, text in filled:
        if _is_numeral(text) or one.counts[text] > copies:
            against += 2
        elif weight := one.foreignness(text):
            foreign += weight
            names += spelling_key(text) == one.name
        elif not is_marker(text):
            novel += (weight := one.novelty(text) if at_end else 0)
            against += copies > 1 and not weight
    if names == foreign == 1 and not (novel or any(one.numeric for one, _ in filled)):
        # One label that is its column's name, as "voiced" may be, must at least be rare.
        return not against and copies < len(sample[0].texts) / 10 and len(filled[0][1]) > 1
    evidence = foreign + novel + (2 * names if names > 1 else 0)
    return evidence > against and (foreign > 0 or novel > 1)


def _further_headers(
    odd: list[tuple[str, str, int]], table: Mapping[str, Labels], remedies: Remedies
) -> Strays:
    name, label, first = min(odd, key=lambda one: one[2])
    values = table[name]
    rows = np.flatnonzero(values.codes == values.levels.index(label))
    top = sorted({row for _, _, row in odd if row < _TOP})
    repeated = _is_name(label, name)
    real = "" if repeated else f" If it is an observation, say so: {remedies.declare(name)}."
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
