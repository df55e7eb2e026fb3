"""Zero inflation and hurdles: each takes a family, and gives one with zeros of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.design.standard import median_and_sd
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import Link
from bayeslogit.families.record import Family, probability
from bayeslogit.families.sliders import as_two_shares
from bayeslogit.families.stan_rows import StanRows
from bayeslogit.families.tails import Tails, log_difference


def zero_inflated(base: Family) -> Family:
    """With the chance `zi` a response is zero, and otherwise from `base`, which may give a zero."""
    return _Zeros(base, "zi", is_hurdle=False).family(f"zero_inflated_{base.name}")


def hurdle(base: Family) -> Family:
    """With the chance `hu` a response is zero, and otherwise from `base` without its zeros."""
    return _Zeros(base, "hu", is_hurdle=True).family(f"hurdle_{base.name}")


class _Zeros:
    """Above zero, the density is the base's times one number, `log_weight`."""

    def __init__(self, base: Family, parameter: str, *, is_hurdle: bool) -> None:
        self.base, self.parameter = base, parameter
        self.has_zeros = not base.response.is_continuous
        self.drops_zeros = is_hurdle and self.has_zeros
        self.keeps_zeros = self.has_zeros and not is_hurdle

    def family(self, name: str) -> Family:
        base, response = self.base, self.base.response
        if not self.has_zeros:
            inside = response.in_support
            support = f"zero or {response.support.removesuffix(', and at neither')}"
            response = replace(response, support=support, in_support=lambda y: (y == 0) | inside(y))
        linked = base.to_link_scale
        return Family(
            name=name,
            response=response,
            parameters=(
                *(
                    replace(one, moves_mean=True) if self.drops_zeros else one
                    for one in base.parameters
                ),
                probability(self.parameter, 0.2),
            ),
            log_density=self.log_density,
            draw=self.draw,
            mean=self.mean,
            log_probabilities=base.log_probabilities
            and as_two_shares(lambda at: self.mean(replace(at, trials=None))),
            to_link_scale=linked and (lambda y: linked(np.where(y > 0, y, _usual(y)))),
            brms_scale=linked and (lambda y: linked(np.where(y > 0, y, 0.1))),
            location_and_spread=linked and self.location_and_spread,
            transform=base.transform,
            stan=self.stan,
            pooled_by=self.pooled_by,
            tails=base.tails and self.tails(base.tails),
            atoms=() if self.has_zeros else (0.0,),
            has_independent_trials=False,
        ).without_a_scale()

    def _base_at_zero(self, at: Conditional) -> np.ndarray:
        return self.base.log_density(np.zeros(()), at)

    def log_weight(self, at: Conditional) -> np.ndarray:
        with np.errstate(divide="ignore"):
            weight = np.log1p(-at.parameters[self.parameter])
        if self.drops_zeros:
            return weight - log_difference(np.zeros(()), self._base_at_zero(at))
        return weight

    def _log_zero(self, at: Conditional) -> np.ndarray:
        with np.errstate(divide="ignore"):
            extra = np.log(at.parameters[self.parameter])
        if self.keeps_zeros:
            return np.logaddexp(extra, self.log_weight(at) + self._base_at_zero(at))
        return extra

    def log_density(self, y: np.ndarray, at: Conditional) -> np.ndarray:
        others = self.base.log_density(y if self.has_zeros else np.where(y > 0, y, 0.5), at)
        return np.where(y == 0, self._log_zero(at), self.log_weight(at) + others)

    def draw(self, rng: np.random.Generator, at: Conditional) -> np.ndarray:
        if self.drops_zeros:
            y = self.base.draw_between(rng, at, np.zeros(()), np.array(np.inf))
        else:
            y = self.base.draw(rng, at)
        return np.where(rng.random(y.shape) < at.parameters[self.parameter], 0, y)

    def mean(self, at: Conditional) -> np.ndarray:
        return np.exp(self.log_weight(at)) * self.base.mean(at)

    def location_and_spread(
        self, y: np.ndarray, weights: np.ndarray, link: Link
    ) -> tuple[float, float]:
        base, kept = self.base, (y > 0) & (weights > 0)
        assert base.to_link_scale is not None
        if not kept.any():
            return 0.0, 1.0
        if base.location_and_spread:
            return base.location_and_spread(y[kept], weights[kept], link)
        return median_and_sd(base.to_link_scale(y[kept]), weights[kept])

    def pooled_by(self, y: np.ndarray, known: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.where(y == 0, -1, self.base.pooled_by(y, known))

    def stan_weight(self, rows: StanRows) -> str:
        weight = rows.log1m(self.parameter)
        if self.drops_zeros:
            return f"{weight} - log1m_exp({self.base.stan_density(rows.at(np.zeros(())))})"
        return weight

    def _stan_zero(self, rows: StanRows) -> str:
        extra = rows.log(self.parameter)
        if self.keeps_zeros:
            from_base = f"{self.stan_weight(rows)} + {self.base.stan_density(rows)}"
            return f"log({rows[self.parameter]} + exp({from_base}))"
        return extra

    def stan(self, rows: StanRows) -> str:
        def above(some: StanRows) -> str:
            return f"{self.stan_weight(some)} + {self.base.stan_density(some)}"

        return rows.by_case([(rows.y == 0, self._stan_zero), (rows.y > 0, above)])

    def tails(self, base: Tails) -> Tails:
        def above(y: np.ndarray, at: Conditional) -> np.ndarray:
            return self.log_weight(at) + base.above(y, at)

        def excess(y: np.ndarray, at: Conditional) -> np.ndarray:
            weight, mean = np.exp(self.log_weight(at)), self.base.mean(at)
            return weight * (base.excess(y, at) + (1 - weight) * mean * np.exp(base.above(y, at)))

        def stan_above(rows: StanRows) -> str:
            inside = (rows.y > 0) | self.has_zeros
            beyond = rows.by_case([(inside, base.stan_above), (~inside, lambda some: "0")])
            return f"({self.stan_weight(rows)} + {beyond})"

        return _ZeroTails(
            zeros=self,
            base=base,
            least=base.least,
            most=base.most,
            is_discrete=base.is_discrete,
            below=lambda y, at: log_difference(np.zeros(()), above(y, at)),
            above=above,
            excess=excess,
            stan_below=lambda rows: f"log1m_exp({stan_above(rows)})",
            stan_above=stan_above,
        )


@dataclass(frozen=True, kw_only=True)
class _ZeroTails(Tails):
    """A range above zero is read from the base, since the zeros would swamp a small mass there."""

    zeros: _Zeros
    base: Tails

    def log_between(self, low: np.ndarray, high: np.ndarray, at: Conditional) -> np.ndarray:
        beyond = self.zeros.log_weight(at) + self.base.log_between(low, high, at)
        return np.where(low >= 0, beyond, super().log_between(np.array(-np.inf), high, at))

    def stan_between(self, rows: StanRows, low: np.ndarray, high: np.ndarray) -> str:
        low, high = np.broadcast_to(low, rows.y.shape), np.broadcast_to(high, rows.y.shape)
        start = np.where((low > 0) | (self.is_discrete & (low == 0)), low, -np.inf)

        def of(tails: Tails, some: StanRows) -> str:
            return Tails.stan_between(tails, some, some.known["start"], some.known["end"])

        return replace(rows, known={**rows.known, "start": start, "end": high}).by_case(
            [
                (low >= 0, lambda some: f"{self.zeros.stan_weight(some)} + {of(self.base, some)}"),
                (low < 0, lambda some: of(self, some)),
            ]
        )


def _usual(y: np.ndarray) -> float:
    return float(np.median(y[y > 0])) if (y > 0).any() else 1.0
