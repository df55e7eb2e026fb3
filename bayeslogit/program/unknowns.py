"""Where each of a model's unknowns stands in the vectors theta and u, and what it multiplies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import linalg, sparse

from bayeslogit.errors import PriorError
from bayeslogit.families import Conditional, Family, FamilyParameter
from bayeslogit.families.links import link_onto
from bayeslogit.model.spec import Covariance, Spec
from bayeslogit.priors.distribution import Distribution
from bayeslogit.program.conditioning import conditioner
from bayeslogit.terms import Coded, GroupEffects

# The pre-fit whitens theta, which needs help only with its digits. It cannot whiten a block's SDs.
_LEAST_SHARE_IN_THETA = 1e-3
LEAST_SHARE_IN_A_COMPONENT = 0.05
_PIN = 1e-3  # of a standard error. The program then sets the constant exactly.


def spans(sizes: list[int], start: int = 0) -> list[slice]:
    """Return consecutive slices of these sizes."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=start))]


def well_within(value: float, low: float, high: float) -> float:
    """Return a positive quantity's value, or the nearest that is clear of the ends of a range."""
    margins = (
        min(abs(end) / 10, (high - low) / 4) if np.isfinite(end) else 0 for end in (low, high)
    )
    return float(np.clip(value, low + next(margins), high - next(margins)))


@dataclass(frozen=True, eq=False)
class Component:
    """Group effects with one covariance matrix, for the columns that they are sampled in."""

    block: GroupEffects
    coded: Coded
    covariance: Covariance
    is_owner: np.ndarray  # (predictor, the block's coefficient)
    rotation: np.ndarray  # gives the effects that the covariance's priors are about

    @property
    def codes(self) -> np.ndarray:
        return self.coded.codes

    @property
    def n_levels(self) -> int:
        return len(self.block.levels)

    @property
    def size(self) -> int:
        return len(self.rotation)

    @cached_property
    def loadings(self) -> np.ndarray:
        """What its effects add to the block's."""
        return self.covariance.loadings @ self.rotation

    @cached_property
    def is_plain(self) -> bool:
        """Whether its effects are the block's own."""
        return np.array_equal(self.loadings, np.eye(len(self.loadings)))

    @cached_property
    def adds_to(self) -> np.ndarray:
        """A mask: (predictor, coefficient)."""
        return self.is_owner @ (self.loadings != 0)

    @cached_property
    def is_rotated(self) -> np.ndarray:
        """A mask of the coefficients that the rotation mixes."""
        mixed = self.rotation != np.eye(self.size)
        return mixed.any(axis=0) | mixed.any(axis=1)

    @cached_property
    def columns(self) -> np.ndarray:
        """Each coefficient's column in the first predictor that it adds to."""
        first = self.is_owner[self.adds_to.argmax(axis=0)].T
        return self.coded.matrix @ (first * self.loadings)

    def design(self, source: np.ndarray) -> np.ndarray:
        """Return each predictor's derivative by a level's effects: (predictor, row, effect)."""
        # Not by BLAS, whose rounding can differ between equal rows.
        loadings = self.is_owner[:, :, None] * self.loadings
        return np.einsum("nc,dcm->dnm", self.coded.matrix[source], loadings)

    def level_design(self, design: np.ndarray, source: np.ndarray) -> sparse.csr_array:
        """Spread `design` out into the stacked predictors' derivative by all the effects."""
        argument, row, coefficient = np.nonzero(design)
        place = argument * len(source) + row, coefficient * self.n_levels + self.codes[source[row]]
        shape = len(design) * len(source), self.n_levels * self.size
        return sparse.csr_array((design[argument, row, coefficient], place), shape=shape)

    @cached_property
    def sd_ranges(self) -> list[tuple[float, float]]:
        return [law.range(0) for law in self.covariance.sd_priors]

    @property
    def has_bounded_sds(self) -> bool:
        return any(ends != (0, np.inf) for ends in self.sd_ranges)

    def conditioned(self) -> Component:
        """Return it in well-conditioned columns. Only a full covariance matrix allows that."""
        if self.covariance.cor_prior is None or self.has_bounded_sds:
            return self
        rotation = np.eye(self.size)
        for pattern in np.unique(self.adds_to.T, axis=0):
            alike = (pattern == self.adds_to.T).all(axis=1)
            change = conditioner(self.columns[:, alike], LEAST_SHARE_IN_A_COMPONENT)
            rotation[np.ix_(alike, alike)] = change
        return self if (rotation == np.eye(self.size)).all() else replace(self, rotation=rotation)


