"""Search for the posterior's modes from several starts, and weigh them.

The chains all start in the mode that the pre-fit hands them, and seldom leave it. So a mode that
is not found here is not seen by R-hat either. Each kind of start answers one known cause.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from bayeslogit.families.tuned import Rows
from bayeslogit.program.conditioning import conditioner
from bayeslogit.program.unknowns import LEAST_SHARE_IN_A_COMPONENT, Unknowns
from bayeslogit.sampling.prefit.laplace import Approximation, Problem, Start
from bayeslogit.sampling.prefit.outliers import LevelMode, level_modes, subset_starts
from bayeslogit.sampling.prefit.start import at_level, components_at, sizes, typical

# Well below the 2.5% that would move an interval's end, since Laplace's weights are rough.
_LEAST_SHARE = 0.005
_CONFLICT = 2.0  # How many SDs the data may lie from where a prior expects them.
_TINY = 6.0  # How far below a large SD a negligible one lies, in logs.
_LIGHT_TAILS = 50.0
_FAR_OUT = 0.02  # the quantile at which a small component starts
_WIDER = 4.0
_MOST_MOVES = 3


@dataclass(frozen=True, eq=False)
class Modes:
    """The mode with the most mass, and the others that may matter."""

    best: Approximation
    others: list[tuple[Approximation, float]]  # with their shares of the mass
    levels: list[LevelMode]


def find_modes(unknowns: Unknowns, rows: Rows) -> Modes:
    found: list[tuple[Approximation, Problem]] = []
    for choice in _choices_of_columns(unknowns) if len(rows) else [unknowns]:
        problem = Problem(choice, rows)
        first = problem.climb(_first_start(problem))
        if first is None:
            continue
        found.append((first, problem))
        for start in _other_starts(problem, first) if len(rows) else ():
            other = problem.climb(start, known=first)
            if other and not any(known.is_near(other) for known, _ in found):
                found.append((other, problem))
    if not found:
        raise np.linalg.LinAlgError("No start could be climbed from.")
    with np.errstate(all="ignore"):
        masses = [problem.log_mass(fit) for fit, problem in found] if found[1:] else [0.0]
    shares = special.softmax(masses)
    best, problem = found[int(np.argmax(masses))]
    others = [
        (fit, float(share))
        for (fit, _), share in zip(found, shares, strict=True)
        if fit is not best and share > _LEAST_SHARE
    ]
    moved, levels = level_modes(problem, best)
    for _ in range(_MOST_MOVES):
        if moved is None:
            break
        best = problem.climb(moved) or best
        moved, levels = level_modes(problem, best)
    return Modes(problem.following_asymptotes(best), others, levels)


def _choices_of_columns(unknowns: Unknowns) -> Iterator[Unknowns]:
    """Yield them with the components of none, one, two or all of the grouping factors rotated.

    The columns that suit a mode show more of its mass, and so are the ones chosen.
    """
    pairs = [(component, component.conditioned()) for component in unknowns.components]
    groups = dict.fromkeys(old.block.group for old, new in pairs if new is not old)
    yield unknowns
    for count in sorted({1, 2, len(groups)} - {0}):
        for chosen in combinations(groups, count):
            components = (new if old.block.group in chosen else old for old, new in pairs)
            yield replace(unknowns, components=tuple(components))


def _first_start(problem: Problem) -> Start:
    rows = problem.likelihood.rows
    on_axis = ~problem.unknowns.spec.catch_trials[rows.source]
    if on_axis.all() or not on_axis.any():
        return problem.usual_start
    # From a level curve, catch trials would hold every slope near zero.
    without = Problem(problem.unknowns, rows.taken(np.flatnonzero(on_axis)))
    fit = without.climb(without.usual_start)
    return fit.start if fit else problem.usual_start


def _other_starts(problem: Problem, first: Approximation) -> list[Start]:
    with np.errstate(all="ignore"):
        return [
            *_from_a_conflict(problem, first),
            *_from_other_sds(problem, first),
            *_from_other_values(problem, first),
            *_from_other_components(problem),
            *subset_starts(problem, first),
        ]


def _from_a_conflict(problem: Problem, first: Approximation) -> Iterator[Start]:
    """Where a prior and the data disagree, either may give way."""
    prior, unknowns, n = problem.prior, problem.unknowns, problem.prior.located
    left = np.einsum("ip,pq,iq->i", prior.rows, first.theta_covariance, prior.rows, optimize=True)
    expected = np.maximum(1 / prior.weights(first.theta) - left, 0)
    residuals = np.abs(prior.residuals(first.theta))
    surprising = (residuals > _CONFLICT * np.minimum(np.sqrt(expected), 1) + 1e-6).any()
    beyond = np.abs(first.theta[n:] - prior.scalars.centre) / prior.scalars.scale
    is_scale = [unknowns.parameters[name].is_scale for name in unknowns.scalars]
    if not (surprising or (beyond * is_scale * (first.theta[n:] > prior.scalars.centre) > 3).any()):
        return
    usual = problem.usual_start
    # With the coefficients where the prior wants them, the residual or a group SD has to grow.
    at_peak = np.r_[problem.prior_peak[:n], usual.theta[n:]]
    yield replace(usual, theta=at_peak, held=slice(0, n))
    if first.spreads:
        gap = np.abs(problem.X @ (at_peak - first.theta)).max() / unknowns.unit
        wide = [one.moved_to(one.log_units + np.log1p(gap)) for one in first.spreads]
        yield replace(usual, theta=at_peak, spreads=wide, held=slice(0, n))
    if (by_data := problem.without_coefficient_priors().climb(usual)) is not None:
        yield by_data.start


def _from_other_sds(problem: Problem, first: Approximation) -> Iterator[Start]:
    """Variation can be put down to one SD or another, or to the residuals."""
    here = replace(first.start, holds_spreads=True)

    def with_sds(k: int, log_sd: np.ndarray) -> Start:
        spreads = [*first.spreads[:k], first.spreads[k].moved_to(log_sd), *first.spreads[k + 1 :]]
        return replace(here, spreads=spreads)

    if any(component.is_rotated.any() for component in problem.components):
        # A prior at x = 0 pulls the slopes' SD down before the residual SD has shrunk.
        spreads = [
            s.moved_to(s.log_units) if s.component.is_rotated.any() else s for s in first.spreads
        ]
        yield replace(here, spreads=spreads)
    tails = problem.unknowns.spec.family.degrees_of_freedom
    for k, spread in enumerate(first.spreads):
        prior, large = spread.prior, spread.log_units
        if spread.component.is_rotated.any():
            continue  # The same component without a rotation tries these.
        is_tight = prior.centre + 2 * prior.scale < np.maximum(large - 1, spread.log_sd + 1)
        if is_tight.any():
            yield with_sds(k, np.where(is_tight, large, spread.log_sd))
            yield with_sds(k, np.where(is_tight, prior.centre, spread.log_sd))
        if tails:
            # With light tails at first, a level that lies far out must take a large effect.
            start = replace(with_sds(k, large), theta=problem.usual_start.theta)
            yield _holding(problem, start, tails.name, _LIGHT_TAILS)
            yield with_sds(k, np.minimum(large, spread.log_sd) - 2)
    yield from _from_repeated_columns(first)


def _from_repeated_columns(first: Approximation) -> Iterator[Start]:
    """With `year` for a slope, the intercepts' variation can be the slopes', or cancel it."""
    by_group: dict[tuple[str, bytes], list[tuple[int, int]]] = {}
    for k, component in enumerate(first.unknowns.components):
        if not component.is_rotated.any():
            for m, predictors in enumerate(component.adds_to.T):
                key = component.block.group, predictors.tobytes()
                by_group.setdefault(key, []).append((k, m))
    for members in (members for members in by_group.values() if members[1:]):
        columns = np.column_stack([first.unknowns.components[k].columns[:, m] for k, m in members])
        change = conditioner(columns, LEAST_SHARE_IN_A_COMPONENT)
        if (change == np.eye(len(members))).all():
            continue
        large = np.array([first.spreads[k].log_units[m] for k, m in members])
        is_later = (change != 0).sum(axis=0) > 1
        choices = [large - _TINY * is_later, large - _TINY * ~is_later]
        if len({k for k, _ in members}) > 1 or not first.spreads[members[0][0]].is_correlated:
            # Independent effects must be this large for a large effect of each residual.
            residuals = np.exp(large) * sizes(columns) / sizes(columns @ change)
            choices.append(np.log(np.linalg.norm(change * residuals, axis=1)))
        for values in choices:
            log_sds = [spread.log_sd.copy() for spread in first.spreads]
            for (k, m), value in zip(members, values, strict=True):
                log_sds[k][m] = value
            spreads = [one.moved_to(new) for one, new in zip(first.spreads, log_sds, strict=True)]
            yield replace(first.start, spreads=spreads, holds_spreads=True)


def _from_other_values(problem: Problem, first: Approximation) -> Iterator[Start]:
    """A curve may be shallow, or steep between close asymptotes. A skew may lie either way."""
    unknowns = problem.unknowns
    for name, parameter in unknowns.parameters.items():
        if name in problem.likelihood.names:
            low, high = parameter.bounds
            for value in (value for value in parameter.other_starts if low < value < high):
                yield _holding(problem, first.start, name, value)


def _from_other_components(problem: Problem) -> Iterator[Start]:
    """A mixture's components can divide the responses elsewhere, or trade places."""
    unknowns, usual = problem.unknowns, problem.usual_start
    family = unknowns.spec.family
    if not (count := len(family.components)):
        return
    evenly = np.arange(1, count + 1) / (count + 1)
    rest = np.arange(1, count) / count
    places = [np.r_[_FAR_OUT, rest], np.r_[rest, 1 - _FAR_OUT]]
    if not len(unknowns.spec.coefficient_prior.ordered):
        places += [evenly[::-1], *(one[::-1] for one in places)]
    for shares in places:
        yield replace(usual, theta=components_at(unknowns, usual.theta, shares))
    # They can also lie on one another, with one far wider than the rest.
    together = components_at(unknowns, usual.theta, 0.5 + (evenly - 0.5) / 5)
    for name, parameter in unknowns.parameters.items():
        if parameter.component is not None and parameter.prior is None:
            wide = float(_WIDER * typical(unknowns, parameter))
            if name in problem.likelihood.names and wide < parameter.bounds[1]:
                yield _holding(problem, replace(usual, theta=together), name, wide)


def _holding(problem: Problem, start: Start, name: str, value: float) -> Start:
    """Return the start with one of the family's parameters held at a value, unless it is fixed."""
    unknowns = problem.unknowns
    if name in unknowns.spec.fixed:
        return start
    theta = at_level(
        unknowns, start.theta, name, unknowns.parameters[name].link.apply(np.array(value))
    )
    return replace(
        start, theta=theta, held=unknowns.coefficients.get(name) or [unknowns.scalars[name]]
    )
