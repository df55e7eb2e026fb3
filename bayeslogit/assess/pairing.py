"""Matching the observations that two models were scored on, or saying why that cannot be done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.predict.observed import Units
from bayeslogit.util.distinct import first_alike
from bayeslogit.util.messages import listing

Pair = tuple[np.ndarray, np.ndarray]  # something about each of two models' entries


@dataclass(frozen=True, eq=False)
class Scores:
    """One model's elpd for a single observation of each entry, with all that identifies it."""

    units: Units
    elpd: np.ndarray
    folds: np.ndarray
    predictors: pd.DataFrame  # the fitted rows, under the frame's own index
    categories: tuple[object, ...]
    lumped: float  # how many are censored, or at a value that has a probability and not a density


def differences(first: Scores, second: Scores, both: str) -> Pair:
    """Return the second's elpd minus the first's, and how many observations have each value.

    Observations pair if their response, fold and shared columns agree. Where that leaves a choice
    that matters, their rows' positions or labels must settle it.
    """
    models = first, second
    shared = _shared_columns(models)
    matched = False
    for keys in _matches(models, list(shared.values()), by_fold=True):
        _require_alike_lumps(first, second, both)
        if gaps := _gaps(models, keys):
            return gaps
        matched = True
    if matched:
        raise BayesLogitError(
            f"{both} have their rows in another order or under other labels, and the columns that "
            "they share do not tell which row is which. Fit both to one frame."
        )
    if any(_matches(models, list(shared.values()), by_fold=False)):
        raise BayesLogitError(
            f"{both} were cross-validated in different folds. Give `kfold` the same `seed` for "
            "both, and fit both to frames with the same index."
        )
    rows, others = (one.predictors.index[np.unique(one.units.row)] for one in models)
    if len(rows) != len(others) or not rows.isin(others).all() or not others.isin(rows).all():
        raise BayesLogitError(
            f"{both} were fitted to different rows ({len(rows)} and {len(others)}, told apart by "
            "the frame's index). Fit both to one frame, after dropping each row that has a "
            "missing value in either model."
        )
    if any(_matches(models, [], by_fold=False)):
        differing = [n for n in shared if not any(_matches(models, [shared[n]], by_fold=False))]
        # Columns that tell every row from every other show that the rest were merely recoded.
        agreeing = [codes for name, codes in shared.items() if name not in differing]
        for keys in list(_matches(models, agreeing, by_fold=True))[-1:] if agreeing else ():
            by_content = _combined([*agreeing, _outcomes(models, keys) or keys])[0]
            if len(np.unique(by_content)) == len(by_content) and (gaps := _gaps(models, keys)):
                return gaps
        raise BayesLogitError(
            f"{both} have different values of {listing(differing or shared)} beside the same "
            "responses, so their rows seem to differ. Fit both to one frame, and give a recoded "
            "column a name of its own."
        )
    raise BayesLogitError(
        f"{both} predict different responses, trials or weights, so they are not on one "
        'scale. Model the same column of the same rows; for its logarithm use family="lognormal".'
    )


def _require_alike_lumps(first: Scores, second: Scores, both: str) -> None:
    if not np.isclose(first.lumped, second.lumped):
        raise BayesLogitError(
            f"Of {both}, one gives a probability to responses that are censored or lie at an end "
            "of the scale, where the other gives a density. Those are not on one scale. Give both "
            "the same cens() and families with the same ends, or compare them by `fit.check()`."
        )


def _joint(columns: Sequence[pd.Series] | Sequence[pd.Index], models: Sequence[Scores]) -> Pair:
    """Code a value of each model's rows alike, and return the codes of their entries."""
    codes = pd.factorize(pd.concat([pd.Series(one.to_numpy()) for one in columns]))[0]
    return codes[models[0].units.row], codes[len(columns[0]) + models[1].units.row]


