"""What a Bayes factor tests, and the rule that those parameters have priors that were stated."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError, PriorError
from bayeslogit.model import CheckedModel
from bayeslogit.model.joint_prior import JointPrior
from bayeslogit.terms import effect_name
from bayeslogit.util.messages import listing

_NEGLIGIBLE = 1e-9
BOUND_UP = (
    "An intercept's prior holds at the predictors' means, so it is bound up with the slopes. "
    "Centre the predictors, or write the formula with `0 + Intercept`."
)


def _variables(label: str) -> frozenset[str]:
    return frozenset("".join(label.replace("`", "").split()).split(":"))


@dataclass(frozen=True, eq=False)
class Terms:
    """Population-level coefficients that are tested together."""

    names: list[str]  # as in the summary
    rows: np.ndarray  # pick them from the coefficients and thresholds
    models: tuple[str, str]
    notes: list[str]

    @classmethod
    def of(cls, model: CheckedModel, terms: Any) -> Terms:
        labels = list(terms) if isinstance(terms, list | tuple) else [terms]
        if not labels or not all(isinstance(label, str) for label in labels):
            raise BayesLogitError(
                "Name a population-level term or coefficient, such as 'x' or 'A:B', or give a list "
                "of them. To compare two fits, use `bl.bayes_factor(fit1, fit0)`."
            )
        names = list(dict.fromkeys(n for label in labels for n in _coefficients(model, label)))
        what = " and ".join(labels)
        models = f"the model with {what}", f"the model without {what}"
        return cls(names, selecting(model, names), models, _what_stays(model, names))

    def require_stated(self, model: CheckedModel) -> None:
        require_stated(model.prior, self.names)
        if fixed := [name for name in self.names if model.prior.given[name].is_constant]:
            raise PriorError(
                f"The prior of {listing(fixed)} is a constant, so there is nothing to test. Give "
                "it a distribution, and fit again."
            )
        require_stated_for(model, self.rows)
        is_shared = np.count_nonzero(on_prior_rows(model, self.rows), axis=0).max() > 1
        if is_shared or not can_be_held(model, self.rows):
            raise PriorError(BOUND_UP)


def _coefficients(model: CheckedModel, label: str) -> list[str]:
    found: list[str] = []
    terms = []
    for predictor, term in model.population.items():
        # A term of the main formula is in every category.
        prefixes = {effect_name(predictor, ""), *([""] if predictor in model.main else [])}
        for text, columns in term.design.terms.items():
            terms.append(min(prefixes) + text)
            meant = (label.removeprefix(one) for one in prefixes if label.startswith(one))
            if _variables(text) in map(_variables, meant):
                found += term.b.listed[columns]
    names = [name for predictor in model.predictors for name in model.coefficient_names(predictor)]
    bare = label.strip().strip("`")
    if found := found or [name for name in (f"b_{bare}", bare) if name in names][:1]:
        return found
    known = list(dict.fromkeys([*terms, *(name.removeprefix("b_") for name in names)]))
    close = difflib.get_close_matches(label, known, n=1)
    raise BayesLogitError(
        f"There is no population-level term or coefficient {label!r}. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"The model has {listing(known, most=40) or 'none'}. For a group term, fit the model "
        "without it and use `bl.bayes_factor(fit1, fit0)`; for an equality, use `fit.hypothesis`."
    )


def _what_stays(model: CheckedModel, names: Sequence[str]) -> list[str]:
    """Say which other parts of the model still hold the tested variables."""
    within, varying = [], []
    for predictor, term in model.population.items():
        terms = {text: set(term.b.listed[at]) for text, at in term.design.terms.items()}
        tested = [_variables(text) for text, own in terms.items() if not own.isdisjoint(names)]
        for text, own in terms.items():
            if any(one < _variables(text) for one in tested) and not own <= set(names):
                within.append(text)
        for block in model.blocks:
            slopes = (t for name, design in block.parts if name == predictor for t in design.terms)
            if any(_variables(text) in tested for text in slopes):
                varying.append(block.group)
    notes = []
    if within:
        notes.append(
            f"Both models have {listing(dict.fromkeys(within))}, so the effect is tested where the "
            "other variables' columns are zero. That depends on their coding and centring."
        )
    if varying:
        groups = listing(dict.fromkeys(varying))
        notes.append(f"In both models it varies over {groups}: the test is of its mean.")
    return notes


def unit_steps(model: CheckedModel) -> np.ndarray:
    """Return the change in each coefficient and threshold that moves some row's predictor by 1."""
    steps = [1 / np.abs(X).max(axis=0).clip(min=1e-100) for X in model.encoded.X.values()]
    return np.concatenate([*steps, np.ones(len(model.threshold_names))])


