"""A model's whole prior: what the user stated, and defaults for the rest.

A stated prior holds for its parameter as the summary names it. The scaled defaults hold for
standardised effects, and treat all response categories alike. docs/priors.md gives the rules.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg

from bayeslogit.design.matrices import Design
from bayeslogit.design.standard import Effect, standard_effects
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import PriorError
from bayeslogit.families.mixtures import share_names
from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.model.response import ResponseModel
from bayeslogit.model.spec import Covariance
from bayeslogit.priors import Prior
from bayeslogit.priors.defaults import Defaults, PredictorDefaults
from bayeslogit.priors.distribution import Distribution
from bayeslogit.priors.matching import Target
from bayeslogit.terms import GroupEffects, PopulationEffects
from bayeslogit.terms.group_formulas import numbered
from bayeslogit.util.messages import listing

_NEGLIGIBLE = 1e-9
_EVEN_SHARES = Distribution("dirichlet", (1.0,))


@dataclass(frozen=True, eq=False)
class Default:
    """What can be said of one parameter's default prior."""

    distribution: Distribution
    standardised: bool = False  # It holds for a standardised effect that the parameter is part of.


@dataclass(frozen=True, eq=False)
class JointPrior:
    """The prior on all of a model's parameters, some of which share a default."""

    response: ResponseModel
    population: Mapping[str, PopulationEffects]  # by predictor
    blocks: tuple[GroupEffects, ...]
    # The training rows, how much each counts, and each predictor's column means.
    training: Evaluator
    weights: np.ndarray
    row_means: Mapping[str, np.ndarray]
    trial_means: Mapping[str, np.ndarray]

    default_priors: str
    defaults: Defaults
    stated: tuple[Prior, ...]
    chosen: Mapping[Target, Prior | None]  # None where the default holds
    given: Mapping[str, Distribution]  # by parameter: the priors that hold for it as it stands

    @cached_property
    def coefficients(self) -> CoefficientPrior:
        """The prior on every predictor's coefficients, and then the thresholds."""
        size = len(self.located)
        matrix, batches = np.eye(size), np.arange(size)
        laws = [self.single(name) for name in self.located]
        for predictor, term in self.population.items():
            if term.design.centred:
                columns = self._columns[predictor]
                matrix[columns[0], columns] = self.row_means[predictor]
        main = self._columns[self.response.main[0]]
        cuts = range(size - len(self.response.threshold_names), size)
        # One centre for all, or the chance that they fall in order would depend on the slopes.
        means = self.row_means if any(laws[place] for place in cuts) else self.trial_means
        for place in cuts:
            matrix[place, main] = -means[self.response.main[0]]
            laws[place] = laws[place] or self._threshold_default
        for predictors, free in self._sharing:
            columns = np.array([self._columns[name] for name in predictors])
            matrix[columns[:, free]], used = 0, 0
            whitener = _category_whitener(len(predictors))
            for effect, law in self._effects(predictors, free):
                places = columns[:, free][:, used : used + len(effect.contrasts)].ravel()
                used += len(effect.contrasts)
                matrix[np.ix_(places, columns.ravel())] = np.kron(whitener, effect.contrasts)
                batches[places] = places[0]
                *_, location, scale = law.arguments
                centres = np.repeat(location * whitener.sum(axis=1), len(effect.contrasts))
                for place, centre in zip(places, centres, strict=True):
                    laws[place] = law.moved(centre, scale)
        ordered = np.zeros((len(self.response.ordered), size))
        for row, predictor in zip(ordered, self.response.ordered, strict=True):
            row[self._columns[predictor]] = self.row_means[predictor]
        prior = CoefficientPrior.of(matrix, [law for law in laws if law], batches)
        return replace(prior, ordered=ordered)

    @cached_property
    def thresholds(self) -> tuple[Distribution, ...]:
        names = self.response.threshold_names
        return tuple(self.given.get(name, self._threshold_default) for name in names)

    @cached_property
    def scalars(self) -> dict[str, Distribution]:
        defaults = self.defaults.scalars
        laws = {name: self.given.get(name, defaults[name]) for name in self.response.scalars}
        if sticks := self.response.sticks:
            # Under a Dirichlet, each share's part of what the earlier ones leave is a beta.
            stated = self.given.get(share_names(1)[0], _EVEN_SHARES).arguments
            if len(stated) not in (1, len(sticks) + 1):
                raise PriorError(
                    f"The dirichlet prior has {len(stated)} numbers, for {len(sticks) + 1} "
                    "components. Give one for each, or one for all."
                )
            weights = np.broadcast_to(stated, len(sticks) + 1).tolist()
            for k, name in enumerate(sticks):
                laws[name] = Distribution("beta", (weights[k], sum(weights[k + 1 :])))
        return laws

    def single(self, name: str) -> Distribution | None:
        """Return a coefficient's or threshold's prior if it holds for that parameter alone."""
        return self.given.get(name) or self._plain_defaults.get(name)

    def chosen_for(self, name: str) -> Prior | None:
        """Return the stated prior that a parameter took, if any."""
        return next(prior for target, prior in self.chosen.items() if name in target.names)

    def is_constant(self, name: str) -> bool:
        """Whether its prior is `constant`. An intercept's is so with the other columns centred."""
        return name in self.given and self.given[name].is_constant

    def is_standardised(self, block: GroupEffects) -> bool:
        """Whether the block's prior is all ours to choose."""
        names = [*block.sd.listed, *block.cor.listed]
        return self.defaults.standardised and self.given.keys().isdisjoint(names)

    def covariances(self, block: GroupEffects) -> tuple[Covariance, ...]:
        """Return the independent sources of a block's effects."""
        main, is_ours = self.response.main, self.is_standardised(block)
        first = tuple(part for part in block.parts if part[0] == main[0])
        alike = block.parts == tuple((name, design) for name in main for _, design in first)
        if not (is_ours and alike and len(self.response.categories) > 1):
            return (self._covariance(block, is_ours),)
        # Every category varies, the reference too, and the effects are the differences from it.
        one = self._covariance(replace(block, parts=first), is_ours=True)
        sds = tuple(sd.moved(0, sd.arguments[-1] / np.sqrt(2)) for sd in one.sd_priors)
        differences = np.eye(len(main) + 1)[1:] - np.eye(len(main) + 1)[0]
        if not block.joins_categories:
            cor = self.defaults.cor if block.correlated else None
            return (Covariance(np.kron(differences, one.loadings), sds * (len(main) + 1), cor),)
        return tuple(
            Covariance(np.kron(own[:, None], one.loadings), sds, one.cor_prior)
            for own in differences.T
        )

    @cached_property
    def _described(self) -> dict[str, Default]:
        """What can be said of each parameter's default. Given ones may be there too."""
        found = {name: Default(law) for name, law in self._plain_defaults.items()}
        found |= dict.fromkeys(self.response.threshold_names, Default(self._threshold_default))
        found |= {name: Default(law) for name, law in self.scalars.items()}
        if sticks := self.response.sticks:
            found |= dict.fromkeys(share_names(len(sticks) + 1), Default(_EVEN_SHARES))
        for predictors, free in self._sharing:
            described = list(self._describe(predictors, free))
            for predictor in predictors:
                names = np.array(self.population[predictor].b.listed, dtype=object)[free]
                found |= dict(zip(names, described, strict=True))
        for block in self.blocks:
            first, *others = self.covariances(block)
            loadings = first.loadings
            is_plain = not others and np.count_nonzero(loadings) == len(loadings)
            for place, name in enumerate(block.sd.listed):
                variation = self._base(block.coefficients[place][0]).variation
                if is_plain:
                    (own,) = np.flatnonzero(loadings[place])
                    law, size = first.sd_priors[own], abs(loadings[place, own])
                    found[name] = Default(law if size == 1 else _scaled(law, size))
                else:
                    found[name] = Default(variation, standardised=True)
            found |= dict.fromkeys(block.cor.listed, Default(self.defaults.cor, not is_plain))
        return found

    @property
    def table(self) -> pd.DataFrame:
        """Every parameter's prior, by name, with the arguments of `prior` that would select it."""
        rows = {}
        for target, stated in self.chosen.items():
            digits = 6 if stated is None and self.default_priors == "scaled" else 15
            filters = (target.coef or "", target.group or "", target.dpar or "")
            for name in target.names:
                rows[name] = (self._text(name, digits), target.class_, *filters, stated is None)
        columns = ["prior", "class", "coef", "group", "dpar", "default"]
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="parameter"), columns)

    def _text(self, name: str, digits: int) -> str:
        if name in self.given:
            return self.given[name].text(digits)
        default = self._described[name]
        text = default.distribution.text(digits)
        return f"{text} when standardised" if default.standardised else text

    @cached_property
    def flat(self) -> list[str]:
        """The parameters whose priors are flat over an endless range."""
        return [
            name
            for target in self.chosen
            for name in target.names
            if (law := self.single(name)) and law.is_flat
            if np.isinf(law.range(*target.bounds)).any()
        ]

    def require_proper(self, purpose: str) -> None:
        if self.flat:
            raise PriorError(
                f"{purpose} needs proper priors, but that of {listing(self.flat)} is flat. "
                "Give each a prior, or use default_priors='scaled'."
            )

    def with_given(self, laws: Mapping[str, Distribution]) -> JointPrior:
        """Return it with these priors on some parameters. `stated` and `chosen` stay behind."""
        return replace(self, given={**self.given, **laws})

    def _base(self, predictor: str) -> PredictorDefaults:
        return self.defaults.predictors[predictor]

    @cached_property
    def located(self) -> list[str]:
        """The names of the coefficients and then the thresholds."""
        names = [name for term in self.population.values() for name in term.b.listed]
        return [*names, *self.response.threshold_names]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        widths = [term.design.width for term in self.population.values()]
        pieces = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        return dict(zip(self.population, pieces, strict=True))

    @cached_property
    def _threshold_default(self) -> Distribution:
        # Thresholds are compared with the offset, where an intercept is added to it.
        level = self._base(self.response.main[0]).level
        return level.moved(0.0 - level.arguments[-2], level.arguments[-1])

    @cached_property
    def _plain_defaults(self) -> dict[str, Distribution]:
        if self.defaults.standardised:
            return {}
        found = dict.fromkeys(self.response.threshold_names, self._threshold_default)
        for predictor, term in self.population.items():
            base, names = self._base(predictor), term.b.listed
            found |= dict.fromkeys(names, base.effect)
            if term.design.centred:
                found[names[0]] = base.level
        return found

    @cached_property
    def _sharing(self) -> list[tuple[tuple[str, ...], np.ndarray]]:
        """The predictors that share a default prior, and a mask of the columns that take it."""
        free = {
            predictor: tuple(self.single(n) is None for n in self.population[predictor].b.listed)
            for predictor in self.population
        }
        alike = not self.response.family.components and (
            len({(self.population[name].design, free[name]) for name in self.response.main}) == 1
        )
        together = [self.response.main] if alike else []
        together += [
            (name,) for name in self.population if not (alike and name in self.response.main)
        ]
        return [(names, np.array(free[names[0]])) for names in together if any(free[names[0]])]

    @cached_property
    def _standardised(self) -> dict[tuple[Design, bytes], list[Effect]]:
        return {}

    def _standard_effects(self, design: Design, free: np.ndarray) -> list[Effect]:
        key = design, free.tobytes()
        if key not in self._standardised:
            effects = standard_effects(design, self.training, self.weights, free)
            self._standardised[key] = effects
        return self._standardised[key]

    def _effects(
        self, predictors: tuple[str, ...], free: np.ndarray
    ) -> Iterator[tuple[Effect, Distribution]]:
        design, base = self.population[predictors[0]].design, self._base(predictors[0])
        effects, slope = self._standard_effects(design, free), base.effect
        has_thresholds = predictors == self.response.main and bool(self.response.threshold_names)
        if not (design.intercept or has_thresholds or any(one.is_level for one in effects)):
            # With no column to stand for the level, the slopes have to reach it.
            slope = slope.moved(0, np.hypot(slope.arguments[-1], base.level.arguments[-2]))
        for effect in effects:
            law = base.level if effect.is_level else slope
            count = len(predictors) * len(effect.contrasts)
            if count > 1 and not law.law.as_student:
                # Only a t is spherical. This one has a logistic's variance and kurtosis.
                *_, location, scale = law.arguments
                law = Distribution("student_t", (9.0, location, 1.6 * scale))
            if law.law.as_student and np.isfinite(law.as_student[0]):
                # With only 3, many contrasts would make a funnel of their shared scale.
                df, *rest = law.as_student
                df += count - 1
                law = Distribution("student_t", (df, *rest))
            yield effect, law

    def _describe(self, predictors: tuple[str, ...], free: np.ndarray) -> Iterator[Default]:
        design, base = self.population[predictors[0]].design, self._base(predictors[0])
        effects, laws = zip(*self._effects(predictors, free), strict=True)
        contrasts = np.vstack([effect.contrasts for effect in effects])
        owner = np.repeat(np.arange(len(effects)), [len(effect.contrasts) for effect in effects])
        loadings = _inverse(contrasts[:, free])
        through_given = np.abs(loadings @ contrasts[:, ~free]) > _NEGLIGIBLE * (
            np.abs(loadings) @ np.abs(contrasts[:, ~free])
        )
        for column, row, borrows in zip(np.flatnonzero(free), loadings, through_given, strict=True):
            sources = [effects[k] for k in np.unique(owner[row != 0])]
            if design.centred and column == 0:
                yield Default(
                    next(law for one, law in zip(effects, laws, strict=True) if one.is_level)
                )
            elif len(sources) == 1 and not borrows.any():
                yield Default(_scaled(laws[effects.index(sources[0])], np.linalg.norm(row)))
            else:
                is_level = any(source.is_level for source in sources)
                yield Default(base.level if is_level else base.effect, standardised=True)

    def _covariance(self, block: GroupEffects, is_ours: bool) -> Covariance:
        cor_names, names = block.cor.listed, block.sd.listed
        cor = self.given.get(cor_names[0], self.defaults.cor) if cor_names else None
        if is_ours and cor:
            return Covariance(self._block_loadings(block), self._variations(block), cor)
        sds = tuple(self.given.get(name) or self._default_sds(block)[name] for name in names)
        return Covariance(np.eye(len(sds)), sds, cor)

    def default_sd(self, name: str) -> Distribution:
        """Return the default of an SD in a group term that has a stated prior."""
        return next(self._default_sds(one)[name] for one in self.blocks if name in one.sd.listed)

    def _default_sds(self, block: GroupEffects) -> dict[str, Distribution]:
        laws = self._variations(block)
        if self.defaults.standardised:
            # The SDs must be those of the columns as they stand. One at x = 0 is the wider for it.
            laws = tuple(
                map(_scaled, laws, np.linalg.norm(self._block_loadings(block), axis=1), strict=True)
            )
        return dict(zip(block.sd.listed, laws, strict=True))

    def _variations(self, block: GroupEffects) -> tuple[Distribution, ...]:
        return tuple(self._base(owner).variation for owner, _ in block.coefficients)

    def _block_loadings(self, block: GroupEffects) -> np.ndarray:
        return linalg.block_diag(*(self._loadings(design) for _, design in block.parts))

    def _loadings(self, design: Design) -> np.ndarray:
        effects = self._standard_effects(design, np.ones(design.width, dtype=bool))
        return _inverse(np.vstack([effect.contrasts for effect in reversed(effects)]))


