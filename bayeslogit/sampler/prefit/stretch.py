"""Find a latent scale whose unit the data cannot see.

If an ordinal model's `disc` has an intercept, stretching the thresholds and all that makes up
`mu` while lowering that intercept changes no probability. The posterior is then a long funnel. So
the pre-fit holds one gap between thresholds still, and the program lets that gap stretch the rest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslogit.sampler.prefit.beliefs import Beliefs
from bayeslogit.sampler.ragged import joined
from bayeslogit.sampler.rows import Rows
from bayeslogit.sampler.unknowns import Unknowns

# A prior more precise than this sets the unit well enough by itself.
_FIRM_PRIOR = 25


@dataclass(frozen=True, eq=False)
class Stretch:
    at: int  # the place in x of the threshold above the gap
    shift: np.ndarray  # how x moves with the log of the unit, where it is not multiplied
    error: float  # roughly the posterior SD of that log


def find_stretch(unknowns: Unknowns, rows: Rows, prior: Beliefs) -> Stretch | None:
    main, *others = unknowns.spec.predictors
    cuts = unknowns.thresholds
    if cuts.stop - cuts.start < 2 or not others or not len(rows) or main.offset.any():
        return None
    (disc,) = others
    X = disc.X - unknowns.column_means[disc.name]
    shift = np.zeros(unknowns.P)
    shift[unknowns.coefficients[disc.name]] = lowering = -np.linalg.lstsq(X, np.ones(len(X)))[0]
    firmness = shift**2 @ prior.precision(prior.centre)
    if not np.allclose(X @ lowering, -1) or firmness > _FIRM_PRIOR:
        return None
    counts = np.bincount(rows.y.astype(int), rows.weight, minlength=cuts.stop - cuts.start)
    at = cuts.start + 1 + int(np.argmax(counts[1 : cuts.stop - cuts.start]))
    shift[cuts.start + 1 : cuts.stop] = 1
    shift[at] = 0
    return Stretch(at, shift, (firmness + len(main.columns) + 4) ** -0.5)


def stretch_data(unknowns: Unknowns, stretch: Stretch | None) -> dict[str, Any]:
    """Return the program's data about the stretch."""
    in_x = np.zeros(unknowns.P)
    in_x[unknowns.coefficients[unknowns.main[0]]] = 1
    in_x[unknowns.thresholds][:1] = 1
    blocks = unknowns.spec.blocks
    sds = [unknowns.owners(block) == 0 for block in blocks]
    effects = [np.repeat(mask, len(b.levels)) for mask, b in zip(sds, blocks, strict=True)]
    return {
        "stretch_at": stretch.at + 1 if stretch else 0,
        "is_stretched": joined([in_x, *sds, *effects]),
        "stretch_shift": stretch.shift if stretch else np.zeros(unknowns.P),
    }
