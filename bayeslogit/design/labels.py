"""Columns of labels, and how a label is matched with a known level."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design.remedies import PANDAS, Remedies
from bayeslogit.errors import DataError
from bayeslogit.util.messages import listing


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of labels. Levels are plain strings, numbers or booleans."""

    codes: np.ndarray  # each row's position in `levels`; -1 if missing
    levels: tuple[Any, ...]
    declared: bool = False  # It was a Categorical, so it is taken at its word.
    ordered: bool = False
    remedies: Remedies = PANDAS

    def __getitem__(self, rows: np.ndarray) -> Labels:
        return replace(self, codes=self.codes[rows])

    def __len__(self) -> int:
        return len(self.codes)

    def observed(self) -> Labels:
        """Drop the levels that no row has."""
        used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if used.all():
            return self
        levels = tuple(self.levels[position] for position in np.flatnonzero(used))
        return replace(self, codes=(used.cumsum() - 1)[self.codes], levels=levels)

    def to_array(self) -> np.ndarray:
        return np.array(self.levels, dtype=bool if is_boolean(self.levels) else object)[self.codes]

    def to_pandas(self) -> Any:
        if is_boolean(self.levels) and not self.declared:
            return self.to_array()
        return pd.Categorical.from_codes(self.codes, list(self.levels), ordered=self.ordered)


Values = np.ndarray | Labels


def is_boolean(levels: Sequence[object]) -> bool:
    return all(isinstance(level, bool) for level in levels)


def plain(value: Any) -> Any:
    """Return a level as a Python string, boolean or number; 2.0 becomes 2."""
    if isinstance(value, np.bool_ | np.number):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if np.isfinite(value) else str(value)
    return value if isinstance(value, int) else str(value)


def as_labels(values: Values) -> Labels:
    """Treat each distinct value as a level, in sorted order."""
    if isinstance(values, Labels):
        return values
    codes, distinct = pd.factorize(values, sort=True)
    return Labels(codes, tuple(map(plain, distinct.tolist())))


def label_text(level: object) -> str:
    """Write a level as R does."""
    return str(level).upper() if isinstance(level, bool) else str(level)


def rows_text(count: int | np.integer) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def spelling_key(text: str, *, keep_case: bool = False) -> str:
    """Return what is left of a label without its case, spacing and Unicode form."""
    if not (text.isascii() and text.isprintable()):
        # Raised and lowered letters are left alone: in phonetics they make a different sound.
        text = "".join(
            letter
            if unicodedata.decomposition(letter).startswith("<su")
            else unicodedata.normalize("NFKD", letter)
            for letter in unicodedata.normalize("NFD", text)
            if unicodedata.category(letter) not in ("Cc", "Cf")
        )
    text = "".join(text.split())
    return text if keep_case else text.casefold()


def match_levels(labels: Labels, known: Sequence[object], name: str) -> Labels:
    """Recode labels so that the levels are `known`, followed by any new ones.

    2, 2.0 and "2" are one level. A label that is nearly a known one is refused, not called new.
    """
    labels = labels.observed()
    position: dict[object, int] = {level: index for index, level in enumerate(known)}
    new = [level for level in labels.levels if level not in position]
    if new:
        by_text = {str(level): index for index, level in enumerate(known)}
        position |= {level: by_text[str(level)] for level in new if str(level) in by_text}
        new = [level for level in new if level not in position]
        _refuse_near_misses(new, known, name)
        position |= {level: len(known) + index for index, level in enumerate(new)}
    recode = np.array([position[level] for level in labels.levels], dtype=np.intp)
    return Labels(recode[labels.codes], (*known, *new))


def known_codes(values: Values, known: Sequence[object], name: str) -> np.ndarray:
    """Return each value's position among the known levels, refusing any other value."""
    matched = match_levels(as_labels(values), known, name)
    if unseen := matched.levels[len(known) :]:
        raise DataError(
            f"{name!r} has values that the model was not fitted to: {listing(unseen)}. "
            f"Its levels are {listing(known, 20)}. Use those, or refit with the new ones."
        )
    return matched.codes


def _refuse_near_misses(new: Sequence[object], known: Sequence[object], name: str) -> None:
    def key(level: object) -> str:
        whole, _, fraction = spelling_key(str(level)).partition(".")
        return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"

    spellings = {key(level): level for level in known} if new else {}
    for level in new:
        if key(level) in spellings:
            raise DataError(
                f"{name!r} has the value {level!r}, which differs from the fitted level "
                f"{spellings[key(level)]!r} only in type, case, spacing or Unicode form, or in "
                "zeros. Write it as it was fitted, or give a new group a clearly different label."
            )
