"""Finding a response's categories among its labels, or saying why they will not do."""

import re

import numpy as np

from bayeslogit.design.labels import Labels, is_boolean, plain
from bayeslogit.design.markers import CODES, is_marker
from bayeslogit.design.numerals import conversion, holds_numbers
from bayeslogit.errors import DataError
from bayeslogit.families.left_side import LeftSide, is_count, operand
from bayeslogit.formula import Name
from bayeslogit.util.messages import listing

MAX_CATEGORIES = 200
_RANGE = re.compile(r"\d ?(-|\u2013|to) ?\d")
_LONGEST_SCALE = 11  # Ratings seldom have more steps.


def two_outcomes(
    left: LeftSide, labels: Labels, success: object, support: str
) -> tuple[object, ...]:
    name, seen = left.name, labels.observed().levels
    outcomes: tuple[object, ...]
    if set(seen) <= {0, 1}:
        outcomes = (False, True) if is_boolean(seen) else (0, 1)
    else:
        outcomes = labels.levels if labels.declared and len(labels.levels) == 2 else seen
    if len(outcomes) == 1:
        raise DataError(
            f"The response {name!r} is constant (always {listing(seen)}). Check how the rows were "
            "chosen. To fit it with bl.brm all the same, code it as 0/1 or True/False, so that it "
            "is clear which outcome that is."
        )
    if len(outcomes) > 2:
        remedy = _beyond_two(left, labels, success)
        raise DataError(f"{left.rule(support)}, but it has {listing(seen)}. {remedy}")
    if success is None:
        return outcomes
    if plain(success) not in outcomes:
        raise DataError(
            f"success={success!r} is not a value of {name!r}. Choose one of {listing(outcomes)}."
        )
    return outcomes if plain(success) == outcomes[1] else outcomes[::-1]


def _beyond_two(left: LeftSide, labels: Labels, success: object) -> str:
    """Say what to do with a binary response that has more than two values."""
    node, seen = left.nodes[0], labels.observed().levels
    marks = _markers(seen)
    if len(seen) - len(marks) == 2 and isinstance(node, Name):
        return (
            f"If {listing(marks)} means no response, make it missing: "
            f"{labels.remedies.make_missing(node.name, marks)}."
        )
    if success is None and not any(isinstance(one, str) for one in seen):
        y, n = operand(node), "n" if left.weights is None else operand(left.weights)
        advice = []
        if is_count(np.array(seen, dtype=float)).all():
            advice.append(
                f"If it counts successes in {n} trials, write `{y} | trials({n})`"
                f"{left.counted_family}."
            )
            if max(seen) <= 100:
                advice.append(
                    f"For percentages, write `round({y} * {n} / 100) | trials({n})` instead."
                )
        if len(seen) <= _LONGEST_SCALE:
            advice.append("For ratings, use bl.brm with family='cumulative'.")
        return " ".join([*advice, "For measurements, choose family='gaussian'."])
    label, without, also = seen[-1], "", ""
    if success is not None:
        label, without, also = plain(success), ", without success=", ", also without success="
    return (
        f"To keep them all apart, use bl.brm with family='categorical'{without}. To model "
        f"{label!r} against all the others, write the response as `{operand(node)} == {label!r}`"
        f"{also}."
    )


def _markers(levels: tuple[object, ...]) -> list[object]:
    return [one for one in levels if is_marker(str(one)) or one in CODES]


def family_for(levels: tuple[object, ...], left: LeftSide) -> str:
    without = "" if left.trials is None else ", without trials()"
    if len(levels) <= 2:
        return f"For two labels, choose family='bernoulli'{without}."
    return (
        f"For labels, use bl.brm with family='categorical' or 'cumulative'{without}. For one label "
        f"against the others, write `{operand(left.nodes[0])} == {levels[-1]!r}` with "
        "family='bernoulli'."
    )


def unordered_categories(name: str, labels: Labels) -> tuple[object, ...]:
    seen = labels.observed().levels
    if not labels.declared and any(isinstance(level, float) for level in seen):
        raise DataError(
            f"The response {name!r} must be labels or whole numbers, but it has {listing(seen)}. "
            "For measurements, choose family='gaussian'. If they are labels, say so: "
            f"{labels.remedies.declare(name)}."
        )
    return seen


def ordered_categories(name: str, labels: Labels) -> tuple[tuple[object, ...], list[str]]:
    """Return the steps of a scale, and a warning if any are empty."""
    if labels.ordered or is_boolean(labels.levels):
        return labels.levels, []
    seen = labels.observed().levels
    remedies = labels.remedies
    if not all(isinstance(level, int) for level in seen):
        if not isinstance(seen[0], str):
            remedy = "For measurements, choose family='gaussian'."
            if len(seen) <= 2 * _LONGEST_SCALE:
                remedy += f" If they are the scale's steps, say so: {remedies.order(name, seen)}."
        elif holds_numbers(labels) and not any(_RANGE.search(text) for text in seen):
            remedy = conversion(name, labels)
        else:  # No line is ready to run, since the alphabet's order would be wrong.
            remedy = f"Fill in their order: {remedies.order(name, [])}."
        raise DataError(
            f"The ordinal response {name!r} must be whole numbers or ordered labels, but it has "
            f"{listing(seen)}. {remedy}"
        )
    steps, ends = range(min(seen), max(seen) + 1), {min(seen), max(seen)}
    apart = (end for end in sorted(ends) if not {end - 1, end + 1} & set(seen))
    codes = _markers(tuple(apart))
    remedy = f"To leave the empty steps out: {remedies.order(name, seen[:MAX_CATEGORIES])}."
    if codes:
        missing = remedies.make_missing(name, codes)
        remedy = (
            f"If {listing(codes)} is a missing-value code, make it missing: {missing}. {remedy}"
        )
    if steps.stop - steps.start > 3 * len(seen):
        raise DataError(
            f"The ordinal response {name!r} has {listing(seen)}, so most steps between them are "
            f"empty{'' if codes else ', as when one is a missing-value code'}. {remedy}"
        )
    notes = []
    if empty := sorted(set(steps) - set(seen)):
        notes.append(
            f"No row of {name!r} has {listing(empty)}; each is kept as a category that nobody "
            f"chose. {remedy}"
        )
    return tuple(steps), notes