@dataclass(frozen=True, eq=False)
class Unknowns:
    """theta is the coefficients of well-conditioned columns, the thresholds, then the scalars.

    Scalars are on their link's scale. u is each component's effects, coefficient by coefficient.
    """

    spec: Spec
    components: tuple[Component, ...]  # A component follows those that it is nested in.
    prior_only: bool
    constants: Mapping[str, float]  # the scalars whose priors leave them one value

    @classmethod
    def of(cls, spec: Spec, *, prior_only: bool = False) -> Unknowns:
        """Return them with each component in the columns that its priors are about."""
        names = np.array([predictor.name for predictor in spec.predictors], dtype=object)
        components = tuple(
            Component(
                block,
                spec.encoded.groups[block],
                covariance,
                names[:, None] == [owner for owner, _ in block.coefficients],
                np.eye(len(covariance.sd_priors)),
            )
            for block in sorted(spec.blocks, key=lambda block: len(block.levels))
            for covariance in spec.covariances[block]
        )
        # The pre-fit and the likelihood treat a constant as they do `sigma = 1` in the formula.
        constants = {n: law.arguments[0] for n, law in spec.scalars.items() if law.is_constant}
        for one in spec.family.auxiliary:
            if not prior_only and constants.get(one.name, -np.inf) >= spec.possible_range(one)[1]:
                raise _impossible(one.name, spec.possible_range(one), spec.scalars[one.name])
        scalars = {name: law for name, law in spec.scalars.items() if name not in constants}
        spec = replace(spec, scalars=scalars, fixed={**spec.fixed, **constants})
        family = _informed_on(cls(spec, components, prior_only, constants).parameters, spec.family)
        return cls(replace(spec, family=family), components, prior_only, constants)

    @cached_property
    def coefficients(self) -> dict[str, slice]:
        predictors = self.spec.predictors
        sizes = [len(predictor.columns) for predictor in predictors]
        return dict(zip([predictor.name for predictor in predictors], spans(sizes), strict=True))

    @cached_property
    def thresholds(self) -> slice:
        start = sum(len(predictor.columns) for predictor in self.spec.predictors)
        return slice(start, start + len(self.spec.threshold_priors))

    @property
    def increasing(self) -> slice:
        """The thresholds if they must be in order, and otherwise none."""
        return self.thresholds if self.spec.family.is_cumulative else slice(0, 0)

    @cached_property
    def scalars(self) -> dict[str, int]:
        return {name: self.thresholds.stop + i for i, name in enumerate(self.spec.scalars)}

    @cached_property
    def parameters(self) -> dict[str, FamilyParameter]:
        """The family's other parameters. A scalar's link covers just the values it can take."""
        found = {parameter.name: parameter for parameter in self.spec.family.auxiliary}
        for name, law in self.spec.scalars.items():
            own = found[name]
            possible = own.bounds if self.prior_only else self.spec.possible_range(own)
            low, high = law.range(*possible)
            if not low < high:
                raise _impossible(name, possible, law)
            if (low, high) != own.bounds:
                unit = self.unit**own.is_scale
                typical = well_within(own.typical * unit, low, high) / unit
                typical = own.typical if own.size else typical
                links = (link_onto(low, high),)
                found[name] = replace(own, bounds=(low, high), links=links, typical=typical)
        return found

    @cached_property
    def asymptotes(self) -> dict[str, int]:
        """The scalars that are a curve's asymptotes."""
        return {n: at for n, at in self.scalars.items() if self.parameters[n].is_asymptote}

    def asymptote_slopes(self, theta: np.ndarray) -> np.ndarray:
        """Return each asymptote's derivative by its element of theta."""
        pairs = self.asymptotes.items()
        return np.exp([self.parameters[name].link.log_derivative(theta[at]) for name, at in pairs])

    @cached_property
    def main(self) -> list[str]:
        """The predictors of the response's location: one, or one for each category but one."""
        others = {one.name for one in self.spec.family.auxiliary}
        return [name for name in self.coefficients if name not in others]

    @cached_property
    def effects(self) -> list[slice]:
        return spans([component.n_levels * component.size for component in self.components])

    @property
    def P(self) -> int:
        return self.thresholds.stop + len(self.scalars)

    @property
    def Q(self) -> int:
        return self.effects[-1].stop if self.effects else 0

    @cached_property
    def units(self) -> np.ndarray:
        """The size of a large effect on each main linear predictor."""
        response = self.spec.response
        y = response.y[response.frequencies > 0]
        sizes = [
            float(np.std(one.to_link_scale(y))) or 1.0
            if one.response.is_continuous and one.to_link_scale
            else 1.0
            for one in self.spec.family.components or [self.spec.family]
        ]
        return np.broadcast_to(sizes, len(self.main))

    @property
    def unit(self) -> float:
        return float(self.units[0])

    def unit_of(self, predictor: str) -> float:
        return float(self.units[self.main.index(predictor)]) if predictor in self.main else 1.0

    @cached_property
    def to_model(self) -> np.ndarray:
        """From theta's coefficients and thresholds to those of the model's own columns."""
        changes = [*self._conditioners.values(), np.eye(len(self.spec.threshold_priors))]
        return self._uncentring @ linalg.block_diag(*changes)

    @cached_property
    def X(self) -> dict[str, np.ndarray]:
        """Each predictor's columns, as theta has them."""
        found = {}
        for predictor in self.spec.predictors:
            change = self._conditioners[predictor.name]
            found[predictor.name] = X = predictor.X - self._centres[predictor.name]
            changed = (change != np.eye(len(change))).any(axis=0)
            X[:, changed] = np.einsum("np,pq->nq", X, change[:, changed])
        return found

    def design(self, source: np.ndarray) -> np.ndarray:
        """Return each predictor's derivative by theta at these rows: (predictor, row, theta)."""
        design = np.zeros((len(self.X), len(source), self.P))
        for part, (name, X) in zip(design, self.X.items(), strict=True):
            part[:, self.coefficients[name]] = X[source]
        return design

    @cached_property
    def _centres(self) -> dict[str, np.ndarray]:
        """What is taken from each column: its mean if an intercept or thresholds make up for it."""
        centres = {}
        for predictor in self.spec.predictors:
            has_thresholds = bool(self.spec.threshold_priors) and predictor.name in self.main
            centres[predictor.name] = predictor.means * (predictor.centred or has_thresholds)
            centres[predictor.name][: int(predictor.centred)] = 0
        return centres

    @cached_property
    def _uncentring(self) -> np.ndarray:
        change = np.eye(self.thresholds.stop)
        for predictor in self.spec.predictors:
            place, centre = self.coefficients[predictor.name], self._centres[predictor.name]
            if predictor.centred:
                change[place.start, place] -= centre
            else:
                change[self.thresholds, place] = centre
        return change

    @cached_property
    def prior_scales(self) -> np.ndarray:
        """Those of the coefficients' prior, with a narrow normal standing in for each constant."""
        prior, trials = self.spec.coefficient_prior, self.spec.response.frequencies.mean()
        scales = prior.scale.copy()
        for one in self.spec.predictors:
            own = self.coefficients[one.name]
            for row in prior.constants.keys() & range(own.start, own.stop):
                column = one.X[:, row - own.start] - self._centres[one.name][row - own.start]
                size = np.linalg.norm(column) * np.sqrt(trials)
                scales[row] = _PIN * self.unit_of(one.name) / (size or 1)
        return scales

    @cached_property
    def _conditioners(self) -> dict[str, np.ndarray]:
        prior, found = self.spec.coefficient_prior, {}
        from_prior = prior.matrix @ self._uncentring / self.prior_scales[:, None]
        for predictor in self.spec.predictors:
            name = predictor.name
            # A root of the posterior's precision, so that a tight prior is well conditioned too.
            root = [from_prior[:, self.coefficients[name]]]
            if not self.prior_only:
                root.append((predictor.X - self._centres[name]) / self.unit_of(name))
            found[name] = conditioner(np.vstack(root), _LEAST_SHARE_IN_THETA)
        return found


