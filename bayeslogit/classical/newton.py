"""Maximum likelihood for one linear predictor, by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslogit.design.bases import orthonormal
from bayeslogit.errors import DataError
from bayeslogit.families import Conditional, Family, Link
from bayeslogit.families.record import Likelihood

# Past this ratio of curvatures, the likelihood has gone flat or the basis no longer suits it.
_WORST_CONDITION = 1e8
_FAR = 100  # Beyond it a linear predictor's change is judged in proportion to its size.


@dataclass(frozen=True, eq=False)
class Problem:
    """A generalised linear model as numbers. A row of weight 2 counts as two rows."""

    family: Family
    link: Link
    X: np.ndarray
    y: np.ndarray
    offset: np.ndarray
    weights: np.ndarray
    trials: np.ndarray | None
    held: dict | None = None  # The family's other parameters, if they are not to be estimated.

    @property
    def likelihood(self) -> Likelihood:
        assert self.family.classical is not None
        return self.family.classical

    @cached_property
    def observations(self) -> np.ndarray:
        """How many observations each row stands for."""
        return self.weights if self.trials is None else self.weights * self.trials

    @cached_property
    def saturated(self) -> np.ndarray:
        """The linear predictor that fits each row perfectly, which may be infinite."""
        with np.errstate(divide="ignore"):
            return self.likelihood.saturated(self.y, self.at(self.offset, {}))

    def at(self, eta: np.ndarray, parameters: dict) -> Conditional:
        return Conditional(self.link, eta, parameters, trials=self.trials)

    def scale(self, at: Conditional) -> float:
        """Return the residuals' scale, which is 1 in a family without one."""
        scale = self.family.scale
        return 1.0 if scale is None else float(at.parameters[scale.name])

    def loglik(self, at: Conditional) -> float:
        return float(self.weights @ self.family.log_density(self.y, at))

    def deviances(self, at: Conditional) -> np.ndarray:
        """Return each row's share of the deviance."""
        if self.likelihood.least_squares:
            return self.weights * (self.saturated - at.eta) ** 2
        perfect = replace(at, eta=np.clip(self.saturated, -700, 700))
        lost = self.family.log_density(self.y, perfect) - self.family.log_density(self.y, at)
        return 2 * self.weights * np.maximum(lost, 0)

    def keeping(self, columns: Sequence[int]) -> Problem:
        return replace(self, X=self.X[:, list(columns)])


@dataclass(frozen=True, eq=False)
class Maximum:
    """A problem's solution."""

    coefficients: np.ndarray
    # Times its transpose, the inverse of the expected information (with any `sigma` at 1).
    root: np.ndarray
    at: Conditional
    loglik: float


def maximise(problem: Problem, start: np.ndarray | None = None) -> Maximum:
    """Return the maximum of a problem that is known to have one; `start` has coefficients."""
    maximum = attempt(problem, start, steps=500, exists=True)
    if maximum is None:
        raise DataError(
            "The likelihood is too flat for its maximum to be found, as when the data are all but "
            "separated or a predictor has a wild value. Check the columns, simplify the model, or "
            "fit it with bl.brm."
        )
    return maximum


def attempt(
    problem: Problem, start: np.ndarray | None = None, *, steps: int, exists: bool = False
) -> Maximum | None:
    """Return the maximum, or None if so many steps do not reach one.

    If one `exists`, the basis is renewed as rows that are far out cease to bear on the fit.
    """
    likelihood, y, weights = problem.likelihood, problem.y, problem.weights
    basis, to_columns = orthonormal(problem.X)
    if start is None:
        # An infinite eta belongs to a response at the end of its range: start a little inside.
        ideal = np.nan_to_num(problem.saturated, posinf=1.0, neginf=-1.0)
        position = basis.T @ (ideal - problem.offset)
        coefficients, eta = to_columns @ position, basis @ position
    else:
        coefficients, eta = start, problem.X @ start
    typical = {parameter.name: parameter.typical for parameter in problem.family.auxiliary}
    at = problem.at(eta + problem.offset, problem.held or typical)
    for _ in range(steps):
        score, curvature, _ = likelihood.derivatives(y, at)
        values, vectors = np.linalg.eigh(_weighted_square(basis, weights * curvature))
        if values.size and not values[0] > values[-1] / _WORST_CONDITION:
            if not exists:
                return None
            bearing = np.sqrt(np.maximum(weights * curvature, 0))
            triangle = np.linalg.qr(problem.X * bearing[:, None], mode="r")
            if not np.abs(np.diag(triangle)).min() > 0:
                return None
            to_columns = np.linalg.inv(triangle)
            basis = problem.X @ to_columns
            at = replace(at, eta=problem.X @ coefficients + problem.offset)
            continue
        step = vectors @ (vectors.T @ (basis.T @ (weights * score)) / values)
        change = basis @ step
        size = (np.abs(change) / np.maximum(np.abs(at.eta) / _FAR, 1)).max()
        share = 1.0 if likelihood.least_squares else _safe_share(problem, at, change, size)
        coefficients = coefficients + share * to_columns @ step
        at, before = replace(at, eta=at.eta + share * change), at.parameters
        at = replace(at, parameters=problem.held or likelihood.parameters(y, at, weights))
        settled = all(abs(at.parameters[name] / before[name] - 1) < 1e-4 for name in before)
        if likelihood.least_squares or (size < 1e-7 and settled):
            expected = _weighted_square(basis, weights * likelihood.derivatives(y, at)[2])
            root = to_columns @ np.linalg.inv(np.linalg.cholesky(expected)).T
            with np.errstate(divide="ignore", invalid="ignore"):  # A perfect fit has sigma = 0.
                return Maximum(coefficients, root, at, problem.loglik(at))
    return None


def _weighted_square(basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (basis.T * weights) @ basis


def _safe_share(problem: Problem, at: Conditional, change: np.ndarray, size: float) -> float:
    """Halve a long step until the likelihood rises. A short one cannot overshoot."""
    share = 1.0
    current = problem.loglik(at) if size > 0.5 else 0
    while share * size > 0.5:
        if problem.loglik(replace(at, eta=at.eta + share * change)) >= current:
            break
        share /= 2
    return share
