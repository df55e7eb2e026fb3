"""Reading the response as its family needs it."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.design.labels import Labels, as_labels, is_boolean, known_codes, listing, plain
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError, FormulaError
from bayeslogit.families import Family
from bayeslogit.families.counts import is_count
from bayeslogit.formula import Node
from bayeslogit.model.spec import Response

MAX_CATEGORIES = 200
MAX_COUNT = 2**31 - 1  # Stan's largest integer.


@dataclass(frozen=True, eq=False)
class ResponseCoding:
    """How a frame's response, trials and weights become numbers."""

    family: Family
    nodes: tuple[Node, ...]  # several with cbind()
    trials: Node | None
    weights: Node | None
    categories: tuple[object, ...] = ()

    @property
    def name(self) -> str:
        names = ", ".join(map(str, self.nodes))
        return f"cbind({names})" if len(self.nodes) > 1 else names

    @property
    def trial_nodes(self) -> tuple[Node, ...]:
        """The expressions whose sum is the number of trials."""
        if self.trials is not None:
            return (self.trials,)
        return self.nodes if self.family.has_trials else ()

    def count_trials(self, evaluator: Evaluator) -> np.ndarray | None:
        counts = [_counts(node, evaluator) for node in self.trial_nodes]
        return np.sum(counts, axis=0) if counts else None

    def encode(self, evaluator: Evaluator) -> Response:
        weights = None
        if self.weights is not None:
            weights = evaluator.numbers(self.weights)
            _require(weights >= 0, weights, f"weights({self.weights}) must be zero or more")
        trials = self.count_trials(evaluator)
        return Response(self._y(evaluator, trials), self.categories, trials, weights)

    def _y(self, evaluator: Evaluator, trials: np.ndarray | None) -> np.ndarray:
        family, node = self.family, self.nodes[0]
        if self.categories and not family.has_trials:
            return known_codes(evaluator.values(node), self.categories, self.name).astype(np.int64)
        rule = f"The response {self.name!r} of a {family.name} model must be {family.support}"
        if len(self.nodes) > 1:
            counts = np.column_stack([_counts(part, evaluator) for part in self.nodes])
            total = counts.sum(axis=1)
            _require(total == trials, total, f"{self.name} must sum to trials({self.trials})")
            return counts if family.kind == "nominal" else counts[:, 0].copy()
        values = evaluator.values(node)
        if isinstance(values, Labels) and any(isinstance(level, str) for level in values.levels):
            raise DataError(
                f"{rule}, but it holds text: {listing(values.levels)}. Use pd.to_numeric or, "
                "for labels, choose family='bernoulli', 'categorical' or 'cumulative'."
            )
        y = evaluator.numbers(node)
        _require(family.in_support(y) & (True if trials is None else y <= trials), y, rule)
        return y if family.kind == "real" else _counts(node, evaluator)


def plan_response(
    coding: ResponseCoding, evaluator: Evaluator, success: object
) -> tuple[ResponseCoding, list[str]]:
    """Check the response against its family and find its categories. Also return any warnings."""
    family, name = coding.family, coding.name
    _check_shape(coding)
    if success is not None and (family.kind != "binary" or family.has_trials):
        raise DataError(f"success= is for a response of two labels. Drop it for {name!r}.")
    if family.kind in ("real", "count"):
        return coding, []
    notes: list[str] = []
    categories: tuple[object, ...]
    if family.has_trials:
        names = tuple(map(str, coding.nodes))
        categories = names if family.kind == "nominal" else ("failure", "success")
    else:
        values = evaluator.values(coding.nodes[0])
        labels = (
            values if isinstance(values, Labels) else as_labels(evaluator.numbers(coding.nodes[0]))
        )
        if family.kind == "binary":
            categories = _two_outcomes(name, labels, success, family)
        elif family.kind == "ordinal":
            categories = _ordered_categories(name, labels, notes)
        else:
            categories = _unordered_categories(name, labels)
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        raise DataError(
            f"A {family.name} model needs from 2 to {MAX_CATEGORIES} categories, but the response "
            f"{name!r} has {len(categories):,}: {listing(categories)}. Check the column and family."
        )
    return replace(coding, categories=categories), notes


