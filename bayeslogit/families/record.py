"""What a family is: one frozen record of facts that shared code asks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import IDENTITY, LOGIT, Link
from bayeslogit.families.responses import ResponseType
from bayeslogit.families.stan_rows import StanForm, StanRows
from bayeslogit.families.tails import Tails
from bayeslogit.families.tuned import Tuned

ABOVE_ZERO = (0.0, np.inf)
PROBABILITY = (0.0, 1.0)
_REJECTIONS = 30  # Then a draw within a range is found by inversion, which costs about as much.


@dataclass(frozen=True)
class FamilyParameter:
    """A parameter of a response's distribution, such as `mu` or `sigma`."""

    name: str
    links: tuple[Link, ...]  # For when it has a formula. The first is the default.
    bounds: tuple[float, float] = (-np.inf, np.inf)
    _: KW_ONLY
    includes_lower_bound: bool = False  # Whether it may be fixed there.
    typical: float = 1.0  # Where a search for a constant one starts.
    other_starts: tuple[float, ...] = ()  # where it may have other modes
    prior: str | None = None  # The default when constant. None: scaled by the response's spread.
    intercept_prior: str | None = None  # The default with a formula. None: as for `prior`.
    sd_prior: str | None = None  # The scaled default of its group SDs, if not an effect's.
    shuns_zero: bool = False  # Without a `prior`, its scaled default has no mass near zero.
    # brms's two defaults, if they are others. A text may use the response's {least} value, its
    # {median} and its {spread}.
    brms_priors: tuple[str, str] | None = None
    size: Callable[[np.ndarray], float] | None = None  # If it has units: what `typical` counts in.
    fixed: float | None = None  # Its value unless the user gives it a formula.
    moves_mean: bool = True  # Whether the expected response depends on it.
    is_scale: bool = False  # It is the residuals' scale, in the main linear predictor's units.
    is_precision: bool = False  # It is one over the scale of a latent variable.
    is_degrees_of_freedom: bool = False  # Of residuals that follow Student's t.
    is_asymptote: bool = False  # It is how far a probability stops short of 0, or of 1.
    is_delay: bool = False  # It is a part of every response, and so less than the least.
    component: int | None = None  # the part of a mixture that it belongs to
    skew: int = 0  # 1 if data often bound it only from above, -1 only from below.

    @property
    def link(self) -> Link:
        return self.links[0]

    def admits(self, value: float) -> bool:
        """Whether it can be fixed at this value."""
        low, high = self.bounds
        return low < value < high or (value == low and self.includes_lower_bound)


def probability(name: str, typical: float) -> FamilyParameter:
    """Return a parameter that is the chance of something."""
    return FamilyParameter(
        name,
        (LOGIT,),
        PROBABILITY,
        includes_lower_bound=True,
        typical=typical,
        prior="beta(1, 1)",
        intercept_prior="student_t(3, 0, 2)",
        # Levels that never or always do it leave an SD with no bound but its prior.
        sd_prior="normal(0, 1.5)",
        brms_priors=("beta(1, 1)", "logistic(0, 1)"),
    )


def least_time(y: np.ndarray) -> float:
    """Return the least response above zero."""
    return float(y[y > 0].min()) if (y > 0).any() else 1.0


