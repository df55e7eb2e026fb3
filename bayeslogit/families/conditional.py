"""The distribution of each row's response, given values of everything that it depends on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayeslogit.families.links import Link


@dataclass(frozen=True)
class Conditional:
    """The distribution of each row's response, for any leading shape of draws."""

    link: Link
    eta: np.ndarray  # (..., rows); or (..., rows, categories - 1) if `eta_by_category`
    parameters: Mapping[str, np.ndarray] = field(default_factory=dict)  # broadcast to (..., rows)
    thresholds: np.ndarray | None = None  # (..., categories - 1)
    trials: np.ndarray | None = None  # (rows,); None is one trial a row
    # By row, from the response's additions: se, lb, ub, cens, y2, and a slider's low and high.
    known: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def trial_counts(self) -> np.ndarray:
        return np.ones(1, dtype=int) if self.trials is None else self.trials.astype(int)

    def flattened(self, shape: tuple[int, ...], kept: np.ndarray) -> Conditional:
        """Return it for some of the responses in an array of that shape, as one axis of rows."""

        def some(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, shape)[kept]

        return Conditional(
            self.link,
            self.eta[kept],
            {name: some(values) for name, values in self.parameters.items()},
            trials=None if self.trials is None else some(self.trials),
            known={name: some(values) for name, values in self.known.items()},
        )
