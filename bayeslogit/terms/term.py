"""What every kind of term provides, and what it is given to work with."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayeslogit.design.limits import check_magnitude
from bayeslogit.design.matrices import Design
from bayeslogit.design.variables import Evaluator
from bayeslogit.terms.parameter import Parameter
from bayeslogit.util.stan_source import StanSource

Positions = np.ndarray | slice
EVERY = slice(None)

# Pairs of a predictor's name and a new array to add to it: (draws, rows), or (rows,) if the same in
# every draw. Draws are adjacent in memory, so that each row's are later sorted in one run.
Addends = Iterator[tuple[str, np.ndarray]]
Contribution = Callable[[Positions, Positions], Addends]  # for some rows, under some draws

# Measured costs of a gradient in Stan, in nanoseconds for each element.
PRODUCT_COST = 0.3  # of data and a vector
GATHER_COST = 1.2
MATRIX_PRODUCT_COST = 0.7


@dataclass(frozen=True, eq=False)
class Coded:
    """A frame as one term sees it. Given the levels, its contribution is linear in `matrix`."""

    matrix: np.ndarray  # (rows, columns); or (draws, rows, columns) if each draw has its own rows
    # Each row's position among the term's levels and then `new_levels`. It has no axis if the rows
    # are all of one level, or the term has no levels.
    codes: np.ndarray = field(default_factory=lambda: np.array(0))
    new_levels: tuple[object, ...] = ()

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """Those that have a value for each row."""
        return (self.codes, self.matrix) if self.codes.ndim else (self.matrix,)


@dataclass(frozen=True, eq=False)
class Coder:
    """Makes the columns of one frame, once for all the terms that share them."""

    evaluator: Evaluator
    is_training: bool = False
    kept: Mapping[Term, np.ndarray] = field(default_factory=dict)  # masks of group terms' columns
    _made: dict[Design, np.ndarray] = field(default_factory=dict)

    def matrix(self, design: Design) -> np.ndarray:
        if design not in self._made:
            self._made[design] = matrix = design.matrix(self.evaluator)
            if self.evaluator.finite:
                check_magnitude(matrix, design.columns, too_small=self.is_training)
        return self._made[design]


class PooledDraws:
    """Each parameter's draws, by name, with the chains end to end."""

    def __init__(self, by_chain: Mapping[str, np.ndarray], seed: bytes) -> None:
        self._by_chain, self._seed = by_chain, seed
        self._derived: dict[Hashable, Any] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        return self.derived(name, lambda: pooled(self._by_chain[name]))

    def derived[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return something that depends on the draws alone, worked out once."""
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def generator(self, *keys: object) -> np.random.Generator:
        """Return a random stream that depends on the seed and the keys, and on nothing else."""
        digest = hashlib.sha256(self._seed + repr(keys).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest))


class Term(ABC):
    """A part of one linear predictor, or of several."""

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """What it adds to the model's unknowns."""

    @property
    @abstractmethod
    def designs(self) -> tuple[tuple[str, Design], ...]:
        """The variables that it reads, with the predictor that each set of them adds to."""

    @abstractmethod
    def code(self, coder: Coder) -> Coded:
        """Code a frame, as the training rows were coded."""

    @abstractmethod
    def contribution(self, coded: Coded, draws: PooledDraws) -> Contribution:
        """Prepare to work out what it adds to the coded rows, a few at a time."""

    @abstractmethod
    def stan(
        self,
        predictor: str,
        coded: Coded,
        rows: np.ndarray,
        source: StanSource,
        places: Mapping[str, str],
    ) -> Iterator[str]:
        """Yield vectors that add up to its part of one predictor at those rows, as Stan.

        It declares its data in `source`, and takes whichever form costs least. A parameter goes by
        its own name, unless `places` says where its values are.
        """


def pooled(values: np.ndarray) -> np.ndarray:
    """Merge the leading (chain, draw) axes into one."""
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def product(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Multiply a `Coded.matrix` by values (draws, columns, ...), giving (draws, rows, ...)."""
    if matrix.ndim == 3:
        return np.einsum("drc,dc...->dr...", matrix, values)
    return np.tensordot(matrix, values, (1, 1)).swapaxes(0, 1)


def effect_name(predictor: str, column: str) -> str:
    """Return a coefficient's name as brms writes it, without `b_`."""
    return column if predictor == "mu" else f"{predictor}_{column}"


def dpar_of(predictor: str) -> str | None:
    """Return the `dpar` by which a prior selects a predictor's parameters."""
    return None if predictor == "mu" else predictor