def pool_all(y: np.ndarray, known: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.zeros(len(y))


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """What maximum likelihood needs. The arguments are `y`, its distribution and any weights."""

    # By row, in eta: the log density's slope, its observed information and its expected one.
    derivatives: Callable[[np.ndarray, Conditional], tuple[np.ndarray, ...]]
    # The eta that fits each row perfectly; infinite at the end of a bounded response's range.
    saturated: Callable[[np.ndarray, Conditional], np.ndarray]
    # The best values of the auxiliary parameters, given eta.
    parameters: Callable[[np.ndarray, Conditional, np.ndarray], dict] = lambda y, at, weights: {}
    # If one of those has run off to infinity: what that says of the response, and what to use.
    unbounded: Callable[[np.ndarray, Conditional], str | None] = lambda y, at: None
    # Least squares: the scale multiplies the standard errors, and tests follow Student's t.
    least_squares: bool = False


@dataclass(frozen=True)
class Form:
    """What a model's formulas ask of its family, beside the name."""

    has_trials: bool = False
    has_ends: bool = False
    additions: frozenset[str] = frozenset()  # among "se", "se and sigma", "cens" and "trunc"
    predicted_shares: frozenset[str] = frozenset()  # the thetas of a mixture that have formulas


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    """A response distribution."""

    name: str
    response: ResponseType
    parameters: tuple[
        FamilyParameter, ...
    ]  # `mu` is first. Of two asymptotes, the lower comes first.
    log_density: Callable[[np.ndarray, Conditional], np.ndarray]
    draw: Callable[[np.random.Generator, Conditional], np.ndarray]  # Coded as `y` is.
    mean: Callable[[Conditional], np.ndarray]  # The expected response, times any trials.
    # One row's log density in Stan, with {y}, {eta}, the {link}'s name and each parameter by name.
    # Or a function that writes all the rows' as a vector. None if the tuned form always serves.
    stan: str | StanForm | None
    tuned: Tuned | None = None  # A quicker form, for all rows at once.
    # Labels for the observations. Those with one design and label may share a row of `stan`.
    pooled_by: Callable[[np.ndarray, Mapping[str, np.ndarray]], np.ndarray] = lambda y, known: y
    tails: Tails | None = None  # With them it can be censored and truncated.
    # With categories: one trial's log probabilities, (..., rows, categories). A diffusion model
    # has them for its two choices, and a slider for its two ends.
    log_probabilities: Callable[[Conditional], np.ndarray] | None = None
    # Where they are the intervals of one latent variable: the probability of passing each
    # category but the last, on the link scale, (..., rows, categories - 1).
    exceedance: Callable[[Conditional], np.ndarray] | None = None
    # Without categories: the response on the linear predictor's scale, to size priors by.
    to_link_scale: Callable[[np.ndarray], np.ndarray] | None = None
    brms_scale: Callable[[np.ndarray], np.ndarray] | None = None  # if brms sizes them otherwise
    brms_intercept: str | None = None  # brms's default, if it has one of its own
    # From the responses, their weights and the link, if not the median and SD on the link scale.
    location_and_spread: Callable[[np.ndarray, np.ndarray, Link], tuple[float, float]] | None = None
    transform: Link = IDENTITY  # `mu` is the location of the response after this.
    linear_name: str = ""  # for the main linear predictor, if it is not about the response itself
    counts_independent_events: bool = False  # So that the mean settles the variance.
    # Each row's Fisher information about each parameter on its link scale. It only saves time.
    information: Callable[[Conditional], tuple[np.ndarray | float, ...]] | None = None
    classical: Likelihood | None = None  # With one, `glm` takes the family too.
    has_independent_trials: bool = True  # So that a row's counts can be split into single trials.
    atoms: tuple[float, ...] = ()  # The values of a continuous response that have a probability.
    takes_se: bool = False
    noise: Callable[[Conditional], np.ndarray] | None = None  # With se(): each row's whole scale.
    is_truncated: bool = False
    # What `dpar` can ask for, beside the parameters or in place of them.
    derived: Mapping[str, Callable[[Conditional], np.ndarray]] = field(default_factory=dict)
    components: tuple[Family, ...] = ()  # of a mixture. Its eta has a last axis of them.
    order: str | None = None  # Of a mixture, if stated: "mu" or "none".
    form: Form = field(default_factory=Form)

    @property
    def links(self) -> tuple[Link, ...]:
        return self.parameters[0].links

    @property
    def auxiliary(self) -> tuple[FamilyParameter, ...]:
        """The parameters beside `mu`."""
        return self.parameters[1:]

    @property
    def has_trials(self) -> bool:
        return self.response.has_trials

    @property
    def has_whole_rows(self) -> bool:
        """Whether a row's trials share something, so that they cannot be taken one by one."""
        return self.has_trials and not self.has_independent_trials

    @property
    def scale(self) -> FamilyParameter | None:
        return next((one for one in self.parameters if one.is_scale), None)

    @property
    def degrees_of_freedom(self) -> FamilyParameter | None:
        return next((one for one in self.parameters if one.is_degrees_of_freedom), None)

    @property
    def asymptotes(self) -> tuple[FamilyParameter, ...]:
        """The lower one and the upper, or none."""
        return tuple(one for one in self.parameters if one.is_asymptote)

    @property
    def is_cumulative(self) -> bool:
        """Whether thresholds cut one latent variable, so that two of them bound each response."""
        return self.response.has_thresholds and self.exceedance is not None

    def linear_scale(self, link: Link) -> Link:
        """Return the scale of the main linear predictor. A lognormal model's is the log."""
        return link if self.transform is IDENTITY else self.transform

    def has_linear_mean(self, link: Link) -> bool:
        """Whether the expected response is the main linear predictor itself."""
        is_plain = not (self.is_truncated or self.components or self.response.is_circular)
        return self.linear_scale(link) is IDENTITY and is_plain and not self.log_probabilities

    def join(self, etas: Sequence[np.ndarray]) -> np.ndarray:
        """Return `Conditional.eta`, given each main linear predictor as (..., rows)."""
        if not (self.response.eta_by_category or self.components):
            return etas[0]
        # In memory, each predictor keeps its own order.
        return np.stack([eta.T for eta in np.broadcast_arrays(*etas)]).T

    def without_a_scale(self) -> Family:
        """Return it with no parameter that is the SD of all its residuals."""
        parameters = tuple(
            replace(one, is_scale=False, size=lambda y: np.std(self.to_link_scale(y)) or 1)  # type: ignore[misc]
            if one.is_scale
            else one
            for one in self.parameters
        )
        return replace(self, parameters=parameters)

    def stan_density(self, rows: StanRows) -> str:
        """Return Stan for a vector of the rows' log densities."""
        assert self.stan is not None
        if callable(self.stan):
            return f"({self.stan(rows)})"
        one_trial = partial(StanRows.each, template=self.stan, whole="_lpmf(" in self.stan)
        if "trials" not in rows.known:
            return one_trial(rows)
        hits, misses = rows.y, rows.known["trials"] - rows.y
        yes, no = one_trial(rows.at(np.ones(()))), one_trial(rows.at(np.zeros(())))
        ways = rows.data("log_ways", log_ways(hits, misses))
        return (
            f"({rows.data('hits', hits)} .* {yes} + {rows.data('misses', misses)} .* {no} + {ways})"
        )

    def draw_between(
        self, rng: np.random.Generator, at: Conditional, low: np.ndarray, high: np.ndarray
    ) -> np.ndarray:
        """Return responses that lie above `low`, and not above `high`."""
        assert self.tails is not None
        y = self.draw(rng, at).astype(float)
        low, high = np.broadcast_to(low, y.shape), np.broadcast_to(high, y.shape)
        for _ in range(_REJECTIONS):
            if not (outside := (y <= low) | (y > high)).any():
                break
            y[outside] = self.draw(rng, at.flattened(y.shape, outside))
        if (outside := (y <= low) | (y > high)).any():
            ends, rest = (low[outside], high[outside]), at.flattened(y.shape, outside)
            found = self.tails.quantile(rng.random(outside.sum()), *ends, rest, y[outside])
            y[outside] = found if self.response.is_continuous else np.round(found)
        return y if self.response.is_continuous else y.astype(np.int64)


def log_ways(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Return the log of the binomial coefficient."""
    return -special.betaln(hits + 1, misses + 1) - np.log1p(hits + misses)
