"""The delta method, for any quantity that can be computed under a set of parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.posterior.derived import Derived
from bayeslogit.posterior.estimates import Estimates
from bayeslogit.posterior.summaries import check_prob

# In standard errors. A central difference this wide errs by about 1e-8 from the curvature, and by
# less from rounding.
_STEP = 1e-4


def critical_value(prob: float, df: float = np.inf) -> float:
    """Return how many standard errors a two-sided interval reaches: 1.96 for 0.95."""
    return float(special.stdtrit(df, (1 + check_prob(prob)) / 2))


def parameter_sets(estimate: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Return the estimate, then a step up, then down, each column of the covariance's root."""
    return np.vstack([estimate, estimate + _STEP * root.T, estimate - _STEP * root.T])


@dataclass(frozen=True, eq=False)
class DeltaSummariser:
    """Estimates, standard errors and symmetric intervals from values under `parameter_sets`."""

    parameters: int
    df: float  # Of Student's t; infinite for the normal distribution.

    @property
    def shape(self) -> tuple[int, int]:
        return 1, 1 + 2 * self.parameters

    def headings(self, prob: float) -> tuple[str, str, str, str]:
        return "estimate", "se", "lower", "upper"

    def columns(self, values: np.ndarray, prob: float) -> dict[str, np.ndarray]:
        values = np.asarray(values, dtype=float)
        estimate, (up, down) = values[:, 0], np.split(values[:, 1:], 2, axis=1)
        with np.errstate(invalid="ignore"):  # An infinite value has no standard error.
            se = np.linalg.norm(up - down, axis=1) / (2 * _STEP)
        reach = critical_value(prob, self.df) * se
        columns = (estimate, se, estimate - reach, estimate + reach)
        return dict(zip(self.headings(prob), columns, strict=True))


class BackTransformed(Derived):
    """Estimates whose intervals are made on the link scale, so that they stay in range."""

    sel = Estimates.sel  # Unlike Derived's, it keeps the class.

    def __init__(
        self,
        direct: Estimates,
        linear: Estimates,
        inverse: Callable[[np.ndarray], np.ndarray],
        trials: np.ndarray | None,
    ) -> None:
        vars(self).update(vars(direct))
        self._inverse = inverse
        # As extra columns, these follow their rows through a selection.
        self.extra = {
            "eta": linear.table["estimate"].to_numpy(),
            "spread": linear.table["se"].to_numpy(),
            "trials": np.ones(len(linear)) if trials is None else trials,
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        table = super().table
        eta, spread, trials = (table.pop(name) for name in ("eta", "spread", "trials"))
        reach = critical_value(self.prob) * spread
        table["lower"] = trials * self._inverse(eta - reach)
        table["upper"] = trials * self._inverse(eta + reach)
        return table
