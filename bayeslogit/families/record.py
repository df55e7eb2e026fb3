"""What a family is: one frozen record of facts that shared code asks."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from bayeslogit.families.links import IDENTITY, Link
from bayeslogit.families.responses import ResponseType
from bayeslogit.families.tuned import Tuned

ABOVE_ZERO = (0.0, np.inf)
PROBABILITY = (0.0, 1.0)


@dataclass(frozen=True)
class FamilyParameter:
    """A parameter of a response's distribution, such as `mu` or `sigma`."""

    name: str
    links: tuple[Link, ...]  # For when it has a formula. The first is the default.
    bounds: tuple[float, float] = (-np.inf, np.inf)
    _: KW_ONLY
    includes_lower_bound: bool = False  # Whether it may be fixed there.
    typical: float = 1.0  # Where a search for a constant one starts.
    prior: str | None = None  # The default when constant. None: scaled by the response's spread.
    intercept_prior: str | None = None  # The default with a formula. None: as for `prior`.
    fixed: float | None = None  # Its value unless the user gives it a formula.
    moves_mean: bool = True  # Whether the expected response depends on it.
    is_scale: bool = False  # It is the residuals' scale, in the main linear predictor's units.
    is_precision: bool = False  # It is one over the scale of a latent variable.
    is_degrees_of_freedom: bool = False  # Of residuals that follow Student's t.
    is_asymptote: bool = False  # It is how far a probability stops short of 0, or of 1.
    is_delay: bool = False  # It is a part of every response, and so less than the least.
    skew: int = 0  # 1 if data often bound it only from above, -1 only from below.

    @property
    def link(self) -> Link:
        return self.links[0]

    def admits(self, value: float) -> bool:
        """Whether it can be fixed at this value."""
        low, high = self.bounds
        return low < value < high or (value == low and self.includes_lower_bound)


@dataclass(frozen=True)
class Conditional:
    """The distribution of each row's response, for any leading shape of draws."""

    link: Link
    eta: np.ndarray  # (..., rows); or (..., rows, categories - 1) if `eta_by_category`
    parameters: Mapping[str, np.ndarray] = field(default_factory=dict)  # broadcast to (..., rows)
    thresholds: np.ndarray | None = None  # (..., categories - 1)
    trials: np.ndarray | None = None  # (rows,); None is one trial a row

    @property
    def trial_counts(self) -> np.ndarray:
        return np.ones(1, dtype=int) if self.trials is None else self.trials.astype(int)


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


@dataclass(frozen=True, kw_only=True)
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
    stan: str
    tuned: Tuned | None = None  # A quicker form, for all rows at once.
    # With categories: one trial's log probabilities, (..., rows, categories).
    log_probabilities: Callable[[Conditional], np.ndarray] | None = None
    # Where they are the intervals of one latent variable: the probability of passing each
    # category but the last, on the link scale, (..., rows, categories - 1).
    exceedance: Callable[[Conditional], np.ndarray] | None = None
    # Without categories: the response on the linear predictor's scale, to size priors by.
    to_link_scale: Callable[[np.ndarray], np.ndarray] | None = None
    transform: Link = IDENTITY  # `mu` is the location of the response after this.
    counts_independent_events: bool = False  # So that the mean settles the variance.
    # Each row's Fisher information about each parameter on its link scale. It only saves time.
    information: Callable[[Conditional], tuple[np.ndarray | float, ...]] | None = None
    classical: Likelihood | None = None  # With one, `glm` takes the family too.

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
        return self.linear_scale(link) is IDENTITY
