"""Which of the user's priors each parameter takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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
        """The distributions whose support covers its range."""
        if self.class_ == "cor" or self.is_simplex:
            return "dirichlet" if self.is_simplex else "lkj", "flat"
        low, high = self.bounds
        return tuple(
            law.name
            for law in LAWS.values()
            if law.support and law.support[0] <= low and high <= law.support[1]
            if not law.ends or (law.name == "uniform" and self.names == (self.class_,))
        )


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
    """Return the closest prior for each target, or None where its default holds."""
    chosen: list[Prior | None] = [None] * len(targets)
    stated: dict[object, Prior] = {}
    for prior in sorted(priors, key=_closeness):
        earlier = stated.setdefault((prior.class_, prior.coef, prior.group, prior.dpar), prior)
        if earlier.distribution != prior.distribution:
            raise PriorError(f"{earlier} and {prior} are for the same parameters. Keep one.")
        matches = [index for index, target in enumerate(targets) if target.takes(prior)]
        if not matches:
            raise PriorError(f"{prior} matches no parameter. {_alternatives(prior, targets)}")
        for index in matches:
            _check_support(prior, targets[index])
            chosen[index] = prior
    return chosen


def _closeness(prior: Prior) -> tuple[bool, ...]:
    return prior.coef is not None, prior.group is not None, prior.dpar is not None


def _check_support(prior: Prior, target: Target) -> None:
    if prior.distribution.name not in target.allowed:
        low, high = (-1, 1) if target.class_ == "cor" else target.bounds
        low, high = (0, 1) if target.is_simplex else (low, high)
        raise PriorError(
            f"{prior} does not suit {target.names[0]}, which ranges from {low:g} to {high:g}. "
            f"Choose one of: {', '.join(target.allowed)}."
        )


def _alternatives(prior: Prior, targets: Sequence[Target]) -> str:
    of_class = [target for target in targets if target.class_ == prior.class_]
    classes = ", ".join(dict.fromkeys(target.class_ for target in targets))
    calls = dict.fromkeys(target.arguments for target in of_class or targets)
    listed = "; ".join(list(calls)[:_MOST_LISTED])
    if len(calls) > _MOST_LISTED:
        listed += "; ..."
    return f"The model's classes are: {classes}. Valid targets: {listed}. See model.priors."
