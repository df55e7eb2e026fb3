"""When, and at which bound, a Wiener process first leaves an interval.

The process has drift `v` and an SD of 1 per unit time. Its bounds are 0 and `a`, and it starts at
`a * w`. Without drift, and with `a = 1`, the density of ending at the lower bound at time `u` is

    sum((w + 2k) exp(-(w + 2k)^2 / 2u), all integers k) / sqrt(2 pi u^3)      (quick for small u)
    = pi sum(k exp(-k^2 pi^2 u / 2) sin(k pi w), k >= 1)                      (quick for large u)
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

# At this scaled time six terms of the first series and three of the second are good to 1e-14.
_SWITCH = 0.47
_DECAY = np.pi**2 / 2
# Temporaries of this length stay in the processor's cache.
_BLOCK = 8192


def _in_blocks(function: Callable[..., np.ndarray], *arguments: ArrayLike) -> np.ndarray:
    """Broadcast the arguments, and apply an elementwise function to flat pieces of them."""
    blocks = np.nditer(
        [*(np.asarray(argument, dtype=float) for argument in arguments), None],
        flags=["external_loop", "buffered", "zerosize_ok"],
        order="C",
        buffersize=_BLOCK,
    )
    with blocks, np.errstate(all="ignore"):
        for *pieces, result in blocks:
            result[...] = function(*pieces)
        return blocks.operands[-1]


def _log_standard(u: np.ndarray, w: np.ndarray | float, cosine: np.ndarray | float) -> np.ndarray:
    """Return the log density in the module's docstring, given also `cos(pi * w)`.

    The first series is read at `min(u, _SWITCH)`, and the second gives only the factor by which
    the density falls from there. So they join without a step.
    """
    rate = 1 / np.minimum(u, _SWITCH)
    # The terms for k = -1 and 1, over that for 0. Their products give the others.
    minus, plus = np.exp(2 * (w - 1) * rate), np.exp(-2 * (w + 1) * rate)
    both = minus * plus
    step = minus * both
    early = (
        w
        + minus * (w - 2 + step * (w - 4 + (w - 6) * step * both))
        + plus * (w + 2 + (w + 4) * plus * both)
    )

    decay = -_DECAY * np.maximum(u - _SWITCH, 0)
    second = 4 * np.exp(-3 * _DECAY * _SWITCH) * cosine
    third = 3 * np.exp(-8 * _DECAY * _SWITCH) * (4 * cosine * cosine - 1)
    late = (1 + second * np.exp(3 * decay) + third * np.exp(8 * decay)) / (1 + second + third)
    return np.log(early * late * rate * np.sqrt(rate / (2 * np.pi))) + decay - w * w / 2 * rate


def _log_density(
    t: np.ndarray,
    is_upper: np.ndarray,
    v: np.ndarray,
    a: np.ndarray,
    w: np.ndarray,
    cosine: np.ndarray,
) -> np.ndarray:
    # The upper bound is the lower one of the mirrored process.
    side = 1 - 2 * is_upper
    v, w, area = side * v, is_upper + side * w, a * a
    found = _log_standard(t / area, w, side * cosine) - np.log(area) - v * (a * w + v * t / 2)
    if not (found < np.inf).all():
        # Valid arguments get here by overflow, or from a start that has rounded to a bound.
        valid = ~np.isnan(t + v) & (a >= 0) & (w >= 0) & (w <= 1)
        found[(t <= 0) | (valid & ~np.isfinite(found))] = -np.inf
    return found


def log_density(
    t: ArrayLike, is_upper: ArrayLike, v: ArrayLike, a: ArrayLike, w: ArrayLike
) -> np.ndarray:
    """Return the log of the joint density of the decision time `t` and the bound reached."""
    # The cosine is the dearest step, and `w` is often one number for all rows.
    with np.errstate(invalid="ignore"):
        cosine = np.cos(np.pi * np.asarray(w, dtype=float))
    return _in_blocks(_log_density, t, is_upper, v, a, w, cosine)


def _log_exprel(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log(special.exprel(-np.abs(x)))


def _upper_logit(v: np.ndarray, a: np.ndarray, w: np.ndarray) -> np.ndarray:
    z = 2 * v * a
    return special.logit(w) + _log_exprel(z * w) - _log_exprel(z * (w - 1))


def upper_logit(v: ArrayLike, a: ArrayLike, w: ArrayLike) -> np.ndarray:
    """Return the log odds of ending at the upper bound."""
    return _in_blocks(_upper_logit, v, a, w)


def _mean_time(v: np.ndarray, a: np.ndarray, w: np.ndarray) -> np.ndarray:
    # Mirrored so that the drift is upward, and nothing overflows.
    z, w = 2 * np.abs(v) * a, np.where(v < 0, 1 - w, w)
    whole = np.expm1(-z)
    # The mean distance travelled, over the drift.
    found = a * (np.expm1(-z * w) / whole - w) / np.abs(v)

    # That cancels as the drift vanishes, where its Taylor series takes over.
    weak = z < 0.1
    z, a, w = z[weak], a[weak], w[weak]
    term, power, series = np.ones_like(z), w, np.zeros_like(z)
    for k in range(2, 12):
        series += term * (1 - power)
        term, power = term * z / -(k + 1), power * w
    found[weak] = a * a * w * series / special.exprel(-z)
    return found


def mean_time(v: ArrayLike, a: ArrayLike, w: ArrayLike) -> np.ndarray:
    """Return the expected decision time, over both bounds."""
    return _in_blocks(_mean_time, v, a, w)


def _centred_times(rng: np.random.Generator, speed: np.ndarray) -> np.ndarray:
    """Draw the time to leave (-1, 1) from 0, which is independent of the side.

    The proposal is the time to reach the bound that the drift points to, were there no other.
    It is kept with the chance that the path missed the other, which averages a half or more.
    """
    times, waiting = np.empty(len(speed)), np.arange(len(speed))
    while len(waiting):
        z = speed[waiting]
        # An inverse Gaussian with mean 1 / z, in a form that holds at z = 0, as `rng.wald` doesn't.
        half = np.abs(rng.standard_normal(len(z))) / 2
        root = 1 / (half + np.sqrt(half * half + z)) ** 2
        times[waiting] = proposed = np.where(
            rng.random(len(z)) * (1 + z * root) <= 1, root, 1 / (z * (z * root))
        )
        # Outside these limits the chance is 1 or 0 to double precision.
        u = np.clip(proposed / 4, 0.01, 100)
        one_bound = -np.log(8 * np.pi * u * u * u) / 2 - 1 / (8 * u)
        waiting = waiting[rng.random(len(z)) >= np.exp(_log_standard(u, 0.5, 0.0) - one_bound)]
    return times


def _draw(rng: np.random.Generator, v: np.ndarray, a: np.ndarray, w: np.ndarray) -> np.ndarray:
    drift = v * a
    valid = np.isfinite(drift) & (a >= 0) & (w >= 0) & (w <= 1)
    place, times = w.copy(), np.zeros(len(w))
    moving = np.flatnonzero(valid & (w > 0) & (w < 1))
    # Each step leaves the widest interval centred on the path's place. It ends at the nearer bound
    # or doubles the distance from it. That uses up one binary digit, so the loop is bounded.
    while len(moving):
        here = place[moving]
        radius = np.minimum(here, 1 - here)
        z = drift[moving] * radius
        times[moving] += radius * (radius * _centred_times(rng, np.abs(z)))
        rises = rng.random(len(z)) * (1 + np.exp(-2 * z)) < 1
        place[moving] = here = here + np.where(rises, radius, -radius)
        moving = moving[(here > 0) & (here < 1)]
    # A time of zero would lose its sign.
    times = np.maximum(a * (a * times), np.finfo(float).tiny)
    return np.where(valid, (2 * place - 1) * times, np.nan)


def draw(rng: np.random.Generator, v: ArrayLike, a: ArrayLike, w: ArrayLike) -> np.ndarray:
    """Draw exact decision times, positive at the upper bound and negative at the lower.

    Parameters that are not finite, or are outside their range, give NaN.
    """
    return _in_blocks(lambda *block: _draw(rng, *block), v, a, w)
