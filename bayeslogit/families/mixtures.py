"""Finite mixtures: each response comes from one of several families, with the chances `theta`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy import special

from bayeslogit.errors import FormulaError
from bayeslogit.families.categories import draw_categories
from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import LOGIT, Link
from bayeslogit.families.record import Family, FamilyParameter, probability
from bayeslogit.families.responses import REAL, ResponseType
from bayeslogit.families.stan_rows import StanForm, StanRows
from bayeslogit.families.tails import Tails
from bayeslogit.util.messages import listing

MOST_COMPONENTS = 6
SHARES = "theta"
_NAME = re.compile(r"mixture\((.*?)(?:, *order *= *(mu|none))?\)")


def mixture_name(components: Sequence[str], order: str | None) -> str:
    return f"mixture({', '.join([*components, *([f'order={order}'] if order else [])])})"


def read_mixture(name: str) -> tuple[list[str], str | None] | None:
    """Undo `mixture_name`, or return None for any other name."""
    found = _NAME.fullmatch(name)
    return ([part.strip() for part in found[1].split(",")], found[2]) if found else None


def share_names(count: int) -> list[str]:
    return [f"{SHARES}{k}" for k in range(1, count + 1)]


def stick_names(count: int) -> list[str]:
    """Constant shares are sampled as each one's part of what the earlier ones leave."""
    return [f"stick{k}" for k in range(1, count)]


def to_sticks(shares: np.ndarray) -> dict[str, np.ndarray]:
    """The shares are on the last axis."""
    left = np.flip(np.flip(shares, -1).cumsum(axis=-1), -1)
    sticks = np.moveaxis(shares / np.maximum(left, 1e-300), -1, 0)
    return dict(zip(stick_names(shares.shape[-1]), sticks, strict=False))


