"""The distribution of the response in each row of a frame."""

import hashlib
import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayeslogit.errors import DataError
from bayeslogit.families import Conditional
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.predict.engine import LinearPredictors, Prediction, pool
from bayeslogit.terms import Encoded
from bayeslogit.util.distinct import first_alike
from bayeslogit.util.messages import listing
from bayeslogit.util.options import one_of

_SIMULATED_TOGETHER = 16  # Rows that share a random stream.


class RowPredictions:
    """The response's distribution in each of some coded rows, worked out a few rows at a time."""

    def __init__(
        self,
        model: CheckedModel,
        draws: Draws,
        encoded: Encoded,
        new_levels: str = "error",
        seed: int | None = None,
    ) -> None:
        one_of("new_levels", new_levels, ("error", "sample", "zero"))
        self.checked, self.encoded = model, encoded
        self.count = math.prod(draws.shape)
        if new_levels == "error":
            _refuse_new_levels(encoded)
        elif new_levels == "zero":
            terms = tuple((term, replace(coded, new_levels=())) for term, coded in encoded.terms)
            encoded = replace(encoded, terms=terms)
        self._draws = pool(model, draws, seed)
        self.predictors = LinearPredictors(model, self._draws, encoded)

    def __len__(self) -> int:
        return len(self.encoded.index)

    def at(self, rows: np.ndarray) -> Conditional:
        """Return the distribution at those positions, with a leading axis of draws."""
        return self.prediction(rows).conditional()

    def prediction(self, rows: np.ndarray) -> Prediction:
        trials = None if self.encoded.trials is None else self.encoded.trials[rows]
        known = {name: values[rows] for name, values in self.encoded.known.items()}
        return replace(self.predictors.at(rows), trials=trials, known=known)

    def simulate(self, rows: np.ndarray) -> np.ndarray:
        """Return simulated responses, (draws, rows, ...), the same whichever rows are asked for."""
        size = _SIMULATED_TOGETHER
        batches, place = np.unique(rows // size, return_inverse=True)
        simulated = [
            self.checked.family.draw(
                self._draws.generator(self._rows_digest, int(batch)),
                self.at(np.arange(batch * size, min((batch + 1) * size, len(self)))),
            )
            for batch in batches
        ]
        return np.concatenate(simulated, axis=1)[:, place * size + rows % size]

    @property
    def _inputs(self) -> list[np.ndarray]:
        """All that a row's distribution depends on. Their order is part of the random seed."""
        levels_first = sorted(self.encoded.terms, key=lambda pair: -pair[1].codes.ndim)
        arrays = [array for _, coded in levels_first for array in coded.arrays]
        arrays += self.encoded.known.values()
        return arrays if self.encoded.trials is None else [*arrays, self.encoded.trials]

    def alike(self, *others: np.ndarray) -> np.ndarray:
        """Return for each row the first with its distribution and its values of `others`."""
        return first_alike([*self._inputs, *others])

    @cached_property
    def _rows_digest(self) -> str:
        # Other rows get other noise, or it would cancel in a difference of two predictions.
        unseen = [coded.new_levels for coded in self.encoded.groups.values()]
        digest = hashlib.sha256(repr(unseen).encode())
        for array in self._inputs:
            digest.update(array.tobytes())
        return digest.hexdigest()


def _refuse_new_levels(encoded: Encoded) -> None:
    for term, coded in encoded.groups.items():
        if coded.new_levels:
            raise DataError(
                f"The grouping factor {term.group!r} has levels that the fit has not seen: "
                f"{listing(coded.new_levels)}. It knows {listing(term.levels)}. Pass "
                'new_levels="sample" to draw their effects from the fitted distribution, or '
                'new_levels="zero" for a typical level.'
            )
