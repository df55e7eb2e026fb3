"""Signs that a column was misread from its file, or mistyped into it."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bayeslogit.design.labels import Labels, Values, listing, spelling_key
from bayeslogit.errors import DataError

_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DECORATED_NUMBER = re.compile(
    r"""[\s'"=(<>~$€£¥+\u2212\u2013-]*(?P<digits>[.,]?\d[\d.,'\u2019\s]*(?:[eE][-+]?\d+)?)"""
    r"(?P<unit>\D{0,12})"
)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?:\d\d(:\d\d)?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?, \d{4})([T .].*)?"
)
_MISSING_MARKS = frozenset(
    ("nan", "NaN", "<NA>", "NA", "N/A", "n/a", "NULL", "#N/A", "#DIV/0!", "#VALUE!", "#REF!")
)
_SAMPLE = 2_000  # Distinct values that are enough to tell what a column holds.
_LONGEST_NUMBER = 40
_FEW_LEVELS = 6  # Up to this many, labels such as "1", "2", "3" are likely to be meant as labels.


def check_column(name: str, values: Values, *, meant_as_labels: bool) -> str | None:
    """Refuse a column that looks misread. Return a warning's text if it only might be.

    `meant_as_labels` says that the formula uses it as ids, which may look like anything.
    """
    if not isinstance(values, Labels):
        refuse_infinite(name, values)
        if not meant_as_labels:
            _refuse_total(name, values)
        return None
    if values.declared or not isinstance(values.levels[0], str):
        return None
    texts = values.observed().levels
    doubt = None
    if not meant_as_labels:
        sample = texts[:: len(texts) // _SAMPLE + 1]
        dates = [text for text in sample if _DATE.fullmatch(text.strip())]
        if len(dates) > len(sample) / 2:
            raise date_error(name, dates)
        doubt = _check_for_numbers(name, sample, values)
    if marks := [text for text in texts if text.strip() in _MISSING_MARKS]:
        raise DataError(
            f"{name!r} has the label {listing(marks)}, which looks like a missing value held as "
            f"text. Replace it with np.nan, or read the file with na_values=. {_if_labels(name)}"
        )
    _refuse_respellings(name, texts)
    return doubt


def refuse_infinite(name: str, numbers: np.ndarray) -> None:
    if (infinite := np.isinf(numbers)).any():
        raise DataError(
            f"{name!r} has infinite values ({listing(np.unique(numbers[infinite]).tolist())}) in "
            f"{infinite.sum():,} rows. Correct them, or replace them with np.nan to drop the rows."
        )


def date_error(name: str, examples: Sequence[str]) -> DataError:
    return DataError(
        f"{name!r} holds dates or times, such as {listing(examples[:3])}. Convert them to numbers, "
        f"such as days since the start. {_if_labels(name)}"
    )


def text_error(name: str, texts: Sequence[str]) -> DataError:
    """Explain that a column which should hold numbers holds text."""
    offending = [text for text in texts if not _PLAIN_NUMBER.fullmatch(text)] or texts
    return DataError(
        f"{name!r} is text, but should hold numbers or looks as if it does: it has values such as "
        f"{listing(offending, 5)}. Read the file with decimal=',', thousands= or na_values= as it "
        f"needs, remove any units, and convert the column with pd.to_numeric. {_if_labels(name)}"
    )


def _if_labels(name: str) -> str:
    return f"If the values are labels, say so: data[{name!r}] = data[{name!r}].astype('category')."


def _refuse_total(name: str, numbers: np.ndarray) -> None:
    last, rest = float(numbers[-1]), numbers[:-1].astype(float)
    largest = float(np.abs(rest).max(initial=0))
    if 0 < 4 * largest < abs(last) and math.isclose((rest / last).sum(), 1, rel_tol=1e-5):
        raise DataError(
            f"The last value of {name!r}, {last:g}, is the sum of all the others, so its row looks "
            "like a spreadsheet's total. Drop it or, if it is an observation, move it up."
        )


def _check_for_numbers(name: str, texts: Sequence[str], values: Labels) -> str | None:
    matches = [
        match
        for text in texts
        if len(text) <= _LONGEST_NUMBER and (match := _DECORATED_NUMBER.fullmatch(text))
    ]
    units = Counter(spelling_key(match["unit"]) for match in matches)
    alike = max(units.values(), default=0)
    numbers = {match["digits"].strip() for match in matches}
    many = len(numbers) > 3 * _FEW_LEVELS and len(matches) > len(texts) / 2
    if not (many or alike > len(texts) / 2 or units[""] >= max(2, len(texts) / 2)):
        return None
    if alike < len(texts) or len(texts) > _FEW_LEVELS or not all(map(str.isdigit, numbers)):
        raise text_error(name, values.levels)  # The culprit may be in a row that was dropped.
    if len(texts) <= 2:  # Two labels and two numbers make the same model.
        return None
    return (
        f"{name!r} holds numbers as text ({listing(texts)}), and is treated as a factor. For a "
        f"slope, convert it with pd.to_numeric. {_if_labels(name)}"
    )


def _refuse_respellings(name: str, texts: Sequence[str]) -> None:
    first: dict[str, str] = {}
    pairs = [
        f"{other!a} and {text!a}"
        for text in texts
        if (other := first.setdefault(spelling_key(text), text)) != text
    ]
    if pairs:
        raise DataError(
            f"{name!r} has labels that differ only in case, spacing or Unicode form: "
            f"{'; '.join(pairs[:5])}. Spell each one way, for example with "
            f".str.strip().str.lower().str.normalize('NFC'). If they really differ, say so: "
            f"data[{name!r}] = data[{name!r}].astype('category')."
        )