def _impossible(name: str, possible: tuple[float, float], law: Distribution) -> PriorError:
    return PriorError(
        f"With these data {name} must lie between {possible[0]:g} and {possible[1]:g}, where its "
        f"prior, {law}, has no mass. Choose another prior."
    )


def _informed_on(parameters: Mapping[str, FamilyParameter], family: Family) -> Family:
    """Return the family with its information on the scales of these parameters' links."""
    stated = family.information
    if stated is None or all(parameters[one.name] is one for one in family.auxiliary):
        return family

    def information(at: Conditional) -> tuple[np.ndarray | float, ...]:
        found = list(stated(at))
        for place, own in enumerate(family.auxiliary, start=len(found) - len(family.auxiliary)):
            if (link := parameters[own.name].link) is not own.link:
                value = at.parameters[own.name]
                new, old = (one.log_derivative(one.apply(value)) for one in (link, own.link))
                found[place] = found[place] * np.exp(2 * (new - old))
        return tuple(found)

    return replace(family, information=information)


def by_level(effects: np.ndarray, component: Component) -> np.ndarray:
    """Reshape a component's part of u, on the first axis, to (level, coefficient, ...)."""
    return effects.reshape(component.size, component.n_levels, *effects.shape[1:]).swapaxes(0, 1)


def flattened(effects: np.ndarray) -> np.ndarray:
    """Undo `by_level`."""
    return effects.swapaxes(0, 1).reshape(effects.shape[0] * effects.shape[1], *effects.shape[2:])
