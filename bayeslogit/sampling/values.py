"""From values of the sampler's unknowns to those of the model's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bayeslogit.model.draws import Draws
from bayeslogit.model.prior_draws import group_values, with_shares
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.terms.parameter import THRESHOLDS
from bayeslogit.terms.population import coefficients_name


@dataclass(frozen=True, eq=False)
class ComponentDraws:
    """Draws of one component, for the columns that it is sampled in."""

    root: np.ndarray  # of its covariance: (chain, draw, coefficient, coefficient)
    effects: np.ndarray  # (chain, draw, level, coefficient)


def variables(unknowns: Unknowns) -> list[str]:
    """Return the program's variables that all else follows from."""
    numbers = range(1, len(unknowns.components) + 1)
    names = [f"{name}_{n}" for n in numbers for name in ("root", "z")]
    return ["theta", *names] if unknowns.P else names


def read_values(
    unknowns: Unknowns, output: dict[str, np.ndarray]
) -> tuple[np.ndarray, list[ComponentDraws]]:
    """Return theta and the components. Their variables are taken out of `output`, being large."""
    components = []
    for n in range(1, len(unknowns.components) + 1):
        root = output.pop(f"root_{n}")
        components.append(ComponentDraws(root, output.pop(f"z_{n}") @ root.mT))
    return output["theta"] if unknowns.P else components[0].root[..., 0, :0], components


def as_draws(unknowns: Unknowns, theta: np.ndarray, components: Sequence[ComponentDraws]) -> Draws:
    """`theta` is (chain, draw, element)."""
    located = theta[..., : unknowns.thresholds.stop] @ unknowns.to_model.T
    located = unknowns.spec.coefficient_prior.without_rounding(located)
    values = {coefficients_name(one): located[..., at] for one, at in unknowns.coefficients.items()}
    if unknowns.spec.threshold_priors:
        values[THRESHOLDS] = located[..., unknowns.thresholds]
    for name, place in unknowns.scalars.items():
        scalar = unknowns.parameters[name]
        values[name] = np.clip(scalar.link.inverse(theta[..., place]), *scalar.bounds)
    values |= {name: np.full(theta.shape[:-1], at) for name, at in unknowns.constants.items()}
    for block in unknowns.spec.blocks:
        pairs = zip(unknowns.components, components, strict=True)
        own = [(component, drawn) for component, drawn in pairs if component.block is block]
        root = np.concatenate([one.loadings @ drawn.root for one, drawn in own], axis=-1)
        effects = own[0][1].effects
        if not own[0][0].is_plain:  # A copy would be large.
            effects = reduce(np.add, (drawn.effects @ one.loadings.T for one, drawn in own))
        values |= group_values(unknowns.spec, block, root, effects)
    return Draws(with_shares(values, unknowns.spec))
