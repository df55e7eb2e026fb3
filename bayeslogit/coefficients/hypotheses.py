"""Expressions of parameters, evaluated draw by draw."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayeslogit.coefficients import parameters
from bayeslogit.coefficients.levels import level_coefficients, level_notes
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula import Call, Chain, Name, Node, Parentheses, evaluate, parse_expression
from bayeslogit.formula.arithmetic import FUNCTIONS, as_numbers
from bayeslogit.predict.fitted import Fitted
from bayeslogit.results.estimates import Estimates
from bayeslogit.results.labels import axis, select
from bayeslogit.terms.parameter import THRESHOLDS
from bayeslogit.util.digits import percent
from bayeslogit.util.messages import listing
from bayeslogit.util.options import one_of

Hypotheses = str | Sequence[str] | Mapping[Any, str]

_DIRECTIONS = {"<": np.less, ">": np.greater, "<=": np.less_equal, ">=": np.greater_equal}
_EQUALS = ("=", "==")
_MEANING = (
    "For an equality, the evidence ratio is the Bayes factor in its favour, and evidence_error is "
    "the Monte Carlo error of that factor's log."
)


class PointEvidence(NamedTuple):
    """The Bayes factor for an equality, as its log and that log's error, or why there is none."""

    log: float = np.nan
    error: float = np.nan
    note: str = ""


# From an equality's text, and its left side minus its right, to the evidence for it.
Weigh = Callable[[str, Node], PointEvidence]


class Weighed(Estimates):
    """Hypotheses whose equalities get their evidence when the table is read, as that is slow."""

    def __init__(self, plain: Estimates, evidence: Sequence[Callable[[], PointEvidence]]) -> None:
        vars(self).update(vars(plain))
        self._evidence = evidence

    @cached_property
    def table(self) -> pd.DataFrame:
        logs, errors, notes = zip(*(weigh() for weigh in self._evidence), strict=True)
        table = self._summary
        if not np.isnan(logs).all():
            ratios = np.where(np.isnan(logs), table.get("evidence_ratio", np.nan), np.exp(logs))
            table, notes = (
                table.assign(evidence_ratio=ratios, evidence_error=errors),
                (_MEANING, *notes),
            )
        self.notes = tuple(dict.fromkeys(filter(None, (*self.notes, *notes))))
        return table

    def sel(self, labels: Mapping[Any, Any] | None = None, /, **by_name: Any) -> Self:
        positions, _ = select(self.labels, {**(labels or {}), **by_name})
        other = super().sel(labels, **by_name)
        other._evidence = [self._evidence[position] for position in positions]
        return other

    def __getstate__(self) -> dict[str, Any]:
        known = [partial(PointEvidence, *weigh()) for weigh in self._evidence]
        return super().__getstate__() | {"_evidence": known}


class _Names:
    """The values that names stand for, with a last axis for a group's levels."""

    def __init__(self, fit: Fitted, group: str | None, scope: str) -> None:
        printed = parameters.summary_parameters(fit.checked, fit.parameter_draws)
        population = parameters.population_effects(fit.checked, fit.parameter_draws)
        others = {name: one[..., None] for name, one in printed.items() if name not in population}
        if group is None:
            short = {name: one[..., None] for name, one in parameters.coefficients(fit).items()}
        elif scope == "coef":
            short = level_coefficients(fit, group)
        else:
            short = parameters.deviations(fit, group)
        long = {f"b_{name}": values for name, values in short.items()} | others
        self.values = long | short
        self.ambiguous = short.keys() & long.keys()
        self.shown = [*short, *others]

    def _lookup(self, node: Name) -> np.ndarray:
        if node.name in self.ambiguous:
            raise node.place.error(
                f"{node.name!r} names both a coefficient and another parameter. Write "
                f"b_{node.name} for the coefficient; the other is in `fit.draws()`."
            )
        if node.name not in self.values:
            close = difflib.get_close_matches(node.name, self.shown, n=1)
            hint = f"Did you mean {close[0]!r}? " if close else ""
            raise node.place.error(
                f"There is no parameter {node.name!r}. {hint}Known names are "
                f"{listing(self.shown, most=40)}. Put one that has spaces or signs in `backticks`."
            )
        return self.values[node.name]

    def evaluate(self, tree: Node) -> np.ndarray:
        def refuse(call: Call) -> None:
            raise call.place.error(
                f"There is no function {call.function}(). Write a transformed term as the summary "
                f"does: {listing(self.shown, most=40)}. The functions are {', '.join(FUNCTIONS)}."
            )

        return np.asarray(evaluate(tree, self._lookup, refuse))


def _sides(tree: Node) -> tuple[Node, str, Node] | None:
    while isinstance(tree, Parentheses):
        tree = tree.inner
    if isinstance(tree, Chain) and "!=" in tree.operators:
        raise tree.place.error("Two continuous values always differ. Use =, < or > instead.")
    if not isinstance(tree, Chain) or tree.operators[0] not in (*_DIRECTIONS, *_EQUALS):
        return None
    if len(tree.operators) > 1:
        raise tree.place.error("Compare two values at a time, and join comparisons with &.")
    return tree.operands[0], tree.operators[0], tree.operands[1]


