"""Likelihoods in Stan for all rows at once, which are quicker than a family's own expression.

Each takes the rows, declares the data that it needs, and returns the rows of the data that `eta`
is wanted for, with its statements. It returns None for a model that it does not suit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.families.links import Link
from bayeslogit.util.stan_source import StanSource

# Chances are quicker than their logarithms, but a product of four underflows below about -700.
_LEAST_LOG_CHANCE = -100


@dataclass(frozen=True, eq=False)
class Rows:
    """Single trials. Counted outcomes and repeated rows are one trial with a weight."""

    source: np.ndarray  # a row of the data with this design
    cell: np.ndarray  # equal where the design is
    y: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def taken(self, order: np.ndarray) -> Rows:
        return Rows(self.source[order], self.cell[order], self.y[order], self.weight[order])

    def pooled(self) -> tuple[Rows, np.ndarray]:
        """Return each cell's mean and total weight, and each row's position among the cells."""
        _, first, cell = np.unique(self.cell, return_index=True, return_inverse=True)
        cell, first = np.argsort(np.argsort(first))[cell], np.sort(first)
        weight = np.bincount(cell, self.weight)
        mean = np.bincount(cell, self.weight * self.y) / weight
        return Rows(self.source[first], self.cell[first], mean, weight), cell


@dataclass(frozen=True, eq=False)
class Estimate:
    """How the rows stand at the pre-fit's estimate."""

    least_log_density: float
    is_above: np.ndarray | None  # whether each rating's thresholds lie above its prediction


@dataclass(frozen=True, eq=False)
class Observations:
    """What a likelihood is written for. The main linear predictor is `eta` in Stan."""

    rows: Rows
    link: Link
    categories: int
    values: Mapping[str, str]  # Stan for each auxiliary parameter: a real, or a vector if predicted
    linear: Mapping[str, str]  # the name of the linear predictor of each that has one
    source: StanSource
    estimate: Estimate

    def by_row(self, name: str, values: np.ndarray, about: str = "") -> str:
        return self.source.declare(name, values, about, rows="N")

    def weights(self, rows: Rows) -> str:
        return self.by_row("weight", rows.weight, "how many observations each row stands for")

    def vector(self, parameter: str) -> str:
        value = self.values[parameter]
        return value if parameter in self.linear else f"rep_vector({value}, N)"

    @property
    def may_underflow(self) -> bool:
        return self.estimate.least_log_density < _LEAST_LOG_CHANCE


Written = tuple[np.ndarray, list[str]]
Tuned = Callable[[Observations], Written | None]


def normal(seen: Observations, name: str = "y") -> Written:
    cells, cell = seen.rows.pooled()
    squares = np.bincount(cell, seen.rows.weight * (seen.rows.y - cells.y[cell]) ** 2)
    y = seen.by_row(name, cells.y, "the mean of the observations with one design")
    variance = seen.by_row("variance", squares / cells.weight, "their variance about it")
    form, sigma = _with_scale(seen, "pooled_normal")
    return cells.source, [f"{y} ~ {form}({seen.weights(cells)}, {variance}, eta, {sigma});"]


def lognormal(seen: Observations) -> Written:
    return normal(replace(seen, rows=replace(seen.rows, y=np.log(seen.rows.y))), "log_y")


def student(seen: Observations) -> Written:
    y, weight = seen.by_row("y", seen.rows.y), seen.weights(seen.rows)
    form, sigma = _with_scale(seen, "weighted_student_t")
    if "nu" in seen.linear:
        form, sigma = "weighted_student_t_by_row", seen.vector("sigma")
    return seen.rows.source, [f"{y} ~ {form}({weight}, {seen.values['nu']}, eta, {sigma});"]


def _with_scale(seen: Observations, form: str) -> tuple[str, str]:
    if "sigma" in seen.linear:
        return f"{form}_log_scale", seen.linear["sigma"]
    return form, seen.values["sigma"]


def _pooled_counts(seen: Observations) -> tuple[np.ndarray, str, str]:
    cells, _ = seen.rows.pooled()
    y = seen.by_row("y", cells.y, "the mean of the counts with one design")
    return cells.source, y, seen.weights(cells)


def poisson(seen: Observations) -> Written:
    source, y, weight = _pooled_counts(seen)
    return source, [f"{y} ~ pooled_poisson_log({weight}, eta);"]


def negbinomial(seen: Observations) -> Written | None:
    if "shape" in seen.linear:
        return None
    source, y, weight = _pooled_counts(seen)
    counts, position = np.unique(seen.rows.y, return_inverse=True)
    count = seen.source.declare("count", counts.astype(int))
    frequency = seen.source.declare("frequency", np.bincount(position, seen.rows.weight))
    arguments = f"{weight}, {count}, {frequency}, eta, {seen.values['shape']}"
    return source, [f"{y} ~ pooled_neg_binomial_log({arguments});"]


def bernoulli(seen: Observations) -> Written | None:
    return None if seen.may_underflow else _by_chance(seen, "{chance}")


def psychometric(seen: Observations) -> Written:
    rates = f"{seen.vector('guess')}, {seen.vector('lapse')}"
    return _by_chance(seen, f"with_lapses({{y}}, {{chance}}, {rates})")


