"""K-fold cross-validation, by refitting."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.assess import elpd
from bayeslogit.assess.psis import log_mean_exp
from bayeslogit.design.labels import as_labels
from bayeslogit.errors import BayesLogitError, SamplerError
from bayeslogit.fit.recipes import from_recipe, full_recipe
from bayeslogit.model import CheckedModel
from bayeslogit.model.spec import Response, Spec
from bayeslogit.predict.estimable import Estimable
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.observed import Units
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.runner import run_jobs
from bayeslogit.sampling import Settings
from bayeslogit.sampling.attempts import sample_with_retries
from bayeslogit.util.messages import listing
from bayeslogit.util.options import whole_number

_DEALT_TOGETHER = 2**22  # Observations. Among more, chance alone makes the folds even.


@dataclass(frozen=True, eq=False)
class Refit:
    """All that a worker needs to fit a model again. It is far smaller than the design matrices."""

    recipe: dict[str, Any]
    data: pd.DataFrame
    settings: Settings

    @classmethod
    def of(cls, model: CheckedModel, settings: Settings) -> Refit:
        return cls(full_recipe(model), model.data, settings)


def deal_folds(
    model: CheckedModel, units: Units, by: str | None, k: int, seed: int
) -> tuple[Units, np.ndarray]:
    """Return the observations, split so that each entry is in one fold, and those folds."""
    rng = np.random.default_rng(seed)
    levels = None if by is None else _levels(model, by, units.row)
    total = int(units.count.sum() if levels is None else levels.max() + 1)
    if total < 2:
        raise BayesLogitError("Cross-validation needs at least two trials or levels to leave out.")
    if levels is not None:
        return units, (rng.permutation(total) % k)[levels]
    units, pieces = _in_dealing_order(model, units), []
    for start in range(0, total, _DEALT_TOGETHER):
        size = min(total - start, _DEALT_TOGETHER)
        folds = rng.permutation(size) % k if size == total else rng.integers(k, size=size)
        entries = units.holding(start + np.arange(size))
        pieces.append(np.unique(entries * k + folds, return_counts=True))
    pairs, counts = np.concatenate(pieces, axis=1)
    return replace(units[pairs // k], count=counts.astype(float)), pairs % k


def _levels(model: CheckedModel, by: str, rows: np.ndarray) -> np.ndarray:
    """Number the rows' levels by their text, which no order of rows or categories changes."""
    known: dict[str, tuple[str, ...]] = {name: (name,) for name in model.table}
    known |= {name: group.columns for name, group in model.groups.items()}
    if not (isinstance(by, str) and by in known):
        raise BayesLogitError(
            f"`by` must be a grouping factor or column of the model ({listing(known, 20)}), "
            f"not {by!r}. The number of folds is `k`."
        )
    columns = {name: as_labels(model.table[name])[rows] for name in sorted(known[by])}
    ranks = {
        name: np.argsort(list(map(str, one.levels))).argsort()[one.codes]
        for name, one in columns.items()
    }
    return pd.DataFrame(ranks).groupby(list(ranks)).ngroup().to_numpy()


def _in_dealing_order(model: CheckedModel, units: Units) -> Units:
    """Sort by response and the frame's index: all that two models of one data set must share."""
    labels = pd.factorize(model.index, sort=True)[0]
    units = units[np.argsort(labels[units.row], kind="stable")]
    if units.trials is not None:
        return units
    outcomes = units.y
    if model.response.categories:  # The rarest goes first, however they are coded.
        outcomes = pd.factorize(outcomes)[0]
        outcomes = np.bincount(outcomes, units.count).argsort(kind="stable").argsort()[outcomes]
    return units[np.argsort(outcomes, kind="stable")]


def with_units(spec: Spec, units: Units) -> Spec:
    """Return the same model for some of its observations. The others' rows stay, and are empty.

    So coding, priors and levels stay too, and a level without trials is sampled as a new one is.
    """
    response, size = spec.response, len(spec.response.y)
    if response.trials is None or units.trials is not None:
        weights = np.bincount(units.row, units.weight, size)
        return replace(spec, response=replace(response, weights=weights))
    counts, powers = np.zeros((size, len(response.categories)), dtype=int), np.zeros(size)
    np.add.at(counts, (units.row, units.y), units.count.astype(int))
    powers[units.row] = units.power
    y = counts if response.y.ndim == 2 else counts[:, 1]
    return replace(spec, response=Response(y, response.categories, counts.sum(axis=1), powers))


def _score_fold(job: tuple[Refit, Units, np.ndarray], seed: int) -> tuple[np.ndarray, str]:
    """Return the held-out observations' scores, and advice if the refit had problems."""
    refit, units, held_out = job
    model = from_recipe(refit.recipe, refit.data)
    settings = replace(refit.settings, seed=seed, cores=1, progress=False)
    spec = with_units(model.spec, units[~held_out])
    attempt = sample_with_retries(model, spec, settings)
    predictions = RowPredictions(model, attempt.draws, model.encoded)
    problems = "" if attempt.diagnostics.ok else attempt.diagnostics.advice
    return elpd.by_unit(predictions, units[held_out], log_mean_exp), problems


def _is_left_to_the_prior(fit: Fitted, units: Units, held_out: np.ndarray) -> bool:
    X = {name: rows[units.row[held_out]] for name, rows in fit.checked.encoded.X.items()}
    return bool(Estimable(fit.observed, units.row[~held_out]).lacking(X, X).any())


def kfold(
    fit: Fitted,
    refit: Refit,
    by: str | None,
    k: int,
    unit: str,
    seed: int,
    executor: Executor | None,
    progress: bool,
) -> elpd.Elpd:
    k, seed = whole_number("k", k, 2), whole_number("seed", seed, 0)
    units, folds = deal_folds(fit.checked, elpd.units_of(fit, unit), by, k, seed)
    jobs = [(refit, units, folds == fold) for fold in range(folds.max() + 1)]
    outcome = run_jobs(
        _score_fold, jobs, seed=seed, executor=executor, progress=progress, description="Folds"
    )
    faults = "; ".join(f"fold {fold}: {fault}" for fold, fault in outcome.failures.items())
    if not outcome.results:
        raise SamplerError(f"No fold could be fitted ({faults}).")
    scores = np.full(len(folds), np.nan)
    for fold, (held_out_scores, _) in outcome.results.items():
        scores[folds == fold] = held_out_scores
    advice = []
    if faults:
        advice.append(f"The elpd is undefined ({faults}). `.pointwise` has the other folds' rows.")
    if unsound := [fold for fold, (_, problems) in outcome.results.items() if problems]:
        advice.append(
            f"The diagnostics of folds {listing(unsound)} show problems, so fit as they advise and "
            f"cross-validate that fit. In fold {unsound[0]}: {outcome.results[unsound[0]][1]}"
        )
    if blind := [n for n in range(len(jobs)) if _is_left_to_the_prior(fit, units, folds == n)]:
        advice.append(
            f"Folds {listing(blind)} hold all the data on some population-level effect, so the "
            "prior alone predicts it there. To predict new levels, make the factor a group term."
        )
    p = elpd.by_unit(fit.predictions(), units, log_mean_exp) - scores
    method = f"{len(jobs)}-fold cross-validation" + ("" if by is None else f" by {by}")
    columns = {"elpd": scores, "p": p, "fold": folds}
    return elpd.Elpd.of(fit, method, unit, units, columns, " ".join(advice))
