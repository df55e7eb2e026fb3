"""A model as numbers: all that the sampler needs, and nothing about how to sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayeslogit.families import Family, FamilyParameter, Link
from bayeslogit.families.additions import EXACT, INTERVAL, RIGHT
from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.priors.distribution import Distribution
from bayeslogit.terms import Encoded, GroupEffects


@dataclass(frozen=True, eq=False)
class Response:
    """The response, coded as its family's `response` describes."""

    y: np.ndarray
    categories: tuple[object, ...] = ()  # Labels by position; (failure, success) if binary.
    trials: np.ndarray | None = None
    weights: np.ndarray | None = None
    known: Mapping[str, np.ndarray] = field(default_factory=dict)  # as in `Conditional`

    @property
    def frequencies(self) -> np.ndarray:
        """How many single trials each row stands for: its weight times its trials."""
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights if self.trials is None else weights * self.trials

    @property
    def is_censored(self) -> np.ndarray:
        """A mask of the rows whose `y` is only a limit."""
        return np.broadcast_to(self.known.get("cens", EXACT) != EXACT, len(self.y))

    @property
    def earliest(self) -> float:
        """The least time above zero by which a response had surely come."""
        cens = self.known.get("cens", EXACT)
        times = np.where(cens == INTERVAL, self.known.get("y2", 0), np.abs(self.y))
        times = times[(self.frequencies > 0) & (cens != RIGHT)]
        return float(times[times > 0].min(initial=np.inf))


@dataclass(frozen=True, eq=False)
class Predictor:
    """The population-level part of one linear predictor."""

    name: str  # "mu", "mu" + a category, or a family parameter's name
    columns: tuple[str, ...]  # brms's names. An ordinal "mu" has thresholds and no intercept.
    X: np.ndarray  # rows x columns, uncentred
    offset: np.ndarray  # rows; zeros if there is none
    centred: bool  # Column 0 is an intercept whose prior holds with the other columns centred.
    means: np.ndarray  # of the columns


@dataclass(frozen=True, eq=False)
class Covariance:
    """Normal effects, for each level, that have their own SDs and correlations."""

    loadings: np.ndarray  # what they add to a block's effects: (its coefficient, own coefficient)
    sd_priors: tuple[Distribution, ...]
    cor_prior: Distribution | None  # None if there are no correlations to estimate


@dataclass(frozen=True, eq=False)
class Spec:
    """Linear predictors that may share covariance blocks, and the family that joins them.

    Each of the family's parameters is in one of `predictors`, `scalars`, `fixed` and `tied`.
    """

    family: Family
    link: Link
    response: Response
    predictors: tuple[Predictor, ...]  # "mu", or one for each category but the first; then others
    encoded: Encoded  # every term, with the rows as it sees them
    covariances: Mapping[GroupEffects, tuple[Covariance, ...]]  # Effects are the sum of theirs.
    scalars: Mapping[str, Distribution]  # estimated, one value for all rows
    fixed: Mapping[str, float]
    coefficient_prior: CoefficientPrior
    threshold_priors: tuple[Distribution, ...]  # as in `coefficient_prior`
    catch_trials: np.ndarray  # a mask of the rows that lie far beyond the end of a log axis
    tied: Mapping[str, str] = field(default_factory=dict)

    @property
    def blocks(self) -> tuple[GroupEffects, ...]:
        return tuple(self.covariances)

    def possible_range(self, parameter: FamilyParameter) -> tuple[float, float]:
        """Return the range outside which the likelihood is zero."""
        low, high = parameter.bounds
        return low, self.response.earliest if parameter.is_delay else high