def to_shares(values: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    shares, left = [], np.ones(())
    for name in stick_names(count):
        shares.append(left * values[name])
        left = left * (1 - values[name])
    return np.stack(np.broadcast_arrays(*shares, left), axis=-1)


def own_link(component: Family, link: Link) -> Link:
    """Components that have the same links share the model's. Otherwise each has its usual one."""
    return link if link in component.links else component.links[0]


def mixed(components: Sequence[Family], order: str | None, predicted: frozenset[str]) -> Family:
    """`predicted` names the shares that have formulas: none, or all but one."""
    if not 2 <= len(components) <= MOST_COMPONENTS:
        raise FormulaError(f"A mixture takes from 2 to {MOST_COMPONENTS} families.")
    names = share_names(len(components))
    if predicted and (len(predicted) != len(names) - 1 or not predicted <= set(names)):
        raise FormulaError(
            f"Give formulas to all but one of {listing(names)}, or to none. The one without is the "
            "reference."
        )
    return _Mixture(tuple(components), [name for name in names if name in predicted]).family(order)


def _common_response(components: Sequence[Family]) -> ResponseType:
    for one in components:
        if one.response.mean_by_category or one.atoms or one.asymptotes:
            raise FormulaError(
                f"The {one.name} family cannot be part of a mixture. Use families for one number, "
                "one count, or two outcomes, without zeros or asymptotes of their own."
            )
    narrow = {one.response for one in components} - {REAL} or {REAL}
    kinds = {type(one.response) for one in components}
    if len(narrow) > 1 or len(kinds) > 1:
        raise FormulaError(
            f"The families {listing(one.name for one in components)} are for different kinds of "
            "response, so they cannot be mixed. Choose families for the same kind."
        )
    return narrow.pop()


def _numbered(parameter: FamilyParameter, k: int) -> FamilyParameter:
    own = replace(
        parameter, name=f"{parameter.name}{k + 1}", component=k, is_degrees_of_freedom=False
    )
    if parameter.prior is None:
        # Each starts on a part of the responses, and must not shrink onto a few equal ones.
        return replace(own, typical=parameter.typical / 2, shuns_zero=True)
    if not parameter.is_delay:
        return own
    # Another component can account for an early response, so none bounds this one's delay.
    return replace(own, is_delay=False, prior="uniform(0, {median})")


class _Mixture:
    def __init__(self, components: tuple[Family, ...], predicted: list[str]) -> None:
        self.components, self.predicted = components, predicted
        self.names = share_names(len(components))

    def family(self, order: str | None) -> Family:
        first, count = self.components[0], len(self.components)
        response = _common_response(self.components)
        parameters = [
            _numbered(one, k)
            for k, component in enumerate(self.components)
            for one in component.without_a_scale().auxiliary
        ]
        # A formula gives the log odds against the share that has none.
        parameters += [probability(name, 0.5) for name in self.predicted] or [
            replace(
                probability(name, 1 / (count - k)),
                prior=f"beta(1, {count - k - 1})",
                brms_priors=None,
            )
            for k, name in enumerate(stick_names(count))
        ]
        alike = all(one.links == first.links for one in self.components)
        derived = {name: partial(self.share, k=k) for k, name in enumerate(self.names)}
        derived |= {f"mu{k + 1}": partial(self.location, k=k) for k in range(count)}
        derived |= {name: partial(self.averaged, name) for name in first.derived}
        has_choices = all(one.log_probabilities for one in self.components)
        return Family(
            name=mixture_name([one.name for one in self.components], order),
            response=response,
            parameters=(
                replace(first.parameters[0], links=first.links if alike else first.links[:1]),
                *(
                    replace(one, moves_mean=True) if response.is_circular else one
                    for one in parameters
                ),
            ),
            log_density=partial(self.summed, lambda one: one.log_density),
            draw=self.draw,
            mean=self.direction if response.is_circular else self.mean,
            log_probabilities=self.log_probabilities if has_choices else None,
            to_link_scale=first.to_link_scale,
            transform=first.transform,
            stan=partial(self.stan, lambda one: one.stan_density),
            tails=self.tails(),
            has_independent_trials=False,
            derived=derived,
            components=self.components,
            order=order,
        )

    def part(self, at: Conditional, k: int) -> Conditional:
        own = self.components[k]
        parameters = {one.name: at.parameters[f"{one.name}{k + 1}"] for one in own.auxiliary}
        link = own_link(own, at.link)
        return replace(at, link=link, eta=at.eta[..., k], parameters=parameters)

    def shares(self, at: Conditional) -> np.ndarray:
        if not self.predicted:
            return to_shares(at.parameters, len(self.names))
        if len(self.names) == 2:
            own = at.parameters[self.predicted[0]]
            return np.stack([own if name in self.predicted else 1 - own for name in self.names], -1)
        odds = [
            LOGIT.apply(np.minimum(at.parameters[name], 1 - 1e-16)) if name in self.predicted else 0
            for name in self.names
        ]
        return special.softmax(np.stack(np.broadcast_arrays(*odds), axis=-1), axis=-1)

    def share(self, at: Conditional, k: int) -> np.ndarray:
        return self.shares(at)[..., k]

    def location(self, at: Conditional, k: int) -> np.ndarray:
        own = self.part(at, k)
        return own.link.inverse(own.eta)

    def summed(
        self, form: Callable[[Family], Callable], y: np.ndarray, at: Conditional
    ) -> np.ndarray:
        """Return the log of the components' average of something, given their logs of it."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.shares(at))
        each = enumerate(self.components)
        return reduce(
            np.logaddexp, (logs[..., k] + form(one)(y, self.part(at, k)) for k, one in each)
        )

    def average(self, form: Callable[[Family], Callable], at: Conditional) -> np.ndarray:
        shares, each = self.shares(at), enumerate(self.components)
        return reduce(np.add, (shares[..., k] * form(one)(self.part(at, k)) for k, one in each))

    def averaged(self, name: str, at: Conditional) -> np.ndarray:
        return self.average(lambda one: one.derived[name], at)

    def mean(self, at: Conditional) -> np.ndarray:
        return self.average(lambda one: one.mean, at)

    def direction(self, at: Conditional) -> np.ndarray:
        def resultant(one: Family, own: Conditional) -> np.ndarray:
            kappa = own.parameters["kappa"]
            return special.i1e(kappa) / special.i0e(kappa) * np.exp(1j * one.mean(own))

        return np.angle(self.average(lambda one: partial(resultant, one), at))

    def log_probabilities(self, at: Conditional) -> np.ndarray:
        def of_choice(choice: int) -> np.ndarray:
            def form(one: Family) -> Callable:
                both = one.log_probabilities
                assert both is not None
                return lambda _, own: both(own)[..., choice]

            return self.summed(form, np.zeros(()), at)

        return np.stack([of_choice(0), of_choice(1)], axis=-1)

    def draw(self, rng: np.random.Generator, at: Conditional) -> np.ndarray:
        each = [one.draw(rng, self.part(at, k)) for k, one in enumerate(self.components)]
        with np.errstate(divide="ignore"):
            logs = np.broadcast_to(np.log(self.shares(at)), at.eta.shape)
        return np.choose(draw_categories(rng, logs), each)

    def stan(self, form: Callable[[Family], StanForm], rows: StanRows) -> str:
        logs, terms = self._stan_log_odds(rows), []
        for k, one in enumerate(self.components):
            names = {f"{own.name}{k + 1}": own.name for own in one.parameters}
            some = replace(
                rows,
                constants={
                    new: rows.constants[old] for old, new in names.items() if old in rows.constants
                },
                linear={new: rows.linear[old] for old, new in names.items() if old in rows.linear},
                is_mixed=True,
            )
            terms.append(rows.let(f"component{k + 1}", f"{form(one)(some)} + {logs[k]}"))
        total = reduce("log_sum_exp({}, {})".format, terms)
        if not self.predicted:
            return total
        odds = " + ".join(f"exp({rows.predictor(name)})" for name in self.predicted)
        return f"({total} - log1p({odds}))"

    def _stan_log_odds(self, rows: StanRows) -> list[str]:
        if self.predicted:
            return [rows.predictor(name) if name in self.predicted else "0" for name in self.names]
        sticks = stick_names(len(self.names))
        return [
            f"({' + '.join([*map(rows.log1m, sticks[:k]), *map(rows.log, sticks[k : k + 1])])})"
            for k in range(len(self.names))
        ]

    def tails(self) -> Tails | None:
        own = {one: one.tails for one in self.components if one.tails}
        if own.keys() != set(self.components) or len({one.least for one in own.values()}) > 1:
            return None

        def excess(y: np.ndarray, at: Conditional) -> np.ndarray:
            def part(one: Family, of: Conditional) -> np.ndarray:
                ends = y, np.array(np.inf)
                beyond = np.exp(own[one].log_between(*ends, of))
                return own[one].excess_between(*ends, of) + (one.mean(of) - mean) * beyond

            mean = self.mean(at)
            return self.average(lambda one: partial(part, one), at)

        def beyond(low: bool) -> tuple[Callable, StanForm]:
            def ends(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                return (np.array(-np.inf), y) if low else (y, np.array(np.inf))

            return (
                partial(self.summed, lambda one: lambda y, at: own[one].log_between(*ends(y), at)),
                partial(self.stan, lambda one: own[one].stan_below if low else own[one].stan_above),
            )

        (below, stan_below), (above, stan_above) = beyond(True), beyond(False)
        first = own[self.components[0]]
        return Tails(
            least=first.least,
            most=first.most,
            is_discrete=first.is_discrete,
            below=below,
            above=above,
            excess=excess,
            stan_below=stan_below,
            stan_above=stan_above,
        )
