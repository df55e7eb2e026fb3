"""K-fold cross-validation, by refitting."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError, SamplerError
from bayeslogit.fit.attempts import sample_with_retries
from bayeslogit.model import Description
from bayeslogit.model.spec import Spec
from bayeslogit.posterior import elpd
from bayeslogit.posterior.labels import listed
from bayeslogit.posterior.options import whole_number
from bayeslogit.posterior.prediction import Predictions
from bayeslogit.posterior.psis import log_mean_exp
from bayeslogit.runner import run_jobs
from bayeslogit.sampler import Settings

if TYPE_CHECKING:
    from bayeslogit.fit.bayesian import Fit
    from bayeslogit.fit.fitting import Model


def deal_folds(description: Description, by: str | None, k: int, seed: int) -> np.ndarray:
    """Return each row's fold, from 0."""
    groups = {block.group: block.codes for block in description.spec.blocks}
    known = {**dict(description.data.items()), **groups}
    if by is not None and not (isinstance(by, str) and by in known):
        raise BayesLogitError(
            f"`by` must be a grouping factor or column of the model ({listed(known)}), not {by!r}. "
            "The number of folds is `k`."
        )
    units = np.arange(len(description.index)) if by is None else pd.factorize(known[by])[0]
    if units.max() == 0:
        raise BayesLogitError("Cross-validation needs at least two rows or levels to leave out.")
    return (np.random.default_rng(seed).permutation(units.max() + 1) % k)[units]


def with_rows(spec: Spec, rows: np.ndarray) -> Spec:
    """Return the same model for some of its rows.

    Coding, priors and levels stay, so a level left without rows is sampled as a new one would be.
    """
    response = spec.response
    return replace(
        spec,
        response=replace(
            response,
            y=response.y[rows],
            trials=None if response.trials is None else response.trials[rows],
            weights=None if response.weights is None else response.weights[rows],
        ),
        predictors=tuple(
            replace(one, X=one.X[rows], offset=one.offset[rows]) for one in spec.predictors
        ),
        blocks=tuple(replace(one, codes=one.codes[rows], Z=one.Z[rows]) for one in spec.blocks),
    )


def _score_fold(job: tuple[Model, Settings, np.ndarray], seed: int) -> tuple[np.ndarray, bool]:
    model, settings, held_out = job
    description = model.description
    settings = replace(settings, seed=seed, cores=1, progress=False)
    attempt = sample_with_retries(description, with_rows(description.spec, ~held_out), settings)
    predictions = Predictions(description, attempt.draws, description.encoded)
    scores = elpd.by_row(predictions, log_mean_exp, np.flatnonzero(held_out))
    return scores, attempt.diagnostics.ok


def kfold(
    fit: Fit, by: str | None, k: int, seed: int, executor: Executor | None, progress: bool
) -> elpd.Elpd:
    if fit.settings is None:
        raise BayesLogitError("These draws were not sampled, so there are no settings to refit by.")
    description = fit.model.description
    folds = deal_folds(description, by, whole_number("k", k, 2), whole_number("seed", seed, 0))
    jobs = [(fit.model, fit.settings, folds == fold) for fold in range(folds.max() + 1)]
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
    if unsound := [fold for fold, (_, ok) in outcome.results.items() if not ok]:
        advice.append(
            f"The diagnostics of folds {listed(unsound)} show problems. Fit with more `draws` or "
            "a higher `adapt_delta`, and cross-validate that fit."
        )
    p = elpd.by_row(fit.predictions(), log_mean_exp) - scores
    method = f"{len(jobs)}-fold cross-validation" + f" by {by}" * (by is not None)
    return elpd.Elpd.of(
        description, method, {"elpd": scores, "p": p, "fold": folds}, " ".join(advice)
    )
