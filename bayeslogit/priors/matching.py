"""Which of the user's priors each parameter takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayeslogit.errors import PriorError
from bayeslogit.priors.laws import LAWS
from bayeslogit.priors.text import Prior

_MOST_LISTED = 30


@dataclass(frozen=True)
class Target:
    """A parameter, or a correlation matrix, that takes one prior."""

    names: tuple[str, ...]
    class_: str
    coef: str | None = None
    group: str | None = None
    dpar: str | None = None
    main: bool = True  # A prior without `dpar` reaches it.
    bounds: tuple[float, float] = (-math.inf, math.inf)
    is_simplex: bool = False  # It is shares that add up to one.

    def takes(self, prior: Prior) -> bool:
        return (
            prior.class_ == self.class_
            and prior.coef in (None, self.coef)
            and prior.group in (None, self.group)
            and (self.main if prior.dpar is None else prior.dpar == (self.dpar or "mu"))
        )

    @property
    def arguments(self) -> str:
        """What follows the distribution in a call of `prior` that selects it."""
        given = {"coef": self.coef, "group": self.group, "dpar": self.dpar}
        filters = (f"{key}={value!r}" for key, value in given.items() if value is not None)
        return ", ".join([repr(self.class_), *filters])

    @property
    def allowed(self) -> tuple[str, ...]:
        """The distributions of its kind of value."""
        if self.class_ == "cor" or self.is_simplex:
            return "dirichlet" if self.is_simplex else "lkj", "flat"
        return tuple(law.name for law in LAWS.values() if law.support)

    @property
    def is_threshold(self) -> bool:
        return self.class_ == "Intercept" and self.coef is not None


def as_priors(given: object) -> tuple[Prior, ...]:
    """Accept one prior, several, or None."""
    if given is None:
        return ()
    items = tuple(given) if isinstance(given, list | tuple) else (given,)
    priors = tuple(item for item in items if isinstance(item, Prior))
    if len(priors) < len(items):
        raise PriorError(
            f"`prior` must be a list of bl.prior(...), but got {given!r:.200}. "
            "Write, for example, prior=[bl.prior('normal(0, 1)', 'b')]."
        )
    return priors


def match_priors(priors: Sequence[Prior], targets: Sequence[Target]) -> list[Prior | None]:
    """Return the closest prior for each target, or None where its default holds.

    One that leaves out its distribution, or both bounds, is completed from the next closest.
    """
    chosen: list[Prior | None] = [None] * len(targets)
    stated: dict[object, Prior] = {}
    for prior in sorted(priors, key=_closeness):
        earlier = stated.setdefault((prior.class_, prior.coef, prior.group, prior.dpar), prior)
        if (earlier.distribution, earlier.is_blank) != (prior.distribution, prior.is_blank):
            raise PriorError(f"{earlier} and {prior} are for the same parameters. Keep one.")
        matches = [index for index, target in enumerate(targets) if target.takes(prior)]
        if not matches:
            raise PriorError(f"{prior} matches no parameter. {_alternatives(prior, targets)}")
        for index in matches:
            _check_kind(prior, targets[index])
            chosen[index] = _completed(prior, chosen[index])
    for found, target in zip(chosen, targets, strict=True):
        if found and target.class_ != "cor" and not target.is_simplex:
            _check_range(found, target)
    return chosen


def _completed(prior: Prior, general: Prior | None) -> Prior | None:
    """Blank text is left only where it stands for the default, which then has bounds."""
    if general and not (prior.has_bounds or prior.distribution.is_constant):
        prior = replace(prior, lb=general.lb, ub=general.ub)
    if not prior.is_blank:
        return prior
    if general:
        return replace(prior, text=general.text)
    # brms keeps its default in the row of the whole class, which a blank prior there replaces.
    if prior.class_ == "b" or (prior.coef, prior.group) == (None, None):
        return replace(prior, text="flat")
    return prior if prior.has_bounds else None


def _closeness(prior: Prior) -> tuple[bool, ...]:
    return prior.coef is not None, prior.group is not None, prior.dpar is not None


def _check_kind(prior: Prior, target: Target) -> None:
    law, name = prior.distribution, target.names[0]
    if law.name not in target.allowed:
        raise PriorError(
            f"{prior} does not suit {name}. Choose one of: {', '.join(target.allowed)}."
        )
    if prior.has_bounds and (target.class_ == "cor" or target.is_simplex):
        raise PriorError(f"{prior} has bounds, which {name} cannot take. Drop lb and ub.")
    if target.is_threshold and law.is_bounded:
        raise PriorError(
            f"{prior} would bound or fix {name}, which cannot be done to an ordinal model's "
            "thresholds. Choose normal, student_t, cauchy or logistic, without lb or ub."
        )


def _check_range(prior: Prior, target: Target) -> None:
    law, (low, high) = prior.distribution, prior.distribution.range(*target.bounds)
    if not (low <= high if law.is_constant else low < high):
        raise PriorError(
            f"{prior} leaves no value for {target.names[0]}, which ranges from "
            f"{target.bounds[0]:g} to {target.bounds[1]:g}. Change its numbers or its bounds."
        )
    if (low, high) != target.bounds:
        law.log_mass(low, high)  # refuses a range without any


def _alternatives(prior: Prior, targets: Sequence[Target]) -> str:
    of_class = [target for target in targets if target.class_ == prior.class_]
    classes = ", ".join(dict.fromkeys(target.class_ for target in targets))
    calls = dict.fromkeys(target.arguments for target in of_class or targets)
    listed = "; ".join(list(calls)[:_MOST_LISTED])
    if len(calls) > _MOST_LISTED:
        listed += "; ..."
    return f"The model's classes are: {classes}. Valid targets: {listed}. See model.priors."
