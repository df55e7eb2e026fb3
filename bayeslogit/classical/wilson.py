"""Wilson score intervals, and Wallis's regression of log-odds weighted by them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.classical.glm_fit import GlmFit
from bayeslogit.classical.regression import glm
from bayeslogit.errors import DataError
from bayeslogit.families.left_side import is_count
from bayeslogit.model.formulas import check_formulas
from bayeslogit.results import display
from bayeslogit.results.summaries import critical_value
from bayeslogit.util.digits import figure
from bayeslogit.util.options import known_options

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMULA = "successes | trials(trials) ~ x"


@dataclass(frozen=True, repr=False)
class WilsonRegression:
    """The curve ``inv_logit(slope * (x - midpoint))``, beside the binomial fit of the same points.

    Attributes
    ----------
    slope, intercept : float
        In log-odds.
    midpoint : float
        Where the curve is one half; NaN if it is flat.
    r2 : float
        Weighted, on the logit scale. Wallis asks for 0.75 to claim a direction and 0.95 to quote
        the slope.
    dropped : int
        How many points were at 0 or 1, and so had no weight.
    points : DataFrame
        Each point's `x`, proportion `p`, its Wilson limits `lower` and `upper`, `logit`,
        `half_width` on that scale, `weight`, whether it was `used`, and the `fitted` proportion.
    binomial : GlmFit
        The maximum-likelihood fit, which uses every point.
    """

    slope: float
    intercept: float
    r2: float
    points: pd.DataFrame
    binomial: GlmFit
    _xlabel: str

    @property
    def midpoint(self) -> float:
        return self._midpoint(self.intercept, self.slope)

    @property
    def dropped(self) -> int:
        return int((~self.points["used"]).sum())

    @property
    def table(self) -> pd.DataFrame:
        """Both methods' `slope`, `intercept` and `midpoint`, and the `points` that each used."""
        intercept, slope = self.binomial.maximum.coefficients
        rows = [
            (self.slope, self.intercept, self.midpoint, len(self.points) - self.dropped),
            (slope, intercept, self._midpoint(intercept, slope), len(self.points)),
        ]
        methods = pd.Index(["Wilson", "binomial"], name="method")
        return pd.DataFrame(rows, methods, ["slope", "intercept", "midpoint", "points"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the points, their Wilson intervals and both curves, and return the axes."""
        from bayeslogit.plots.classical import plot_wilson

        x = np.linspace(self.points["x"].min(), self.points["x"].max(), 200)
        curves = {
            method: special.expit(line["intercept"] + line["slope"] * x)
            for method, line in self.table.iterrows()
        }
        return plot_wilson(self.points, pd.DataFrame(curves, x), self._xlabel, ax)

    def _midpoint(self, intercept: float, slope: float) -> float:
        rise = abs(slope) * np.ptp(self.points["x"])
        return -intercept / slope if rise > 1e-12 else np.nan  # Less is rounding error.

    def __repr__(self) -> str:
        return display.as_text(
            self.table,
            f"Weighted r² = {figure(self.r2)}. Dropped {self.dropped} of {len(self.points)} "
            "points, for being at 0 or 1.",
            "With few trials a point, Wilson regression's slope is biased towards zero.",
        )


@known_options
def wilson_interval(successes: Any, trials: Any, *, prob: float = 0.95) -> tuple[Any, Any]:
    """Return the lower and upper Wilson score limits of `successes / trials`.

    Each argument is a number or an array. There is no continuity correction.
    """
    try:
        k, n = np.broadcast_arrays(np.asarray(successes, float), np.asarray(trials, float))
    except TypeError, ValueError:
        raise DataError("`successes` and `trials` must be numbers, equally many of each.") from None
    wrong = ~(is_count(k) & is_count(n) & (k <= n) & (n > 0))
    if wrong.any():
        raise DataError(
            f"There cannot be {k[wrong][0]:g} successes in {n[wrong][0]:g} trials. Give whole "
            "counts, not proportions, with at least one trial."
        )
    z = critical_value(prob)
    reach = z * np.sqrt(k * (n - k) / n + z**2 / 4) + z**2 / 2
    # In this form, the limits are exactly 0 and 1 at the ends.
    return k**2 / (n * (k + reach)), 1 - (n - k) ** 2 / (n * (n - k + reach))


@known_options
def wilson_regression(
    x: Any, successes: Any, trials: Any, *, prob: float = 0.95
) -> WilsonRegression:
    """Fit a line to observed log-odds, weighting each by its Wilson interval's inverse square.

    Points at 0 or 1 are dropped. That, and weights that depend on the data, flatten the slope: by
    about a quarter at 10 trials a point. So the result has the binomial fit beside it.

    Parameters
    ----------
    x, successes, trials : array-like
        A value for each point, paired by position. `trials` may be one number for all.
    prob : float
        The intervals' probability, which changes the weights slightly.
    """
    given = {"x": x, "successes": successes, "trials": trials}
    try:
        frame = pd.DataFrame({name: getattr(one, "array", one) for name, one in given.items()})
    except TypeError, ValueError:
        raise DataError(
            "`x`, `successes` and `trials` must have one value for each point."
        ) from None
    if frame["successes"].dtype.kind == "f" and (frame["successes"] % 1 > 0).any():
        raise DataError(
            "`successes` must be whole numbers. For proportions p, give np.round(p * trials)."
        )
    model = check_formulas(_FORMULA, frame, "binomial", None, "treatment", None)
    if model.factors:
        raise DataError("`x` holds labels. Convert it to numbers with pd.to_numeric.")
    x_values, k, n = (model.data[name].to_numpy(float) for name in given)
    points = pd.DataFrame(weigh_points(x_values, k, n, prob), model.index)
    intercept, slope, r2 = weighted_line(
        *points.loc[points["used"], ["x", "logit", "weight"]].to_numpy().T
    )
    points["fitted"] = special.expit(intercept + slope * x_values)
    label = getattr(x, "name", None)
    return WilsonRegression(
        slope, intercept, r2, points, glm(_FORMULA, frame), "x" if label is None else str(label)
    )


def weigh_points(
    x: np.ndarray, successes: np.ndarray, trials: np.ndarray, prob: float
) -> dict[str, np.ndarray]:
    """Return the columns of `WilsonRegression.points` that do not depend on the line."""
    lower, upper = wilson_interval(successes, trials, prob=prob)
    p = successes / trials
    with np.errstate(divide="ignore"):
        half_width = 2 * np.arcsinh(critical_value(prob) / (2 * np.sqrt(trials * p * (1 - p))))
    return {
        "x": x,
        "p": p,
        "lower": lower,
        "upper": upper,
        "logit": special.logit(p),
        "half_width": half_width,
        "weight": half_width**-2,
        "used": np.isfinite(half_width),
    }


def weighted_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """Return the intercept, slope and r² of weighted least squares."""
    if len(np.unique(x)) < 2:
        raise DataError(
            "Wilson regression drops points at 0 or 1, and needs two different x among the rest; "
            f"there are {len(np.unique(x))}. Pool neighbouring points, or use bl.brm."
        )
    if np.ptp(y) == 0:
        return float(y[0]), 0.0, np.nan
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weights)
    slope = xy / xx
    return float(np.average(y - slope * x, weights=weights)), float(slope), float(slope * xy / yy)
