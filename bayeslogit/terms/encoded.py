"""A frame as every term of a model sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit.terms.group import GroupEffects
from bayeslogit.terms.population import Offset, PopulationEffects
from bayeslogit.terms.term import Coded, Term


@dataclass(frozen=True, eq=False)
class Encoded:
    """A frame as numbers."""

    index: pd.Index
    terms: tuple[tuple[Term, Coded], ...]  # without the group terms that were left out
    trials: np.ndarray | None = None  # None unless the family has trials and the frame gives them
    known: Mapping[str, np.ndarray] = field(default_factory=dict)  # as in `Conditional`

    @cached_property
    def X(self) -> dict[str, np.ndarray]:
        """Each predictor's population-level design."""
        return {t.predictor: c.matrix for t, c in self.terms if isinstance(t, PopulationEffects)}

    @cached_property
    def offset(self) -> dict[str, np.ndarray]:
        return {t.predictor: c.matrix[:, 0] for t, c in self.terms if isinstance(t, Offset)}

    @cached_property
    def groups(self) -> dict[GroupEffects, Coded]:
        return {term: coded for term, coded in self.terms if isinstance(term, GroupEffects)}
