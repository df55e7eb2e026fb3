"""Predictions for the cells of a grid, under every draw."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.formula import names_in
from bayeslogit.predict.averaging import Averager
from bayeslogit.predict.engine import LinearPredictors, Prediction, pool, stand_ins
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Grid
from bayeslogit.predict.quantities import behind_mean
from bayeslogit.terms import Coded, Encoded, GroupEffects, Term
from bayeslogit.terms.term import EVERY, Positions

_MOST_SHARED = 1000  # Points, in a design that is kept for other cells.


class Cells:
    """The cells of a grid, in order."""

    def __init__(self, fit: Fitted, grid: Grid) -> None:
        self.fit, self.grid = fit, grid
        self.averager = Averager(grid)
        self.draws = pool(fit.checked, fit.parameter_draws, fit.stream)
        self._designs: dict[object, Encoded] = {}

    def __iter__(self) -> Iterator[Cell]:
        return (Cell(self, values) for values in self.grid.cells)

    def cautions(
        self, unlabelled: str, points: Mapping[str, np.ndarray], used: tuple[str, ...] | None = None
    ) -> list[str]:
        """Warn of the cells whose predictions at those points rest on the prior alone."""
        estimable = self.fit.estimable
        used = behind_mean(self.fit.checked) if used is None else used
        if not estimable.unseen:
            return []
        designs = (self.shared_design(values, points).X for values in self.grid.cells)
        lacking = [estimable.lacking(X, used).any() for X in designs]
        return estimable.cautions(self.grid.labels(unlabelled), lacking)

    def shared_design(self, values: Mapping[str, Any], points: Mapping[str, np.ndarray]) -> Encoded:
        """Code the points once for all the listeners who differ only in their effects."""
        model = self.fit.checked
        key = (
            tuple(values.get(name) for name in (*model.numbers, *model.factors)),
            tuple((name, tuple(one.tolist())) for name, one in points.items()),
        )
        if key not in self._designs:
            self._designs[key] = self.averager.design(values, points)
        return self._designs[key]


class Cell:
    """One cell, which can be asked about any values of the columns that the call varies."""

    def __init__(self, cells: Cells, values: Mapping[str, Any]) -> None:
        self.fit, self._cells, self._values = cells.fit, cells, values
        self._levels = [self._level(*slot) for slot in cells.averager.slots]

    def _level(self, term: Term, averaged: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the level that a term is at, as `Coded` has it, or None if it adds nothing."""
        if not isinstance(term, GroupEffects):
            return {}
        keys, choice = term.grouping.keys, self._cells.grid.groups[term.group]
        key = tuple({**self._values, **averaged}.get(name) for name in term.grouping.columns)
        if choice == "own":
            return {"codes": np.array(keys.index(key))} if key in keys else None
        return {"codes": np.array(len(keys)), "new_levels": (key,)}

    def at(self, points: Mapping[str, np.ndarray], chosen: Positions = EVERY) -> Prediction:
        """Predict at points of shape (points,) or, each chosen draw at its own, (draws, points)."""
        shape = next((one.shape for one in points.values()), (1,))
        design = self._design(points, shape)
        found = self._predict(design, lambda rows: rows.reshape(*shape, rows.shape[1]), chosen)
        return replace(found, known=self._known(points, shape))

    def _known(
        self, points: Mapping[str, np.ndarray], shape: tuple[int, ...]
    ) -> dict[str, np.ndarray]:
        """Return the limits and ends that are made from columns which the cell sets."""
        model, known = self.fit.checked, {}
        given: dict[str, Any] = {n: one for n, one in self._values.items() if isinstance(one, Real)}
        given |= points
        for name in stand_ins(model).keys() & model.coding.known.keys():
            node = model.coding.known[name]
            if (names := names_in(node)) and set(names) <= set(given):
                columns = {one: np.broadcast_to(given[one], shape).ravel() for one in names}
                known[name] = self.fit.covariates.on_scale(node, columns).reshape(shape)
        return known

    def rise(self, name: str, ends: np.ndarray) -> np.ndarray:
        """Return one level's change in the linear predictor between two values of a column.

        The design is differenced, so the rest of the predictor costs no precision however large.
        """
        design = self._design({name: ends}, ends.shape)
        return self._predict(design, lambda rows: np.diff(rows, axis=0), EVERY).linear()

    def _design(self, points: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> Encoded:
        model, cells = self.fit.checked, self._cells
        if len(shape) == 1 and shape[0] <= _MOST_SHARED:
            design = cells.shared_design(self._values, points)
        else:
            flat = {name: one.ravel() for name, one in points.items()}
            design = cells.averager.design(self._values, flat)
        undefined = (np.isnan(X.sum(axis=1) + design.offset[name]) for name, X in design.X.items())
        if len(shape) == 1 and all(rows.all() for rows in undefined):
            values = {**self._values, **{name: one[0] for name, one in points.items()}}
            shown = ", ".join(
                f"{name} = {values[name]:g}" for name in model.numbers if name in values
            )
            raise BayesLogitError(
                f"The formula is undefined at {shown}, as a logarithm is at zero. Choose other "
                "values with `at`."
            )
        return design

    def _predict(
        self, design: Encoded, arrange: Callable[[np.ndarray], np.ndarray], chosen: Positions
    ) -> Prediction:
        cells = self._cells
        terms = tuple(
            (term, Coded(arrange(coded.matrix), **level))
            for (term, coded), level in zip(design.terms, self._levels, strict=True)
            if level is not None
        )
        averaged = [group for group, choice in cells.grid.groups.items() if choice == "average"]
        encoded = replace(design, terms=terms)
        return LinearPredictors(self.fit.checked, cells.draws, encoded, averaged).at(EVERY, chosen)
