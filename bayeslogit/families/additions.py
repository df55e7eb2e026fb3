"""`cens()`, `trunc()` and `se()`: each takes a family, and gives one that reads `at.known`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from bayeslogit.errors import FormulaError
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.record import Family
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Tails

LEFT, EXACT, RIGHT, INTERVAL = -1, 0, 1, 2  # the values of `cens`, as in brms
Ends = tuple[np.ndarray, np.ndarray]  # The low one is outside the range, and the high one inside.


def _tails_of(base: Family, addition: str) -> Tails:
    if base.tails is None:
        raise FormulaError(
            f"The {base.name} family does not take {addition}(), which needs a count or a number "
            f"along a line{', and components with one range' if base.components else ''}. Drop it, "
            "or choose another family."
        )
    return base.tails


def _composed(base: Family, **changes: object) -> Family:
    """Return a family with another density, and none of the shortcuts that suit the old one."""
    shortcuts = {"tuned": None, "information": None, "classical": None}
    facts = {"counts_independent_events": False, "has_independent_trials": False}
    return replace(base, **shortcuts, **facts, **changes)  # type: ignore[arg-type]


def censored(base: Family) -> Family:
    """Some rows say only that the response lay below their value, above it, or up to `y2`.

    Predictions are of the response itself, as if nothing were censored.
    """
    tails = _tails_of(base, "cens")

    def log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
        is_exact = at.known["cens"] == EXACT
        if is_exact.all():
            return base.log_density(y, at)
        beyond = tails.log_between(*censored_range(base, y, at.known), at)
        return np.where(is_exact, base.log_density(y, at), beyond)

    def stan(rows: StanRows) -> str:
        def beyond(some: StanRows) -> str:
            return tails.stan_between(some, *censored_range(base, some.y, some.known))

        is_exact = rows.known["cens"] == EXACT
        return rows.by_case([(is_exact, base.stan_density), (~is_exact, beyond)])

    def pooled_by(y: np.ndarray, known: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.where(known["cens"] == EXACT, base.pooled_by(y, known), y)

    return _composed(base, log_density=log_density, stan=stan, pooled_by=pooled_by)


def censored_range(family: Family, y: np.ndarray, known: Mapping[str, np.ndarray]) -> Ends:
    """Return where each censored response lay, within any truncation. Exact ones get no ends."""
    (cens, y), (least, most) = np.broadcast_arrays(known["cens"], y), kept_range(family, known)
    low = np.maximum(np.where(cens > EXACT, y, -np.inf), least)
    high = np.select([cens == LEFT, cens == INTERVAL], [y, known.get("y2", y)], np.inf)
    is_exact = cens == EXACT
    return np.where(is_exact, -np.inf, low), np.where(is_exact, np.inf, np.minimum(high, most))


def kept_range(family: Family, known: Mapping[str, np.ndarray]) -> Ends:
    """Return the range that truncation leaves. Both `lb` and `ub` lie within it."""
    low, high = np.broadcast_arrays(known.get("lb", -np.inf), known.get("ub", np.inf))
    if not family.response.is_continuous:
        return np.ceil(low) - 1, np.floor(high)
    assert family.tails is not None
    return np.where(low <= family.tails.least, -np.inf, low), high


def truncated(base: Family) -> Family:
    """Responses outside `lb` and `ub` were never recorded. Predictions lie within them too."""
    tails, ends = _tails_of(base, "trunc"), partial(kept_range, base)

    def mean(at: Conditional) -> np.ndarray:
        low, high = ends(at.known)
        shift = tails.excess_between(low, high, at) / np.exp(tails.log_between(low, high, at))
        # Where no digit is left of the mass, the responses crowd against the nearer end.
        first = low if base.response.is_continuous else low + 1
        return np.clip(base.mean(at) + np.nan_to_num(shift, posinf=0, neginf=0), first, high)

    def stan(rows: StanRows) -> str:
        return f"{base.stan_density(rows)} - {tails.stan_between(rows, *ends(rows.known))}"

    return _composed(
        base,
        parameters=tuple(replace(one, moves_mean=True) for one in base.parameters),
        log_density=lambda y, at: base.log_density(y, at) - tails.log_between(*ends(at.known), at),
        draw=lambda rng, at: base.draw_between(rng, at, *ends(at.known)),
        mean=mean,
        stan=stan,
        log_probabilities=None,
        is_truncated=True,
    )


def with_known_errors(base: Family, *, adds_sigma: bool) -> Family:
    """Each row's `se` takes the place of `sigma`, or adds its square to that of `sigma`."""
    if not base.takes_se:
        raise FormulaError(
            f"The {base.name} family does not take se(). Choose gaussian, student or skew_normal."
        )
    tails = _tails_of(base, "se")

    def noise(at: Conditional) -> np.ndarray:
        return np.hypot(at.parameters.get("sigma", 0), at.known.get("se", 0))

    def whole(function: Callable) -> Callable:
        return lambda first, at: function(
            first, replace(at, parameters={**at.parameters, "sigma": noise(at)})
        )

    def in_stan(form: Callable[[StanRows], str]) -> Callable[[StanRows], str]:
        def written(rows: StanRows) -> str:
            sigma = rows.data("se", rows.known["se"])
            if adds_sigma:
                sigma = rows.let("noise", f"sqrt(square({rows['sigma']}) + square({sigma}))")
            return form(rows.with_value("sigma", sigma))

        return written

    return _composed(
        base,
        parameters=tuple(one for one in base.parameters if adds_sigma or one.name != "sigma"),
        log_density=whole(base.log_density),
        draw=whole(base.draw),
        stan=in_stan(base.stan_density),
        noise=noise,
        tails=replace(
            tails,
            below=whole(tails.below),
            above=whole(tails.above),
            excess=whole(tails.excess),
            stan_below=in_stan(tails.stan_below),
            stan_above=in_stan(tails.stan_above),
        ),
    ).without_a_scale()