def _by_chance(seen: Observations, form: str) -> Written:
    rows = seen.rows.taken(np.argsort(seen.rows.weight != 1, kind="stable"))
    y, weight, fours = seen.by_row("y", rows.y), seen.weights(rows), np.sum(rows.weight == 1) // 4
    chance = form.format(y=y, chance=f"bernoulli_{seen.link.name}_chance({y}, eta)")
    total = f"weighted_sum_of_logs(chance, {weight}, {fours})"
    return rows.source, [f"vector[N] chance = {chance};", f"target += {total};"]


def cumulative(seen: Observations) -> Written | None:
    if seen.may_underflow:
        return None
    assert seen.estimate.is_above is not None
    last = seen.categories - 1
    is_end = (seen.rows.y == 0) | (seen.rows.y == last)
    order = np.argsort(is_end, kind="stable")
    rows, inner = seen.rows.taken(order), np.count_nonzero(~is_end)
    y = rows.y.astype(int)
    is_mirrored = np.where(is_end, seen.rows.y > 0, seen.estimate.is_above)[order]
    upper = np.where(is_mirrored, last + y, y + 1)
    lower = np.where(is_mirrored, last + y + 1, y)[:inner]
    which = seen.source.declare("which", np.append(upper, lower), "each rating's thresholds")
    sign = seen.by_row("sign", np.where(is_mirrored, -1.0, 1.0))
    gaps = f"threshold_gaps(thresholds, {which}, {sign}, eta)"
    if "disc" in seen.linear:
        disc = seen.values["disc"]
        gaps = f"append_row({disc}, head({disc}, {inner})) .* {gaps}"
    elif seen.values["disc"] != "1.0":
        gaps = f"{seen.values['disc']} * {gaps}"
    below = seen.link.stan.format(gaps)
    return rows.source, [f"target += weighted_cumulative_lpdf({below} | {seen.weights(rows)});"]


def categorical(seen: Observations) -> Written | None:
    return None if seen.may_underflow else _by_softmax(seen, "eta")


def _by_softmax(seen: Observations, scores: str) -> Written:
    cells, counts = _counts_by_cell(seen)
    order = np.argsort(-counts, axis=1, kind="stable")
    y = seen.by_row("y", np.take_along_axis(counts, order, 1), "counts, the largest first")
    places = seen.source.declare(
        "order", (order.T * len(cells) + np.arange(len(cells))).ravel() + 1
    )
    return cells.source, [f"{y} ~ pooled_categorical_logit({places}, {scores});"]


def _counts_by_cell(seen: Observations) -> tuple[Rows, np.ndarray]:
    cells, cell = seen.rows.pooled()
    counts = np.zeros((len(cells), seen.categories))
    np.add.at(counts, (cell, seen.rows.y.astype(int)), seen.rows.weight)
    return cells, counts


def _sharpened(seen: Observations, gaps: str, index: str = "") -> str:
    disc = seen.values["disc"]
    return gaps if disc == "1.0" else f"{disc}{index * ('disc' in seen.linear)} .* {gaps}"


def sequential(sign: int) -> Tuned:
    """Each category that a rating reaches is one binary trial: to stop there, or to go on."""

    def form(seen: Observations) -> Written:
        cells, counts = _counts_by_cell(seen)
        beyond = counts[:, :0:-1].cumsum(axis=1)[:, ::-1]
        trials = np.stack([counts[:, :-1], beyond][::sign])
        y, cell, step = np.nonzero(trials)
        order = np.argsort(trials[y, cell, step] != 1, kind="stable")
        y, cell, step = y[order], cell[order], step[order]
        declare, weights = seen.source.declare, trials[y, cell, step]
        row = f"[{declare('trial_row', cell + 1)}]"
        gaps = f"(eta{row} - thresholds[{declare('trial_step', step + 1)}])"
        gaps = f"vector[{len(y)}] gap = {'-' * (sign < 0)}{_sharpened(seen, gaps, row)};"
        weight, link = declare("weight", weights), seen.link.name
        if seen.may_underflow:
            trial = f"{weight}[n] * bernoulli_{link}_lpmf({declare('y', y)}[n] | gap[n])"
            return cells.source, [gaps, f"for (n in 1:{len(y)}) target += {trial};"]
        chance = f"bernoulli_{link}_chance({declare('y', y.astype(float))}, gap)"
        total = f"weighted_sum_of_logs({chance}, {weight}, {np.sum(weights == 1) // 4})"
        return cells.source, [gaps, f"target += {total};"]

    return form


def adjacent(seen: Observations) -> Written:
    categories = seen.categories
    passed = "append_row(0, cumulative_sum(thresholds))'"
    scores = (
        f"(eta * linspaced_row_vector({categories}, 0, {categories - 1}) - rep_matrix({passed}, N))"
    )
    if "disc" in seen.linear:
        scores = f"rep_matrix({seen.values['disc']}, {categories}) .* {scores}"
    else:
        scores = _sharpened(seen, scores)
    return _by_softmax(seen, scores)
