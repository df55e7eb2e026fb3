"""Hold an engine to NumPy before it samples: the log density, and the gradient along a direction.

This also checks the densities that cross-validation uses. The Jacobian is the program's own; the
tests check that.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np

from bayeslogit.errors import SamplerError
from bayeslogit.model import CheckedModel
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.sampling.density import both_densities
from bayeslogit.sampling.engines.engine import EXTREME_VALUES, Engine

_POINTS = 3
_STEP = 1e-4
# Far below what could move an estimate.
_DENSITY_TOLERANCE = 1e-5
_GRADIENT_TOLERANCE = 1e-4


def check_engine(engine: Engine, dimension: int, model: CheckedModel, unknowns: Unknowns) -> None:
    rng = np.random.default_rng(0)
    both = partial(both_densities, engine, model, unknowns)

    def is_possible(point: np.ndarray) -> bool:
        """Stan gives a response before every component's delay a tiny density, and not zero."""
        return not model.family.components or both(point[None])[1, 0] != -np.inf

    points, densities, gradients = _finite_points(engine, dimension, rng, is_possible)
    step = rng.choice([-_STEP, _STEP], dimension)

    @cache
    def rounding() -> float:
        """Raw units and large counts cost digits. A smooth curve's third differences show them."""
        lines = np.array([both(point + np.outer(np.arange(7), step)) for point in points])
        return 10 * np.abs(np.diff(lines, 3)).max() + 1e-14 * np.abs(lines).max()

    # Each side drops its own constants.
    sampled, ours = both(points)
    error = np.ptp([densities - ours, sampled - ours])
    if not (error <= _DENSITY_TOLERANCE or error <= rounding()):
        raise _mismatch(f"Stan's log density differs from NumPy's by {error:.3g}")

    ahead, behind = (engine.log_density(points[0] + sign * step)[0] for sign in (1, -1))
    error = abs(gradients[0] @ step - (ahead - behind) / 2) / _STEP
    allowed = _GRADIENT_TOLERANCE * (1 + np.linalg.norm(gradients[0]))
    if not (error <= allowed or error <= rounding() / _STEP):
        raise _mismatch(f"Stan's gradient differs from its density's slope by {error:.3g}")


def _mismatch(what: str) -> SamplerError:
    return SamplerError(
        f"The check of the engine failed: {what}. Its draws would be wrong, so none were made. "
        "Try the other `engine` ('embedded' or 'cmdstan'), and please report this model."
    )


def _finite_points(
    engine: Engine, dimension: int, rng: np.random.Generator, is_possible: Callable
) -> tuple[np.ndarray, ...]:
    """Return points near the pre-fit's centre, with the log density and gradient at each."""
    found = []
    for scale in np.repeat([0.7, 0.1, 0.01], _POINTS):
        point = scale * rng.standard_normal(dimension)
        with suppress(SamplerError):
            density, gradient = engine.log_density(point)
            if np.isfinite(density) and np.isfinite(gradient).all() and is_possible(point):
                found.append((point, density, gradient))
        if len(found) == _POINTS:
            return tuple(map(np.array, zip(*found, strict=True)))
    raise SamplerError(f"Stan cannot evaluate the model near its estimates. {EXTREME_VALUES}")
