"""The family for directions."""

import numpy as np
from scipy import special

from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import IDENTITY, LOG, TAN_HALF, Link
from bayeslogit.families.measurements import ANGLE, wrapped
from bayeslogit.families.record import ABOVE_ZERO, Family, FamilyParameter, pool_all
from bayeslogit.families.stan_rows import StanRows

FARTHEST = 2.7  # radians. The link of a direction beyond it says little, and may be infinite.

KAPPA = FamilyParameter(
    "kappa",
    (LOG,),
    ABOVE_ZERO,
    typical=2.0,
    prior="lognormal(1.5, 2)",
    intercept_prior="student_t(3, 1.5, 2)",
    brms_priors=("gamma(2, 0.01)", "normal(5, 0.8)"),
    moves_mean=False,
)


def _direction(at: Conditional) -> np.ndarray:
    return wrapped(at.link.inverse(at.eta))


def _log_density(y: np.ndarray, at: Conditional) -> np.ndarray:
    kappa = at.parameters["kappa"]
    distance = 2 * np.sin((y - at.link.inverse(at.eta)) / 2) ** 2
    return -kappa * distance - np.log(2 * np.pi * special.i0e(kappa))


def _stan(rows: StanRows) -> str:
    cosine, sine = rows.data("cos_y", np.cos(rows.y)), rows.data("sin_y", np.sin(rows.y))
    if rows.link is TAN_HALF:  # Both the sine and the cosine are rational in it.
        squared = rows.let("squared", f"square({rows.eta})")
        near = f"({cosine} .* (1 - {squared}) + 2 * {sine} .* {rows.eta}) ./ (1 + {squared})"
    else:
        near = f"{cosine} .* cos({rows['mu']}) + {sine} .* sin({rows['mu']})"
    kappa = rows["kappa"]
    constant = f"von_mises_log_constant({kappa})"
    if not rows.is_vector(kappa):
        constant = f"von_mises_log_constant([{kappa}]')[1]"
    return f"{kappa} .* ({near} - 1) - {constant}"


def _around_the_mean(y: np.ndarray, weights: np.ndarray, link: Link) -> tuple[float, float]:
    direction = float(np.angle(weights @ np.exp(1j * y)))
    if link is not TAN_HALF:
        return direction, 0.5
    location = float(link.apply(np.clip(direction, -FARTHEST, FARTHEST)))
    return location, 0.4 * np.hypot(1, location)


VON_MISES = Family(
    name="von_mises",
    response=ANGLE,
    parameters=(FamilyParameter("mu", (TAN_HALF, IDENTITY)), KAPPA),
    log_density=_log_density,
    draw=lambda rng, at: rng.vonmises(_direction(at), at.parameters["kappa"]),
    mean=_direction,
    location_and_spread=_around_the_mean,
    brms_intercept="student_t(1, 0, 1)",
    stan=_stan,
    pooled_by=pool_all,
)
