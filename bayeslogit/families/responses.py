"""The types of outcome that a family can describe: how each is checked, coded and labelled."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from bayeslogit.design.labels import Labels, as_labels, known_codes
from bayeslogit.design.numerals import text_error
from bayeslogit.design.remedies import Remedies
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import FormulaError
from bayeslogit.families.labels import (
    family_for,
    ordered_categories,
    two_outcomes,
    unordered_categories,
)
from bayeslogit.families.left_side import CORRECT, LeftSide, is_count, read_counts, require
from bayeslogit.families.proportions import refuse_proportions, refuse_uncounted
from bayeslogit.util.messages import listing

Categories = tuple[object, ...]
Trials = np.ndarray | None

_FOR_RATES = "For a rate, model the count and add offset(log(exposure))."


class CodedResponse(Protocol):
    """A response column as numbers."""

    @property
    def y(self) -> np.ndarray: ...
    @property
    def categories(self) -> Categories: ...
    @property
    def trials(self) -> Trials: ...
    @property
    def known(self) -> Mapping[str, np.ndarray]: ...


@dataclass(frozen=True)
class ResponseType:
    """One type of outcome. Unless a subclass says otherwise, `y` is the column's own numbers."""

    support: str  # Completes "the response must be ...".
    in_support: Callable[[np.ndarray], np.ndarray] = is_count

    is_continuous: ClassVar = False  # It has units and a density, where others have probabilities.
    has_categories: ClassVar = False  # Each trial ends in one of a few labelled categories.
    has_trials: ClassVar = False  # A row counts the outcomes of several trials.
    has_success: ClassVar = False  # The mean is the probability of the second of two categories.
    takes_success: ClassVar = False  # `success=` can choose which of two labels is the second.
    is_circular: ClassVar = False
    has_thresholds: ClassVar = False  # One between each two categories, and no intercept.
    is_ordered: ClassVar = True  # Of two outcomes, one is the higher.
    mean_by_category: ClassVar = False  # The mean has a last axis of categories.
    eta_by_category: ClassVar = False  # So has eta, without the first category.

    @property
    def is_labelled(self) -> bool:
        """Whether the column holds labels, and not numbers to calculate with."""
        return self.has_categories and not self.has_trials

    def screen(self, left: LeftSide, evaluator: Evaluator, success: object) -> None:
        """Refuse a column that could be coded, but was probably meant otherwise."""

    def check_formula(self, left: LeftSide) -> None:
        """Refuse a left side that has the wrong number of columns, or wrongly has trials."""
        columns = len(left.nodes)
        if left.trials is not None or columns > 1:
            used = "cbind()" if columns > 1 else "trials()"
            raise FormulaError(
                f"The {left.family_name} family does not take {used}. Counts out of trials need "
                + ("bl.brm with family='multinomial'." if columns > 2 else "family='binomial'.")
            )

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        """Return the categories of the rows to be fitted, and any warnings about them."""
        return (), []

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        """Return `y`, or refuse values outside the support."""
        y = read_numbers(left, evaluator)
        valid, remedy = self.in_support(y), CORRECT
        if (y[~valid] == 0).all() and not left.family_name.startswith("mixture"):
            remedy += f" If they are real zeros, choose family='hurdle_{left.family_name}'."
        require(valid, y, left.rule(self.support), remedy)
        return y

    def observed(self, coded: CodedResponse, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the response in the form of the family's mean."""
        return coded.y[rows]

    def as_numbers(self, y: np.ndarray, categories: Categories) -> np.ndarray:
        """Return responses as numbers to average: with a last axis of categories if unordered."""
        return y

    def mean_labels(self, name: str, categories: Categories) -> list[str]:
        """Name each column of the mean."""
        return [name]

    def heading(self, name: str, categories: Categories) -> str:
        """Say what is modelled, if the formula does not."""
        return ""

    def category_counts(self, coded: CodedResponse) -> np.ndarray:
        """Return how often each category was chosen in each row: (rows, categories)."""
        return np.eye(len(coded.categories))[coded.y.astype(int)]

    def choices(self, name: str, categories: Categories) -> Categories:
        """Label what a family's `log_probabilities` are of."""
        return categories

    def extremes(self, name: str, coded: CodedResponse) -> Iterator[tuple[str, int, np.ndarray]]:
        """Yield each outcome that could be predicted perfectly, and so separate the data.

        With it come the position of its main predictor, and 1 or -1 in the rows where it is at its
        most or least.
        """
        yield from ()

    def to_columns(self, coded: CodedResponse) -> list[object]:
        """Return columns that would be coded so. A formula with one column takes the first."""
        return [coded.y]


class Measurement(ResponseType):
    """A real number."""

    is_continuous = True


class Count(ResponseType):
    """A count without an upper limit."""

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        y = read_numbers(left, evaluator)
        remedy = _FOR_RATES if (y >= 0).all() else CORRECT
        require(self.in_support(y), y, left.rule(self.support), remedy)
        return read_counts(left.nodes[0], evaluator)

    def extremes(self, name: str, coded: CodedResponse) -> Iterator[tuple[str, int, np.ndarray]]:
        yield name, 0, -(coded.y == 0).astype(int)


class Labelled(ResponseType):
    """One of a few categories: `y` is its position, from 0."""

    has_categories = True

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        return known_codes(evaluator.values(left.nodes[0]), categories, left.name).astype(np.int64)

    def to_columns(self, coded: CodedResponse) -> list[object]:
        # A Categorical keeps the order, and any category that nobody happened to choose.
        ordered = self.has_thresholds
        return [pd.Categorical.from_codes(coded.y, list(coded.categories), ordered=ordered)]


class Binary(Labelled):
    """One of two outcomes, of which the second is the success."""

    has_success = takes_success = True

    def screen(self, left: LeftSide, evaluator: Evaluator, success: object) -> None:
        if len(left.nodes) == 1 and left.trials is None:
            refuse_uncounted(left, evaluator, success)

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        labels = read_labels(left, evaluator, remedies)
        return two_outcomes(left, labels, success, self.support), []

    def mean_labels(self, name: str, categories: Categories) -> list[str]:
        return [f"P({name} = {categories[1]!r})"]

    def heading(self, name: str, categories: Categories) -> str:
        return self.mean_labels(name, categories)[0]

    def extremes(self, name: str, coded: CodedResponse) -> Iterator[tuple[str, int, np.ndarray]]:
        yield name, 0, _ends(coded.y, _trials(coded))

    def to_columns(self, coded: CodedResponse) -> list[object]:
        if set(coded.categories) == {0, 1}:
            return [np.array(coded.categories)[coded.y]]
        return super().to_columns(coded)


class Successes(Binary):
    """Binary outcomes, counted: `y` is the successes among a row's trials."""

    has_trials, takes_success = True, False

    def check_formula(self, left: LeftSide) -> None:
        if (columns := len(left.nodes)) > 2:
            raise FormulaError(
                f"The {left.family_name} family takes cbind(successes, failures). For counts of "
                f"{columns} categories, use bl.brm with family='multinomial'."
            )
        if columns == 1 and left.trials is None:
            raise FormulaError(
                f"The {left.family_name} family needs successes | trials(n), or cbind(successes, "
                "failures). For percentages, write round(y * n / 100) | trials(n). For one trial a "
                "row, use family='bernoulli'."
            )

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        return ("failure", "success"), []

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        if len(left.nodes) > 1:
            return _count_columns(left, evaluator, trials)[:, 0].copy()
        y = read_numbers(left, evaluator)
        valid = self.in_support(y) & (y <= trials)
        if not valid.all():
            refuse_proportions(left, y, trials)
        require(valid, y, left.rule(self.support))
        return read_counts(left.nodes[0], evaluator)

    def mean_labels(self, name: str, categories: Categories) -> list[str]:
        return ["P(success)"]

    def category_counts(self, coded: CodedResponse) -> np.ndarray:
        return np.column_stack([_trials(coded) - coded.y, coded.y])

    def to_columns(self, coded: CodedResponse) -> list[object]:
        return [coded.y, _trials(coded) - coded.y]


class Choice(Labelled):
    """One of several categories, each with a probability of its own."""

    mean_by_category = True

    def observed(self, coded: CodedResponse, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return coded.y[rows, None] == np.arange(len(coded.categories))

    def mean_labels(self, name: str, categories: Categories) -> list[str]:
        return [f"P({label!r})" for label in categories]


class Rating(Choice):
    """One of several ordered categories."""

    has_thresholds = True

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        return ordered_categories(left.name, read_labels(left, evaluator, remedies))

    def as_numbers(self, y: np.ndarray, categories: Categories) -> np.ndarray:
        numbered = all(isinstance(label, Real) for label in categories)
        return np.array(categories)[y.astype(int)] if numbered else y.astype(int) + 1

    def heading(self, name: str, categories: Categories) -> str:
        return f"categories in the order {listing(categories, 20)}"

    def extremes(self, name: str, coded: CodedResponse) -> Iterator[tuple[str, int, np.ndarray]]:
        yield name, 0, _ends(coded.y, len(coded.categories) - 1)


class Nominal(Choice):
    """One of several unordered categories, each set against the first."""

    is_ordered, eta_by_category = False, True

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        return unordered_categories(left.name, read_labels(left, evaluator, remedies)), []

    def as_numbers(self, y: np.ndarray, categories: Categories) -> np.ndarray:
        return np.eye(len(categories), dtype=int)[y]

    def heading(self, name: str, categories: Categories) -> str:
        return f"{listing(categories[1:], 20)} against the reference {categories[0]!r}"

    def extremes(self, name: str, coded: CodedResponse) -> Iterator[tuple[str, int, np.ndarray]]:
        for code, label in enumerate(coded.categories):
            ends = _ends(coded.y[:, code] if self.has_trials else coded.y == code, _trials(coded))
            yield f"the category {label!r} of {name}", max(code - 1, 0), ends


class CategoryCounts(Nominal):
    """Unordered categories, counted: `y` is a rows-by-categories matrix."""

    has_trials = True

    def check_formula(self, left: LeftSide) -> None:
        if len(left.nodes) == 1:
            raise FormulaError(
                f"The {left.family_name} family needs a column of counts for each category, as in "
                "cbind(a, b, c) | trials(n) ~ x. For one label a row, use family='categorical'."
            )

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        return tuple(map(str, left.nodes)), []

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        return _count_columns(left, evaluator, trials)

    def observed(self, coded: CodedResponse, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return coded.y[rows]

    def as_numbers(self, y: np.ndarray, categories: Categories) -> np.ndarray:
        return y

    def category_counts(self, coded: CodedResponse) -> np.ndarray:
        return coded.y

    def to_columns(self, coded: CodedResponse) -> list[object]:
        return list(coded.y.T)


def is_positive(y: np.ndarray) -> np.ndarray:
    return np.isfinite(y) & (y > 0)


def _trials(coded: CodedResponse) -> np.ndarray | int:
    return 1 if coded.trials is None else coded.trials


def _ends(y: np.ndarray, most: np.ndarray | int) -> np.ndarray:
    return (y == most).astype(int) - (y == 0)


def read_numbers(left: LeftSide, evaluator: Evaluator) -> np.ndarray:
    values = evaluator.values(left.nodes[0])
    if isinstance(values, Labels) and any(isinstance(level, str) for level in values.levels):
        raise text_error(left.name, values, family_for(values.observed().levels, left))
    return evaluator.numbers(left.nodes[0])


def read_labels(left: LeftSide, evaluator: Evaluator, remedies: Remedies) -> Labels:
    values = evaluator.values(left.nodes[0])
    labels = values if isinstance(values, Labels) else as_labels(evaluator.numbers(left.nodes[0]))
    return replace(labels, remedies=remedies)


def _count_columns(left: LeftSide, evaluator: Evaluator, trials: Trials) -> np.ndarray:
    counts = np.column_stack([read_counts(node, evaluator) for node in left.nodes])
    total = counts.sum(axis=1)
    require(total == trials, total, f"{left.name} must sum to trials({left.trials})")
    return counts


REAL = Measurement("a finite number", np.isfinite)
POSITIVE = Measurement("a number above zero", is_positive)
COUNT = Count("a whole number, zero or more")
BINARY = Binary("0 or 1, True or False, or one of two labels", lambda y: (y == 0) | (y == 1))
SUCCESSES = Successes("a whole number from zero to its trials")
RATING = Rating("a whole number or an ordered Categorical")
NOMINAL = Nominal("a category")
CATEGORY_COUNTS = CategoryCounts("whole numbers, zero or more, that sum to the row's trials")