def _shared_columns(models: Sequence[Scores]) -> dict[str, Pair]:
    """Code the columns that both use, but for any that was centred or recoded between the fits."""
    first, second = (one.predictors for one in models)
    shared = {}
    for name in first.columns.intersection(second.columns):
        codes = _joint([first[name], second[name]], models)
        mine, theirs = map(np.unique, codes)
        recoded = 2 * len(np.intersect1d(mine, theirs)) <= max(len(mine), len(theirs))
        numeric = all(one[name].dtype.kind in "if" for one in (first, second))
        if recoded and numeric and len(mine) > 1 and first.index.equals(second.index):
            # New values that do not follow the old are those of other rows.
            recoded = abs(first[name].rank().corr(second[name].rank())) > 0.5
        if not recoded:
            shared[name] = codes
    return shared


def _combined(parts: Sequence[Pair]) -> Pair:
    size = len(parts[0][0])
    codes = first_alike([np.concatenate(part) for part in parts])
    return codes[:size], codes[size:]


def _matches(models: Sequence[Scores], columns: list[Pair], *, by_fold: bool) -> Iterator[Pair]:
    """Yield each way of keying the entries under which both models have the same observations."""
    first, second = (one.units for one in models)
    indexes = [one.predictors.index for one in models]
    positions = [[(first.row, second.row)]] if indexes[0].equals(indexes[1]) else []
    for rows in [*positions, [_joint(indexes, models)], []]:
        keys = _combined([(first.power, second.power), *columns, *rows])
        if (outcomes := _outcomes(models, keys)) is None:
            return
        keys = _combined([keys, outcomes])
        if by_fold:
            mine, theirs = (
                _renumbered(one.folds, range(one.folds.max() + 1), key, one.units)
                for one, key in zip(models, keys, strict=True)
            )
            keys = _combined([keys, (mine, theirs)])
        size = len(first) + len(second)
        tallies = np.bincount(keys[0], first.count, size), np.bincount(keys[1], second.count, size)
        if np.array_equal(*tallies):
            yield keys


def _outcomes(models: Sequence[Scores], keys: Pair) -> Pair | None:
    """What was predicted, in a form that does not depend on how the categories were coded."""
    found = []
    for model, key in zip(models, keys, strict=True):
        units, categories = model.units, model.categories
        if units.trials is not None:
            y = units.y[:, np.argsort(list(map(str, categories)))] if units.y.ndim == 2 else units.y
            found.append(np.column_stack([y, units.trials]))
        elif all(one.categories for one in models):
            found.append(_renumbered(units.y, categories, key, units)[:, None])
        elif categories and all(isinstance(one, Real) for one in categories):
            found.append(np.array(categories)[units.y, None])
        else:
            found.append(units.y[:, None])
    return (found[0], found[1]) if found[0].shape[1] == found[1].shape[1] else None


def _renumbered(
    codes: np.ndarray, labels: Sequence[object], keys: np.ndarray, units: Units
) -> np.ndarray:
    """Number categories or folds by which observations they hold, whatever they were called."""
    marks = pd.util.hash_array(keys) % 2**20 + 1  # Small enough for exact sums.
    contents = np.bincount(codes, units.count * marks, len(labels))
    return np.lexsort([np.array(list(map(str, labels))), -contents]).argsort()[codes]


def _gaps(models: Sequence[Scores], keys: Pair) -> Pair | None:
    """Subtract within each key, which needs no further pairing if one model's elpd is constant."""
    ends = [
        pd.Series(one.elpd).groupby(key).agg(["min", "max"])
        for one, key in zip(models, keys, strict=True)
    ]
    constant = [
        pd.Series(np.isclose(one["min"], one["max"], rtol=1e-8, equal_nan=True), one.index)
        for one in ends
    ]
    if not (constant[0] | constant[1]).all():
        return None
    first, second = models
    mine, theirs = ~constant[0][keys[0]].to_numpy(), constant[0][keys[1]].to_numpy()
    gaps = [
        ends[1]["min"][keys[0][mine]].to_numpy() - first.elpd[mine],
        second.elpd[theirs] - ends[0]["min"][keys[1][theirs]].to_numpy(),
    ]
    counts = [first.units.count[mine], second.units.count[theirs]]
    return np.concatenate(gaps), np.concatenate(counts)
