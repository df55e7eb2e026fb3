"""The last step of the map to the coefficients, which bends them into their priors' ranges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayeslogit.priors.limits import Limit
from bayeslogit.util.stan_source import number

_FAR = 1e3  # widths. A value is not measured from a bound further off, which would cost it digits.


@dataclass(frozen=True, eq=False)
class Bend:
    """A softplus at each end of a limit's range. It leaves `centre` alone, with a slope of 1."""

    limit: Limit
    centre: float
    ends: tuple[float, float]  # of the range there
    width: float  # for a constant, the SD of the coordinate that it leaves unused

    def statements(self, j: int, free: str) -> Iterator[str]:
        """Yield Stan that sets `bent[j]` from `free`, and adds the log Jacobian."""
        bent, width = f"bent[{j}]", number(self.width)
        low, high = _extreme("max", self.limit.lows), _extreme("min", self.limit.highs)
        below, above = (
            (self.centre - self.ends[0]) / self.width,
            (self.ends[1] - self.centre) / self.width,
        )
        has_low, has_high = np.isfinite(below), np.isfinite(above)
        # How far the softplus's argument lies from the value, in widths, at the centre.
        lead = np.log(-np.expm1(-below)) - np.log(-np.expm1(-above))
        slope = (
            special.expit(below + lead) * special.expit(above - lead) * -np.expm1(-below - above)
        )
        centre = f"({number(self.centre)})"
        step = number(self.width * slope)
        yield f"real reach_{j} = ({free} - {centre}) / {step} + ({number(lead)});"
        # In widths: how far it is inside each end.
        over, under, jacobian = f"over_{j}", f"under_{j}", [number(-np.log(slope))]
        if has_low:
            yield f"real {over} = reach_{j} + ({centre} - {low}) / {width};"
            jacobian.append(f"log_inv_logit({over})")
        if has_high:
            yield f"real {under} = ({high} - {centre}) / {width} - reach_{j};"
            jacobian.append(f"log_inv_logit({under})")
        if has_low and has_high:
            jacobian.append(f"log1m_exp(({low} - {high}) / {width})")
        raised, lowered = (
            f" + log1p_exp(-{over})" * int(has_low),
            f" - log1p_exp(-{under})" * int(has_high),
        )
        if min(below, above) > _FAR:
            yield f"{bent} = {centre} + {width} * (reach_{j}{raised}{lowered});"
        elif below < above:
            yield f"{bent} = {low} + {width} * (log1p_exp({over}){lowered});"
        else:
            yield f"{bent} = {high} + {width} * (-log1p_exp({under}){raised});"
        yield f"log_jacobian += {' + '.join(jacobian)};"


@dataclass(frozen=True, eq=False)
class Bends:
    """The bends in turn. All else follows each one's move, along its regression on that value."""

    each: list[Bend]
    rows: np.ndarray  # (bend, theta)
    rows_of_b: np.ndarray  # the same, for the model's own columns
    directions: np.ndarray  # (theta, bend). Each leaves the earlier bends' values alone.
    # By component, (effect, bend): the effects' moves times their precision.
    pulls: list[np.ndarray]


def _extreme(function: str, bounds: np.ndarray) -> str:
    """Return Stan for the tightest of a limit's bounds on one side."""
    sums = [
        " + ".join(
            [number(first), *(f"({number(w)}) * bent[{j}]" for j, w in enumerate(rest, 1) if w)]
        )
        for first, *rest in bounds
    ]
    return f"{function}([{', '.join(sums)}]')" if len(sums) > 1 else f"({''.join(sums)})"