def on_prior_rows(model: CheckedModel, combinations: np.ndarray) -> np.ndarray:
    """Write combinations of the coefficients and thresholds in the values that have priors."""
    matrix = model.prior.coefficients.matrix
    weights = np.linalg.solve(matrix.T, combinations.T).T
    # The mean of a centred column is zero but for rounding.
    sizes = np.abs(weights) * (np.abs(matrix) @ unit_steps(model))
    return np.where(sizes > _NEGLIGIBLE * sizes.max(axis=1, keepdims=True), weights, 0)


def touches_order(model: CheckedModel, combinations: np.ndarray) -> bool:
    """Whether their prior is cut off by an order among the intercepts."""
    in_order = model.prior.coefficients.ordered_weights.any(axis=0)
    return bool(on_prior_rows(model, combinations)[:, in_order].any())


def can_be_pinned(model: CheckedModel, combinations: np.ndarray) -> bool:
    """Whether they are sums of whole Student's t's, whose density is known."""
    used = on_prior_rows(model, combinations).any(axis=0)
    is_student = bool(model.prior.coefficients.is_student[used].all())
    return is_student and not touches_order(model, combinations)


def can_be_held(model: CheckedModel, combinations: np.ndarray) -> bool:
    """Whether a pin holds them, or else each is one value whose prior can be made a constant."""
    counts = np.count_nonzero(on_prior_rows(model, combinations), axis=1)
    return can_be_pinned(model, combinations) or bool((counts == 1).all())


def selecting(model: CheckedModel, names: Sequence[str]) -> np.ndarray:
    """Return a row for each name that picks it from the coefficients and thresholds."""
    return np.array([[name == one for one in model.prior.located] for name in names], dtype=float)


def require_stated_for(model: CheckedModel, combinations: np.ndarray) -> None:
    """Refuse combinations of coefficients that depend on a default or flat prior."""
    prior = model.prior
    if touches_order(model, combinations):
        combinations = np.vstack([combinations, prior.coefficients.ordered])
    _, rows = np.nonzero(on_prior_rows(model, combinations))
    for row in rows:
        # A row of a shared default need not stand at the place of its own coefficient.
        is_own = prior.single(prior.located[row]) is not None
        places = [row] if is_own else np.flatnonzero(prior.coefficients.matrix[row])
        require_stated(prior, (prior.located[place] for place in places))


def require_stated(prior: JointPrior, names: Iterable[str], where: str = "") -> None:
    """Refuse parameters whose priors are defaults, or flat."""
    wanted = set(names)
    faults = [
        target
        for target, stated in prior.chosen.items()
        if not wanted.isdisjoint(target.names)
        and (stated is None or stated.is_blank or prior.given[target.names[0]].is_flat)
    ]
    if faults:
        unstated = [name for target in faults for name in target.names if name in wanted]
        raise PriorError(
            f"A Bayes factor depends on the prior of what it tests, but that of "
            f"{listing(unstated)}{where} is a default, or flat. Say what sizes you expect, and fit "
            f"again: add bl.prior(distribution, {faults[0].arguments}) to `prior`."
        )
