"""Quantiles of prior distributions."""

import numpy as np

from bayeslogit.errors import PriorError
from bayeslogit.priors.distribution import Distribution


def quantile(
    prior: Distribution, p: np.ndarray, lower: float = -np.inf, upper: float = np.inf
) -> np.ndarray:
    """Return quantiles of a prior that is truncated to the range from `lower` to `upper`."""
    from scipy import stats

    arguments: tuple[float, ...]
    match prior.name, prior.arguments:
        case "student_t", (df, centre, scale):
            law, arguments = stats.t, (df, centre, scale)
        case "normal", (centre, scale):
            law, arguments = stats.t, (np.inf, centre, scale)
        case "cauchy", (centre, scale):
            law, arguments = stats.t, (1, centre, scale)
        case "exponential", (rate,):
            law, arguments = stats.gamma, (1, 0, 1 / rate)
        case "gamma", (shape, rate):
            law, arguments = stats.gamma, (shape, 0, 1 / rate)
        case "inv_gamma", (shape, scale):
            law, arguments = stats.invgamma, (shape, 0, scale)
        case "lognormal", (centre, scale):
            law, arguments = stats.lognorm, (scale, 0, np.exp(centre))
        case "beta", (first, second):
            law, arguments = stats.beta, (first, second)
        case _:
            raise PriorError(f"Nothing can be drawn from a {prior.name} prior. Give a proper one.")
    # Invert whichever tail the range lies in, where probabilities do not round to one.
    below, through = law.cdf([lower, upper], *arguments)
    if below < 0.5:
        return law.ppf(below + p * (through - below), *arguments)
    above, beyond = law.sf([lower, upper], *arguments)
    return law.isf(above - p * (above - beyond), *arguments)
