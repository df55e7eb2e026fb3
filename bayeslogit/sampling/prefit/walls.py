"""A log barrier that keeps the pre-fit within the coefficients' bounds and order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslogit.priors.limits import Limit, Region
from bayeslogit.program.unknowns import Unknowns

_MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Walls:
    """`faces @ theta` must exceed `floors`.

    The log of each distance stands for a bend's Jacobian. With it the peak is at the mean of a
    posterior that is piled against a bound, and the curvature there gives its SD.
    """

    region: Region
    rows: np.ndarray  # the region's, for theta
    steps: np.ndarray  # a small change in each of theta

    @classmethod
    def of(cls, unknowns: Unknowns, steps: np.ndarray) -> Walls:
        prior, n = unknowns.spec.coefficient_prior, unknowns.thresholds.stop
        rows = prior.region.rows @ prior.matrix[:n] @ unknowns.to_model
        scalars = 0, unknowns.P - n
        return cls(prior.region, np.pad(rows, ((0, 0), scalars)), np.pad(steps, scalars))

    @property
    def faces(self) -> np.ndarray:
        return self.rows[self.region.constants :]

    @property
    def floors(self) -> np.ndarray:
        return self.region.floors[self.region.constants :]

    @cached_property
    def _limits(self) -> list[Limit]:
        return self.region.limits()

    def distances(self, theta: np.ndarray) -> np.ndarray:
        return self.faces @ theta - self.floors

    def resist_stretching(self, theta: np.ndarray, covariance: np.ndarray) -> bool:
        """Whether a bound other than zero lies within three SDs."""
        variances = np.sum(self.faces @ covariance * self.faces, axis=1)
        return bool(self.floors[self.distances(theta) ** 2 < 9 * variances].any())

    def within(self, theta: np.ndarray) -> np.ndarray:
        """Return theta, moved a little way inside any limit that it breaks or touches."""
        if not (self._limits and np.isfinite(theta).all()):
            return theta
        rows = np.array([limit.sign * self.rows[limit.source] for limit in self._limits])
        values, scaled = rows @ theta, rows * self.steps
        sizes = np.linalg.norm(scaled, axis=1)
        for j, size in enumerate(sizes):
            low, high = self._limits[j].range(values[:j])
            margin = min(size, (high - low) / 4)
            if not low + 1e-9 * margin < values[j] < high - 1e-9 * margin:
                values[j] = np.clip(values[j], low + margin, high - margin)
        moves = (values - rows @ theta) / sizes
        return theta + self.steps * np.linalg.lstsq(scaled / sizes[:, None], moves)[0]

    def turned(self, step: np.ndarray, theta: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Return Newton's step with the barrier itself in place of its parabola.

        Halving a step that crosses a bound would stall everything else. `responses` has a column
        for each of `rows`, with the step that it would cause as a gradient.
        """
        distances = self.distances(theta)
        faces = self.faces / distances[:, None]
        wanted = faces @ step[: len(theta)]
        if not (np.abs(wanted) > 0.5).any():
            return step
        responses = responses[:, self.region.constants :] / distances
        coupling, identity = faces @ responses[: len(theta)], np.eye(len(faces))
        # Primal and dual steps on each distance and its force, as ratios to the present ones.
        distance, force = np.ones((2, len(faces)))
        for _ in range(_MOST_STEPS):
            misfit = wanted + coupling @ (force + distance - 2) + 1 - distance
            slack = 1 / distance - force
            system = identity - coupling + coupling * (force / distance)
            further = np.linalg.solve(system, misfit + coupling @ slack)
            harder = slack - force / distance * further
            changes = np.r_[further / distance, harder / force]
            share = 1 / max(1, -changes.min() / 0.9)
            distance, force = distance + share * further, force + share * harder
            if np.abs(changes).max() < 1e-3:
                return step + responses @ (force + distance - 2)
        return step
