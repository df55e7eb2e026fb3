"""Proportions and percentages given as a response, and the formula that makes them counts."""

import numpy as np

from bayeslogit.design.labels import Labels, plain
from bayeslogit.design.numerals import conversion
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError
from bayeslogit.families.left_side import LeftSide, is_count, operand
from bayeslogit.formula import Node
from bayeslogit.util.messages import listing


def _rounded(share: Node, trials: str, whole: int) -> str:
    return f"round({operand(share)} * {trials}{'' if whole == 1 else ' / 100'})"


_WITHOUT_TRIALS = "use bl.brm with family='ordered_beta', or else 'gaussian'"


def refuse_uncounted(left: LeftSide, evaluator: Evaluator, success: object) -> None:
    """Refuse proportions without trials, even two, which could pass for the labels of outcomes."""
    y = evaluator.values(left.nodes[0])
    if isinstance(y, Labels):
        seen = y.observed().levels
        if not y.declared and success is None and all(str(one).endswith("%") for one in seen):
            raise DataError(
                f"The response {left.name!r} holds percentages as text: {listing(seen)}. "
                f"{conversion(left.name, y)} Then give the trials too, as in "
                f"`round({operand(left.nodes[0])} * n / 100) | trials(n)`"
                f"{left.counted_family}."
            )
    elif y.ndim == 1 and not np.isin(y, (0, 1)).all():
        many = len(np.unique(y)) > 2
        if many or (success is None and y.max() <= 1):
            weights = None if left.weights is None else evaluator.numbers(left.weights)
            refuse_proportions(left, y, weights)


def refuse_proportions(left: LeftSide, y: np.ndarray, sizes: np.ndarray | None) -> None:
    """Refuse proportions or percentages, with the formula that counts them.

    `sizes` are the trials or, as R's glm has it, the weights.
    """
    if y.min() < 0 or y.max() > 100:
        return
    whole = 1 if y.max() <= 1 else 100
    sized = False
    if sizes is not None and is_count(sizes).all():
        counts = y * sizes / whole
        # Values are seldom rounded to less than a whole percent.
        sized = bool((np.abs(counts - counts.round()) <= 0.0051 * sizes).all())
    if is_count(y).all() and not (sized and whole == 100 and np.mean(y > sizes) >= 0.2):
        return  # These may as well be counts, of which a few are too large, or ratings.
    given = left.trials or (left.weights if sized else None)
    n = "n" if given is None else operand(given)
    counted = f"{_rounded(left.nodes[0], n, whole)} | trials({n})"
    if left.weights is not None and left.weights is not given:
        counted += f" + weights({left.weights.place.text})"
    if given is None:
        other = "add ends(low, high)" if left.family_name == "psychometric" else _WITHOUT_TRIALS
        caution = f", where n is each row's trials. If there were none, {other}"
    else:
        caution = "" if sized else f". First check {n}: some are not a whole number of its trials"
    raise DataError(
        f"The response {left.name!r} {'holds' if sized or whole == 1 else 'may hold'} "
        f"{'proportions' if whole == 1 else 'percentages'}, such as "
        f"{listing(map(plain, np.unique(y[y % whole > 0]).round(6)), 3)}, but a "
        f"{left.family_name} model needs a whole number of successes. Write the response as "
        f"`{counted}`{left.counted_family}{caution}."
    )


def refuse_shares(left: LeftSide, evaluator: Evaluator) -> None:
    parts = np.column_stack([evaluator.numbers(node) for node in left.nodes])
    for whole in (1, 100):
        if not is_count(parts).all() and np.allclose(parts.sum(axis=1), whole, rtol=0.02):
            given = left.trials or left.weights
            n = "n" if given is None else operand(given)
            counts = ", ".join(_rounded(node, n, whole) for node in left.nodes)
            raise DataError(
                f"{left.name} holds {'proportions' if whole == 1 else 'percentages'}, such as "
                f"{listing(parts[~is_count(parts)], 3)}, but needs counts. Write the response as "
                f"`cbind({counts})`{'' if given else ', where n is the number of trials'}."
            )
