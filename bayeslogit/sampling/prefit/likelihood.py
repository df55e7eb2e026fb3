"""Each observation's log likelihood, score and information, in the few numbers that it depends on.

Those arguments are the linear predictors, the family's scalars and any thresholds: for a
cumulative response, just those on either side of it. All are linear in theta and u.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslogit.families import Conditional
from bayeslogit.families.tuned import Estimate, Rows
from bayeslogit.program.rows import known_by_row
from bayeslogit.program.unknowns import Unknowns

_STEP = 1e-4
_FAR = 1e4  # Stands for the infinite threshold beyond an end category.


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Arguments named `values` are (argument, observation)."""

    unknowns: Unknowns
    rows: Rows

    @cached_property
    def names(self) -> list[str]:
        return [*self.unknowns.coefficients, *self.unknowns.scalars]

    @property
    def is_ordinal(self) -> bool:
        return self.unknowns.spec.family.is_cumulative

    def __len__(self) -> int:
        return len(self.names) + (
            2 if self.is_ordinal else len(self.unknowns.spec.threshold_priors)
        )

    @property
    def is_observed(self) -> bool:
        """Whether the information is the curvature at the responses, which may not be positive."""
        family = self.unknowns.spec.family
        is_a_choice = family.response.has_categories and not family.has_whole_rows
        return not (family.information or is_a_choice)

    @cached_property
    def _units(self) -> np.ndarray:
        """The size of a large change in each argument."""
        return np.append(self.unknowns.units, np.ones(len(self) - len(self.unknowns.main)))

    @cached_property
    def _known(self) -> dict[str, np.ndarray]:
        return {name: x[self.rows.source] for name, x in known_by_row(self.unknowns.spec).items()}

    def linear_map(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the arguments' derivative by theta, and their value at zero."""
        unknowns, source = self.unknowns, self.rows.source
        predictors = unknowns.spec.predictors
        design = np.zeros((len(self), len(source), unknowns.P))
        offset = np.zeros(design.shape[:2])
        design[: len(predictors)] = unknowns.design(source)
        offset[: len(predictors)] = [predictor.offset[source] for predictor in predictors]
        for name, place in unknowns.scalars.items():
            design[self.names.index(name), :, place] = 1
        if self.is_ordinal:
            cuts = np.arange(len(unknowns.spec.threshold_priors))
            design[-2:, :, unknowns.thresholds] = (
                self.rows.y[:, None] - np.array([1, 0])[:, None, None] == cuts
            )
            offset[-2:] = -_FAR * (self.rows.y == 0), _FAR * (self.rows.y == len(cuts))
        elif count := len(unknowns.spec.threshold_priors):
            design[-count:, :, unknowns.thresholds] = np.eye(count)[:, None]
        return design, offset

    def log_density(self, values: np.ndarray) -> np.ndarray:
        family, at = self.unknowns.spec.family, self.conditional(values)
        if not self.unknowns.spec.threshold_priors:
            return family.log_density(self.rows.y, at)
        if not self.is_ordinal:
            return self._log_probabilities(values)[
                np.arange(len(self.rows)), self.rows.y.astype(int)
            ]
        return family.log_density(np.ones(1), at)[:, 0]

    def derivatives(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted scores, and the information: (argument, argument, observation)."""
        family, sizes = self.unknowns.spec.family, _STEP * self._units
        steps = np.diag(sizes)[:, :, None]
        ahead, behind = (
            np.array([self.log_density(values + sign * step) for step in steps]) for sign in (1, -1)
        )
        if self.is_ordinal:
            information = self._ordinal_information(values, ahead[-2:] + behind[-2:])
        elif family.information:
            information = self._stated_information(values)
        elif self.is_observed:
            information = self._observed_information(values, steps, ahead + behind)
        else:
            information = self._information_from_probabilities(values, steps)
        score = (ahead - behind) / (2 * sizes[:, None])
        return score * self.rows.weight, information * self.rows.weight

    def conditional(self, values: np.ndarray) -> Conditional:
        spec, n_main = self.unknowns.spec, len(self.unknowns.main)
        parameters = {name: np.asarray(value) for name, value in spec.fixed.items()}
        for name, value in zip(self.names[n_main:], values[n_main:], strict=False):
            parameters[name] = self.unknowns.parameters[name].link.inverse(value)
        parameters |= {name: parameters[other] for name, other in spec.tied.items()}
        eta = spec.family.join(list(values[:n_main]))
        at = Conditional(spec.link, eta, parameters, None, self._known.get("trials"), self._known)
        if not spec.threshold_priors:
            return at
        # Each observation has thresholds of its own. A cumulative one is the middle of three
        # categories.
        columns = {name: value[..., None] for name, value in parameters.items()}
        return replace(
            at, eta=eta[:, None], parameters=columns, thresholds=values[len(self.names) :].T
        )

    def _stated_information(self, values: np.ndarray) -> np.ndarray:
        family = self.unknowns.spec.family
        assert family.information is not None
        names = [*self.unknowns.main, *self.unknowns.parameters]
        about = dict(zip(names, family.information(self.conditional(values)), strict=True))
        information = np.zeros((len(self), *values.shape))
        for i, name in enumerate(self.names):
            information[i, i] = about[name]
        return information

    def _log_probabilities(self, values: np.ndarray) -> np.ndarray:
        log_probabilities = self.unknowns.spec.family.log_probabilities
        assert log_probabilities is not None
        logs = log_probabilities(self.conditional(values))
        return logs.reshape(len(self.rows), logs.shape[-1])

    def _information_from_probabilities(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        # Fisher information is four times the Gram matrix of the root probabilities' slopes.
        here, *ahead = (np.exp(self._log_probabilities(values + step) / 2) for step in (0, *steps))
        slopes = 2 * (np.array(ahead) - here) / _STEP
        return np.einsum("dnk,enk->den", slopes, slopes)

    def _observed_information(
        self, values: np.ndarray, steps: np.ndarray, around: np.ndarray
    ) -> np.ndarray:
        twice, falls = 2 * self.log_density(values), np.zeros((len(self), *values.shape))
        falls[np.diag_indices(len(self))] = twice - around
        for i, j in zip(*np.triu_indices(len(self), 1), strict=True):
            both = steps[i] + steps[j]
            joint = twice - self.log_density(values + both) - self.log_density(values - both)
            falls[i, j] = falls[j, i] = (joint - falls[i, i] - falls[j, j]) / 2
        sizes = steps.sum(axis=1)
        return falls / sizes / sizes[:, None]

    def made_positive(self, information: np.ndarray) -> np.ndarray:
        """Return information that is positive in every row, and has nearly the same total.

        The rows of a cell share theirs evenly, which changes nothing. Each cell's is turned
        positive, and one change of variables for all then takes back what that added.
        """
        if not np.isfinite(information).all():
            raise np.linalg.LinAlgError
        cell, weight = np.unique(self.rows.cell, return_inverse=True)[1], self.rows.weight
        # An argument that does nothing just here must not be scaled by its rounding error.
        least = 1e-4 * weight.sum() / self._units**2
        sizes = np.sqrt(np.maximum(np.abs(np.einsum("ddn->dn", information)).sum(axis=1), least))
        by_cell = np.array([[np.bincount(cell, one) for one in row] for row in information]).T
        by_cell /= np.outer(sizes, sizes)
        shares = np.bincount(cell, weight) / weight.sum()
        positive = _with_eigenvalues(by_cell, np.abs) + 1e-3 * shares[:, None, None] * np.eye(
            len(self)
        )
        root = _with_eigenvalues(positive.sum(axis=0), np.sqrt)
        inverse = np.linalg.inv(root)
        wanted = inverse @ by_cell.sum(axis=0) @ inverse
        change = root @ _with_eigenvalues(wanted, lambda x: np.sqrt(np.abs(x) + 1e-6)) @ inverse
        positive = change @ positive @ change.T * np.outer(sizes, sizes)
        return positive[cell].T * (weight / weight.sum() / shares[cell])

    def estimate(self, values: np.ndarray) -> Estimate:
        """Return what a tuned likelihood needs to keep its digits."""
        is_above = values[-2:].mean(axis=0) > values[0] if self.is_ordinal else None
        with np.errstate(all="ignore"):
            return Estimate(self.log_density(values).min(initial=0), is_above)

    def _ordinal_information(self, values: np.ndarray, around: np.ndarray) -> np.ndarray:
        # The density is log-concave in the two thresholds, and the rest act through those.
        both = np.zeros((len(self), 1))
        both[-2:] = _STEP
        twice = 2 * self.log_density(values)
        lower, upper = (twice - around) / _STEP**2
        joint = (
            twice - self.log_density(values + both) - self.log_density(values - both)
        ) / _STEP**2
        lower, upper = np.maximum(lower, 0), np.maximum(upper, 0)
        limit = np.sqrt(lower * upper)
        cross = np.clip((joint - lower - upper) / 2, -limit, limit)
        distance = values[-2:] - values[0]
        through = np.zeros((2, *values.shape))
        through[:, 0] = -1
        through[:, 1:-2] = np.where(np.abs(distance) < _FAR / 2, distance, 0)[:, None]
        through[0, -2] = through[1, -1] = 1
        return np.einsum("adn,abn,ben->den", through, [[lower, cross], [cross, upper]], through)


def _with_eigenvalues(matrices: np.ndarray, function: Callable) -> np.ndarray:
    values, directions = np.linalg.eigh(matrices)
    return directions * function(values)[..., None, :] @ directions.mT