def _check_shape(coding: ResponseCoding) -> None:
    family, columns = coding.family, len(coding.nodes)
    if not family.has_trials and (coding.trials is not None or columns > 1):
        used = "cbind()" if columns > 1 else "trials()"
        raise FormulaError(
            f"The {family.name} family does not take {used}. Counts out of trials need "
            "family='binomial', 'psychometric' or 'multinomial'."
        )
    if family.has_trials and family.kind == "nominal" and columns == 1:
        raise FormulaError(
            f"The {family.name} family needs a column of counts for each category, as in "
            "cbind(a, b, c) | trials(n) ~ x. For one label a row, use family='categorical'."
        )
    counted = columns == 2 or (columns == 1 and coding.trials is not None)
    if family.has_trials and family.kind == "binary" and not counted:
        raise FormulaError(
            f"The {family.name} family needs successes | trials(n), or cbind(successes, "
            "failures). For one trial a row, use family='bernoulli'."
        )


def _two_outcomes(name: str, labels: Labels, success: object, family: Family) -> tuple[object, ...]:
    seen = labels.observed().levels
    outcomes: tuple[object, ...]
    if set(seen) <= {0, 1}:
        outcomes = (False, True) if is_boolean(seen) else (0, 1)
    else:
        outcomes = labels.levels if labels.declared and len(labels.levels) == 2 else seen
    if len(outcomes) == 1:
        raise DataError(
            f"The response {name!r} is constant (always {listing(seen)}). Code it as 0/1 or "
            "True/False, so that it is clear which outcome that is, and fit it with bl.brm."
        )
    if len(outcomes) > 2:
        raise DataError(
            f"The response {name!r} of a {family.name} model must be {family.support}, but it has "
            f"{listing(seen)}. Recode it, choose family='categorical' or 'cumulative', or write "
            "successes | trials(n) with family='binomial'."
        )
    if success is None:
        return outcomes
    if plain(success) not in outcomes:
        raise DataError(
            f"success={success!r} is not a value of {name!r}. Choose one of {listing(outcomes)}."
        )
    return outcomes if plain(success) == outcomes[1] else outcomes[::-1]


def _unordered_categories(name: str, labels: Labels) -> tuple[object, ...]:
    seen = labels.observed().levels
    if not labels.declared and any(isinstance(level, float) for level in seen):
        raise DataError(
            f"The response {name!r} must be labels or whole numbers, but it has {listing(seen)}. "
            "Choose a family for measurements, or make the column a Categorical."
        )
    return seen


def _ordered_categories(name: str, labels: Labels, notes: list[str]) -> tuple[object, ...]:
    if labels.ordered or is_boolean(labels.levels):
        return labels.levels
    seen = labels.observed().levels
    if not all(isinstance(level, int) for level in seen):
        raise DataError(
            f"The ordinal response {name!r} must be whole numbers or an ordered Categorical, but "
            f"it has {listing(seen)}. Give the order: pd.Categorical(..., categories=[lowest, "
            "..., highest], ordered=True)."
        )
    steps = range(min(seen), max(seen) + 1)
    if steps.stop - steps.start > 3 * len(seen):
        raise DataError(
            f"The ordinal response {name!r} has {listing(seen)}, so most steps between them are "
            "empty. Look for a missing-value code, or make it an ordered Categorical."
        )
    if empty := sorted(set(steps) - set(seen)):
        notes.append(
            f"No row of {name!r} has {listing(empty)}; each is kept as a category that nobody "
            "chose. To leave them out, make the response an ordered Categorical."
        )
    return tuple(steps)


def _counts(node: Node, evaluator: Evaluator) -> np.ndarray:
    values = evaluator.numbers(node)
    rule = f"{str(node)!r} must hold whole numbers from 0 to {MAX_COUNT:,}"
    _require(is_count(values) & (values <= MAX_COUNT), values, rule)
    return values.astype(np.int64)


def _require(valid: np.ndarray, values: np.ndarray, rule: str) -> None:
    if not valid.all():
        offending = listing(map(plain, np.unique(values[~valid]).tolist()), 5)
        raise DataError(
            f"{rule}, but {(~valid).sum():,} rows have {offending}. Correct those rows, or choose "
            "a model that suits them."
        )
