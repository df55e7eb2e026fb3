"""The log posterior's curvature, kept in a size that grows linearly with the number of levels.

The rows of theta and of each level are whole. The columns are those of theta and then, for each
component, of one level: the level that the row lies in, which is meaningful where the row's
component is that one or is nested in it. Curvature between crossed components is left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from bayeslogit.program.unknowns import Component


@dataclass(frozen=True, eq=False)
class Nesting:
    """For components in order of their numbers of levels, the earlier ones that each is within."""

    parents: list[
        dict[int, np.ndarray]
    ]  # by component, then outer component: each level's outer level
    sizes: list[int]

    @classmethod
    def of(cls, components: tuple[Component, ...]) -> Nesting:
        parents: list[dict[int, np.ndarray]] = [{} for _ in components]
        for k, inner in enumerate(components):
            for position, outer in enumerate(components[:k]):
                parent = np.zeros(inner.n_levels, dtype=int)
                parent[inner.codes] = outer.codes
                if np.array_equal(parent[inner.codes], outer.codes):
                    parents[k][position] = parent
        return cls(parents, [component.n_levels for component in components])

    def chain(self, k: int) -> list[int]:
        """Return components of which each lies within the one before it, starting from k."""
        chain = [k]
        for inner in range(k + 1, len(self.parents)):
            if chain[-1] in self.parents[inner]:
                chain.append(inner)
        return chain

    def summed(self, values: np.ndarray, inner: int, outer: int) -> np.ndarray:
        """Sum values for the levels of one component within the levels of another."""
        totals = np.zeros((self.sizes[outer], *values.shape[1:]))
        np.add.at(totals, self.parents[inner][outer], values)
        return totals


@dataclass(frozen=True, eq=False)
class Marginal:
    """A Gaussian in theta and one component's effects."""

    own: np.ndarray  # (level, M, M), from the data alone
    prior: np.ndarray  # (M, M)
    with_theta: np.ndarray  # (level, M, P)
    of_theta: np.ndarray  # (P, P)
    with_outer: dict[int, np.ndarray]  # by outer component: (level, M, its M)
    outer_with_theta: dict[int, np.ndarray]  # by outer component: (its level, its M, P)

    @cached_property
    def conditional(self) -> np.ndarray:
        """Each level's covariance, given theta."""
        precision = self.own + self.prior
        return 1 / precision if len(self.prior) == 1 else np.linalg.inv(precision)

    @cached_property
    def response(self) -> np.ndarray:
        """How far each level's effects fall as theta rises."""
        return self.conditional @ self.with_theta

    @cached_property
    def theta_precision(self) -> np.ndarray:
        return self.of_theta - contract(self.with_theta, self.response)

    @cached_property
    def theta_covariance(self) -> np.ndarray:
        return np.linalg.inv(self.theta_precision)

    @property
    def log_determinant(self) -> float:
        """What this component adds to the log determinant of the whole precision."""
        own = np.linalg.slogdet(self.own + self.prior)[1].sum()
        return (
            own + np.linalg.slogdet(self.theta_precision)[1] - np.linalg.slogdet(self.of_theta)[1]
        )

    def covariances(self) -> np.ndarray:
        """Return each level's covariance, with theta integrated out."""
        return self.conditional + self.response @ self.theta_covariance @ self.response.mT

    def solve(self, on_theta: np.ndarray, on_effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the Newton step for these gradients."""
        theta = self.theta_covariance @ (
            on_theta - np.einsum("jmp,jm->p", self.response, on_effects)
        )
        return theta, np.einsum("jmn,jn->jm", self.conditional, on_effects) - self.response @ theta


@dataclass(frozen=True, eq=False)
class Curvature:
    top: np.ndarray  # (P, columns), with the prior on theta
    levels: list[np.ndarray]  # by component: (level, M, columns)
    priors: list[np.ndarray]  # by component: the inverse of its covariance
    columns: list[slice]
    nesting: Nesting

    def is_positive(self) -> bool:
        """Whether it is positive definite, and would stay so with SDs a thousand times as large."""
        wide = replace(self, priors=[prior / 1e6 for prior in self.priors])
        try:
            parts = [self.top[:, : len(self.top)]]
            for k, within in product(range(len(self.levels)), (False, True)):
                marginal = wide.marginal(k, within=within)
                parts += [marginal.own + marginal.prior, marginal.theta_precision]
            return all(np.isfinite(np.linalg.cholesky(part)).all() for part in parts)
        except np.linalg.LinAlgError:
            return False

    def marginal(self, k: int, *, within: bool) -> Marginal:
        """Return component k's Gaussian; `within` integrates out those that are nested in it."""
        P, outers = len(self.top), self.nesting.parents[k]
        chain = self.nesting.chain(k) if within else [k]
        top, levels = (
            self.top,
            {component: self.levels[component] for component in (*outers, *chain)},
        )
        for inner in reversed(chain[1:]):
            rows = levels.pop(inner)
            solved = np.linalg.solve(rows[..., self.columns[inner]] + self.priors[inner], rows)
            top = top - contract(rows[..., :P], solved)
            for component in levels:
                explained = rows[..., self.columns[component]].mT @ solved
                levels[component] = levels[component] - self.nesting.summed(
                    explained, inner, component
                )
        return Marginal(
            own=levels[k][..., self.columns[k]],
            prior=self.priors[k],
            with_theta=levels[k][..., :P],
            of_theta=top[:, :P],
            with_outer={outer: levels[k][..., self.columns[outer]] for outer in outers},
            outer_with_theta={outer: levels[outer][..., :P] for outer in outers},
        )


def contract(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the sum over the first axis of left' right."""
    n = left.shape[0] * left.shape[1]
    return left.reshape(n, left.shape[2]).T @ right.reshape(n, right.shape[2])