def _difference(text: str) -> tuple[Node, str]:
    """Return a comparison's left side minus its right, and its sign. Other text has no sign."""
    tree = parse_expression(text, parameter_names=True)
    if sides := _sides(tree):
        return Chain(tree.place, (sides[0], sides[2]), ("-",)), sides[1]
    return tree, ""


def _evaluate(text: str, names: _Names) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the quantity's draws and, if the text makes a claim, whether it holds in each."""
    tree = parse_expression(text, parameter_names=True)
    if sides := _sides(tree):
        left, sign, right = sides
        first, second = (as_numbers(names.evaluate(side), side) for side in (left, right))
        with np.errstate(all="ignore"):
            values = first - second
        holds = _DIRECTIONS[sign](values, 0) if sign in _DIRECTIONS else None
    else:
        result = names.evaluate(tree)
        values, holds = as_numbers(result, tree), result if result.dtype == bool else None
    if values.ndim == 0:
        raise tree.place.error(
            f"This names no parameter. Use any of {listing(names.shown, most=40)}."
        )
    if not np.isfinite(values).all():
        raise tree.place.error(
            f"This is undefined or infinite in {percent(1 - np.isfinite(values).mean())} of the "
            "draws. Look for a division by zero, or a log or root of a negative value."
        )
    return values, holds


def _left_to_the_prior(fit: Fitted, texts: list[str], group: str | None, scope: str) -> list[bool]:
    """Find the expressions that move when the coefficients do and no fitted row does."""
    if not fit.estimable.unseen:
        return []
    shifted = fit.parameter_draws
    for predictor, directions in fit.estimable.unseen.items():
        move = directions @ np.random.default_rng(0).uniform(0.5, 1, directions.shape[1:])
        b = fit.checked.population[predictor].b
        shifted = shifted.changed({b.name: shifted[b.name] + move[: b.shape[0]]})
        if fit.estimable.has_constant(predictor):
            shifted = shifted.changed({THRESHOLDS: shifted[THRESHOLDS] - move[-1]})
    both = [
        _Names(one, group, scope) for one in (fit, Fitted(fit.checked, shifted, fit.summariser))
    ]
    moved = []
    for text in texts:
        tree, _ = _difference(text)
        before, after = (names.evaluate(tree).astype(float) for names in both)
        moved.append(not np.allclose(before, after, rtol=1e-6, atol=1e-6 * before.std()))
    return moved


def hypothesis(
    fit: Fitted, hypotheses: Any, group: str | None, scope: str, weigh: Weigh | None = None
) -> Estimates:
    one_of("scope", scope, ("coef", "ranef"))
    if scope == "ranef" and group is None:
        raise BayesLogitError('scope="ranef" needs `group`, the factor whose deviations to use.')
    if isinstance(hypotheses, Mapping):
        labels, texts = list(hypotheses), list(hypotheses.values())
    else:
        several = isinstance(hypotheses, Iterable) and not isinstance(hypotheses, str)
        labels = texts = list(hypotheses if several else [hypotheses])
    if not texts:
        raise BayesLogitError('Give at least one hypothesis, such as "x > 0".')
    names = _Names(fit, group, scope)
    axes = [axis(labels, "hypothesis")]
    if group is not None:
        axes.append(axis(fit.checked.groups[group].levels, group))
    shape = (*fit.summariser.shape, 1 if group is None else len(axes[1]))

    results = [_evaluate(text, names) for text in texts]
    values = np.concatenate([np.broadcast_to(one, shape) for one, _ in results], axis=-1)
    notes = []
    if any(sign for _, sign in map(_difference, texts)):
        notes.append("The estimate of a comparison is its left side minus its right.")
    other_columns = {}
    if any(holds is not None for _, holds in results):
        shares = [np.nan if holds is None else holds.mean(axis=(0, 1)) for _, holds in results]
        probability = np.concatenate([np.broadcast_to(share, shape[-1]) for share in shares])
        with np.errstate(divide="ignore"):
            other_columns = {
                "probability": probability,
                "evidence_ratio": probability / (1 - probability),
            }
        notes.append("For a direction, the evidence ratio is the posterior odds that it holds.")
        if np.isin(probability, [0, 1]).any():
            notes.append(
                f"A probability of 0 or 1 says only that all {values[..., 0].size} draws agree."
            )
    if group is not None and scope == "coef":
        notes += level_notes(fit, group)
    notes += fit.estimable.cautions(labels, _left_to_the_prior(fit, texts, group, scope))
    result = fit.summarise(values, tuple(axes), other_columns=other_columns, notes=notes)
    if weigh is None or group is not None:
        return result
    evidence = [
        cache(partial(weigh, text, tree)) if sign in _EQUALS else PointEvidence
        for text, (tree, sign) in zip(texts, map(_difference, texts), strict=True)
    ]
    return Weighed(result, evidence)
