"""The types of outcome that are numbers of a special kind: times, proportions and angles."""

from dataclasses import replace
from numbers import Real

import numpy as np

from bayeslogit.design.labels import Labels, known_codes, rows_text
from bayeslogit.design.remedies import Remedies
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError, FormulaError
from bayeslogit.families.labels import two_outcomes
from bayeslogit.families.left_side import CORRECT, LeftSide, operand, require
from bayeslogit.families.responses import (
    BINARY,
    Categories,
    CodedResponse,
    Measurement,
    Trials,
    is_positive,
    read_labels,
    read_numbers,
)

TURN = 2 * np.pi
_NUDGE = 1.001e-3  # Nearer an end than this, a pile of equal values was moved off that end.


class Decision(Measurement):
    """A time, and which of two bounds ended it: `y` is the time, negated at the lower bound."""

    takes_success = True

    def check_formula(self, left: LeftSide) -> None:
        super().check_formula(left)
        if "dec" not in left.known:
            raise FormulaError(
                f"The {left.family_name} family needs each trial's choice as well as its time: "
                f"`{operand(left.nodes[0])} | dec(choice) ~ ...`."
            )

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        choice = replace(left, nodes=(left.known["dec"],))
        labels = read_labels(choice, evaluator, remedies)
        if success is None and set(labels.observed().levels) <= {"lower", "upper"}:
            return ("lower", "upper"), []
        if len(seen := labels.observed().levels) > 2:
            raise DataError(
                f"dec({choice.name}) must say which of two responses was given, but it has "
                f"{len(seen):,} values, among them {seen[0]!r} and {seen[-1]!r}. Drop the trials "
                "without a response, or use a column that says whether it was correct."
            )
        return two_outcomes(choice, labels, success, BINARY.support), []

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        y, choice = read_numbers(left, evaluator), left.known["dec"]
        remedy = f"If the sign is the choice, write `abs({left.name})`. " if (y < 0).any() else ""
        require(is_positive(y), y, left.rule(self.support), remedy + CORRECT)
        return np.where(known_codes(evaluator.values(choice), categories, str(choice)), y, -y)

    def observed(self, coded: CodedResponse, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.abs(coded.y[rows])

    def as_numbers(self, y: np.ndarray, categories: Categories) -> np.ndarray:
        return np.abs(y)

    def is_upper(self, y: np.ndarray) -> np.ndarray:
        """Return each choice: 1 at the upper bound, and 0 at the lower."""
        return (y > 0).astype(int)

    def heading(self, name: str, categories: Categories) -> str:
        return f"{categories[1]!r} at the upper bound, {categories[0]!r} at the lower"

    def category_counts(self, coded: CodedResponse) -> np.ndarray:
        return np.column_stack([coded.y < 0, coded.y > 0]).astype(float)

    def to_columns(self, coded: CodedResponse) -> list[object]:
        choices = replace(coded, y=self.is_upper(coded.y))  # type: ignore[type-var]
        return [np.abs(coded.y), *BINARY.to_columns(choices)]


class Graded(Measurement):
    """A position between two ends, which perception calls treat as a divided choice."""

    def share(self, coded: CodedResponse) -> np.ndarray:
        """Return how far each response lies towards the high end."""
        return coded.y

    def category_counts(self, coded: CodedResponse) -> np.ndarray:
        return np.column_stack([1 - self.share(coded), self.share(coded)])

    def choices(self, name: str, categories: Categories) -> Categories:
        return "low", "high"


class Proportion(Graded):
    """A share from 0 to 1, such as a slider's position."""

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        y = read_numbers(left, evaluator)
        inner = y[(y > 0) & (y < 1)]
        values, counts = np.unique(inner[np.minimum(inner, 1 - inner) < _NUDGE], return_counts=True)
        if not len(values) or counts.max() < max(3, len(y) / 100):
            return (), []
        return (), [
            f"{left.name!r} is {values[counts.argmax()]:.10g} in {rows_text(counts.max())}. If "
            "exact 0s or 1s were moved there, the results depend on how far. Put them back, and "
            "use family='ordered_beta' or 'zero_one_inflated_beta'."
        ]

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        y, remedy = read_numbers(left, evaluator), CORRECT
        if y.min(initial=0) >= 0 and y.max(initial=0) <= 1:
            remedy = (
                "Such values have no density here, and moving them inwards makes the results "
                "depend on how far. Use family='ordered_beta' if they are the far ends of the same "
                "judgement, or 'zero_one_inflated_beta' if they have causes of their own."
            )
        elif np.mean((y < 0) | (y > 1)) > 0.1:
            name = operand(left.nodes[0])
            remedy = f"Bring the scale's ends to 0 and 1, as in `I({name} / 100)` for percentages."
        require(self.in_support(y), y, left.rule(self.support), remedy)
        return y


class Slider(Graded):
    """A rating or a slider's position, between ends that `known` holds as `low` and `high`."""

    def find_categories(
        self, left: LeftSide, evaluator: Evaluator, remedies: Remedies, success: object
    ) -> tuple[Categories, list[str]]:
        values = evaluator.values(left.nodes[0])
        return (values.levels if isinstance(values, Labels) and values.ordered else ()), []

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        if not categories:
            return super().code(left, evaluator, categories, trials)
        codes = known_codes(evaluator.values(left.nodes[0]), categories, left.name)
        return steps_of(categories)[codes]

    def share(self, coded: CodedResponse) -> np.ndarray:
        low, high = coded.known["low"], coded.known["high"]
        return (coded.y - low) / (high - low)


class Angle(Measurement):
    """A direction: `y` is in radians, from -pi to pi."""

    is_circular = True

    def code(
        self, left: LeftSide, evaluator: Evaluator, categories: Categories, trials: Trials
    ) -> np.ndarray:
        y, name = read_numbers(left, evaluator), operand(left.nodes[0])
        require(
            np.abs(y) <= 2 * np.pi + 0.01,
            y,
            left.rule(self.support),
            f"For degrees, write the response as `I({name} * 3.14159265 / 180)`. Divide by 90 "
            "instead for orientations, which repeat every 180 degrees.",
        )
        return wrapped(y)


def wrapped(angles: np.ndarray, period: float = TURN) -> np.ndarray:
    """Return the same directions, within half a turn of zero: by default from -pi to pi."""
    return angles - period * np.round(angles / period)


def steps_of(categories: Categories) -> np.ndarray:
    """Return ordered categories as numbers: their own, or else their positions from 1."""
    numbered = all(isinstance(label, Real) for label in categories)
    return np.array(categories, dtype=float) if numbered else np.arange(1.0, len(categories) + 1)


DECISION = Decision("a time above zero", lambda y: np.isfinite(y) & (y != 0))
OPEN_PROPORTION = Proportion(
    "a number between 0 and 1, and at neither", lambda y: (y > 0) & (y < 1)
)
PROPORTION = Proportion("a number from 0 to 1", lambda y: (y >= 0) & (y <= 1))
SLIDER = Slider("a finite number", np.isfinite)
ANGLE = Angle("an angle in radians", np.isfinite)
