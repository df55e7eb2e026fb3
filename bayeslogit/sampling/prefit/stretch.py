"""Find what stretches a whole latent scale: its coefficients, SDs and effects together.

If an ordinal model's `disc` has an intercept, stretching the thresholds and all that makes up
`mu` while lowering that intercept changes no probability. The posterior is then a long funnel. So
the pre-fit holds one gap between thresholds still, and the program lets that gap stretch the rest.

A psychometric curve must be steeper, for every listener, as its asymptotes close in. So there the
scale follows the guess and lapse rates.
"""

from dataclasses import dataclass

import numpy as np

from bayeslogit.families.tuned import Rows
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.sampling.prefit.prior import WorkingPrior

# A prior more precise than this sets the unit well enough by itself.
_FIRM_PRIOR = 25


@dataclass(frozen=True, eq=False)
class HeldGap:
    at: int  # the place in theta of the threshold above the gap
    shift: np.ndarray  # how theta moves with the log of the unit, where it is not multiplied
    error: float  # roughly the posterior SD of that log


def find_held_gap(unknowns: Unknowns, rows: Rows, prior: WorkingPrior) -> HeldGap | None:
    main, *others = unknowns.spec.predictors
    cuts = unknowns.increasing
    precisions = [name for name, one in unknowns.parameters.items() if one.is_precision]
    precision = next((one for one in others if one.name in precisions), None)
    if cuts.stop - cuts.start < 2 or not precision or not len(rows) or main.offset.any():
        return None
    X = unknowns.X[precision.name]
    shift = np.zeros(unknowns.P)
    shift[unknowns.coefficients[precision.name]] = lowering = -np.linalg.lstsq(X, np.ones(len(X)))[
        0
    ]
    firmness = (prior.rows @ shift) ** 2 @ prior.weights(prior.peak)
    if not np.allclose(X @ lowering, -1) or firmness > _FIRM_PRIOR or prior.pins_the_unit:
        return None
    counts = np.bincount(rows.y.astype(int), rows.weight, minlength=cuts.stop - cuts.start)
    at = cuts.start + 1 + int(np.argmax(counts[1 : cuts.stop - cuts.start]))
    shift[cuts.start + 1 : cuts.stop] = 1
    shift[at] = 0
    return HeldGap(at, shift, (firmness + len(main.columns) + 4) ** -0.5)