def with_categories_joined(
    original: Sequence[GroupEffects], main: tuple[str, ...], given: Collection[str]
) -> tuple[GroupEffects, ...]:
    """Join the blocks that one group term gives the categories, unless a prior on them is given.

    Independent blocks would make the reference the one category that does not vary.
    """
    by_term: dict[object, list[GroupEffects]] = {}
    for block in original:
        designs = tuple(design for _, design in block.parts)
        by_term.setdefault((block.grouping, designs, block.correlated), []).append(block)
    blocks = list(original)
    for alike in by_term.values():
        parts = tuple(part for block in alike for part in block.parts)
        names = [n for block in alike for n in (*block.sd.listed, *block.cor.listed)]
        whole = len(alike) > 1 and tuple(owner for owner, _ in parts) == main
        if whole and not any(name in given for name in names):
            blocks[blocks.index(alike[0])] = replace(alike[0], parts=parts, joins_categories=True)
            blocks = [block for block in blocks if block not in alike]
    return numbered(blocks)


def _category_whitener(size: int) -> np.ndarray:
    """Return what makes log odds against a reference spherical, with a scale of 1 for any pair."""
    return np.linalg.inv(np.linalg.cholesky((np.eye(size) + 1) / 2))


def _scaled(law: Distribution, size: float | np.floating) -> Distribution:
    return law.moved(*(size * np.array(law.arguments[-2:])))


def _inverse(contrasts: np.ndarray) -> np.ndarray:
    """Return each coefficient's share of each contrast, with exact zeros where it has none."""
    sizes = np.abs(contrasts).max(axis=0)
    inverse = np.linalg.inv(contrasts / sizes)
    inverse[np.abs(inverse) < 1e-13 * np.abs(inverse).max(axis=1, keepdims=True)] = 0
    return inverse / sizes[:, None]
