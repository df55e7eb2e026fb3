"""What software and people write where there is no value, such as on a trial with no response."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bayeslogit.design.labels import Labels, plain, rows_text
from bayeslogit.design.remedies import Remedies
from bayeslogit.errors import DataError
from bayeslogit.util.messages import listing

# These are never labels.
_CERTAIN = frozenset(
    {"nan", "NaN", "-nan", "NaT", "<NA>", "NA", "N/A", "n/a", "NULL", "\\N", "[]", "[None]"}
    | {"--undefined--", "<undefined>", "<missing>", "END OF FILE"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NULL!", "#NUM!", "#NAME?"}
)
# These may be a condition, but are seldom an answer. All below are in small letters, without gaps.
_LIKELY = frozenset(
    {"null", "undefined", "missing", "sysmis", "nan", "n/a", "n.a.", "nr", ".", "-99", "-999"}
    | {"noresponse", "noresp", "noanswer", "nokey", "nonresponse", "notanswered", "unanswered"}
    | {"timeout", "timedout", "tooslow", "toolate", "skipped"}
)
# These are as often real: a quantifier, a syllable, a glottal stop, a feature's value.
_POSSIBLE = frozenset({"none", "nil", "na", "missed", "?", "-", "--", "---", "-1"})
_DOUBTFUL = _LIKELY | _POSSIBLE
_GAPS = re.compile(r"(?<=[a-z])[\s_-]+(?=[a-z])")
_LONG_CODES = (-9999, -999, -99, 99, 999, 9999, 99999)
CODES = (*_LONG_CODES, -9, -1, 9)  # The short ones stand out only on a scale with few steps.
_RESPONSE_TIME = re.compile(r"(.*[\W_])?(rt|(reaction|response)[\W_]?time)([\W_].*)?", re.I)


def _key(text: str) -> str:
    return _GAPS.sub("", text.strip().lower())


def _is_likely(text: str) -> bool:
    return text.strip() == "None" or _key(text) in _LIKELY


def is_marker(text: str) -> bool:
    return text.strip() in _CERTAIN or _key(text) in _DOUBTFUL


def check_markers(
    name: str, values: Labels, named: Collection[object], *, response: bool, scored: bool
) -> str | None:
    """Refuse labels that stand for no value. Return a warning's text if they only might.

    `named` are the labels that the model asks for, which are therefore meant. A `scored` column
    is reduced to yes or no, so that a marker would count as an answer and show in no result.
    """
    marks = [text for text in values.levels if is_marker(text)]
    others = [text for text in values.levels if text not in marks] if marks else []
    marks = [text for text in marks if text not in named or text.strip() in _CERTAIN]
    hidden = scored and len(values.levels) > 2
    refused = [m for m in marks if m.strip() in _CERTAIN or (hidden and _is_likely(m))]
    doubted = [m for m in marks if _stands_out(m, others, values, response=response, hidden=hidden)]
    if not (found := refused or doubted):
        return None
    rows = np.isin(values.codes, [values.levels.index(text) for text in found]).sum()
    fitted = "" if refused else ", and is fitted as a real one"
    message = (
        f"{name!r} has the label {listing(found)} in {rows_text(rows)}, which looks like a missing "
        f"value or a trial with no response{fitted}. To "
        f"drop those rows, make it missing: {values.remedies.make_missing(name, found)}. If it is "
        f"a real label, say so: {values.remedies.declare(name)}."
    )
    if refused:
        raise DataError(message)
    return message


def _stands_out(
    mark: str, others: Sequence[str], values: Labels, *, response: bool, hidden: bool
) -> bool:
    if _key(mark) == "na" and any(re.fullmatch(r"(?!no).{1,2}[aeiou]", o.lower()) for o in others):
        return False  # It is one syllable among others.
    if hidden or (response and _is_likely(mark)):
        return True
    words = [text for text in others if len(text) > 1 and text.istitle() == mark.istitle()]
    blends_in = mark[0].isalpha() and len(words) >= len(others) / 2
    if not _is_likely(mark):
        return response and mark.isalpha() and not blends_in
    # A condition, such as a null pronoun, is written like its fellows and is about as common.
    counts = np.bincount(values.codes)
    return not blends_in or bool(counts[values.levels.index(mark)] < np.median(counts) / 4)


def check_codes(
    name: str, numbers: np.ndarray, remedies: Remedies, *, response: bool, scored: bool
) -> str | None:
    """Return a warning's text if a number looks like a code for a missing value."""
    for end in (numbers.min(), numbers.max()):
        timed = end in (0, -1) and bool(_RESPONSE_TIME.fullmatch(name))
        if not (
            timed or end in _LONG_CODES or (response and end in (-1, -9)) or (scored and end == 0)
        ):
            continue
        rest = numbers[numbers != end].astype(float)
        if len(rest) <= len(numbers) / 2 or (spread := np.ptp(rest)) == 0:
            continue
        gap, repeats = np.abs(rest - end).min(), len(numbers) - len(rest)
        if end == 0 and not timed:  # Among the codes of keys.
            odd = gap > 2 * spread
        elif end == 0:  # E-Prime gives a trial with no response a time of 0.
            odd = rest.min() > 0 and gap > 10 * spread / len(rest) and len(np.unique(rest)) > 10
        elif end in _LONG_CODES:
            odd = end < 0 <= rest.min() or gap > spread * (2 if repeats > 1 else 5)
        else:
            odd = (repeats > 1 or timed) and rest.min() > 0
        if odd:
            return (
                f"{name!r} is {end:g} in {rows_text(repeats)}, and otherwise from {rest.min():g} "
                f"to {rest.max():g}. If that is a code for a missing value or no response, make "
                f"it missing: {remedies.make_missing(name, [plain(end)])}."
            )
    return None
