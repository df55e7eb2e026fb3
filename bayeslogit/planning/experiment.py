"""One design, ready to be simulated and refitted in any process."""

import hashlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.coefficients.hypotheses import hypothesis
from bayeslogit.errors import BayesLogitError, BayesLogitWarning, DataError
from bayeslogit.evidence.factors import Evidence
from bayeslogit.evidence.marginal import coefficients_of
from bayeslogit.evidence.tested import Terms
from bayeslogit.fit import Fit, Model
from bayeslogit.model import CheckedModel, rebuild
from bayeslogit.model.draws import Draws
from bayeslogit.model.prior_draws import draw_prior
from bayeslogit.planning.responses import Limits, draw_response, with_response
from bayeslogit.planning.truths import draw_truth, zeroed
from bayeslogit.results.estimates import Estimates
from bayeslogit.sampling import Settings
from bayeslogit.util.messages import listing

Measure = str | Sequence[str] | Mapping[Any, str] | Callable[[Fit], Estimates]
EFFECT, NO_EFFECT = "effect", "no effect"


@dataclass(frozen=True, eq=False)
class Experiment:
    """Holds only plain data, so that every executor can send it to a worker."""

    recipe: Mapping[str, Any]
    frame: pd.DataFrame  # The design, with a response that only stands in.
    population: Draws | None  # None for the prior.
    limits: Limits  # at which responses are censored

    def simulate(self, seed: int | None, without: Sequence[str] = ()) -> tuple[pd.DataFrame, Fit]:
        """Return simulated data, and a fit whose one draw is the truth behind them.

        The coefficients in `without` are zero in that truth.
        """
        design, rng = rebuild(self.recipe, self.frame), np.random.default_rng(seed)
        if self.population is None:
            truth = draw_prior(design.spec, rng)
        else:
            truth = draw_truth(self.population, design, rng)
        truth = zeroed(truth, design, without)
        data = with_response(self.frame, design, draw_response(design, truth, rng), self.limits)
        known = Fit(Model.of(design), truth)
        known.stream = int(rng.integers(2**31))
        return data, known

    def model_of(self, data: pd.DataFrame, truth: Fit) -> CheckedModel:
        """Return the model of simulated data."""
        model = rebuild(self.recipe, data)
        seen = model.response.categories
        if absent := [label for label in truth.checked.response.categories if label not in seen]:
            raise DataError(
                f"No simulated response was {listing(absent)}, so the model would differ."
            )
        return model


@dataclass(frozen=True)
class Analysis:
    """What is done with each simulated data set."""

    measure: Measure
    prob: float
    null: float
    sampling: Mapping[str, Any]

    def estimates(self, fit: Fit) -> Estimates:
        # Not by `fit.hypothesis`, which would also work out an equality's Bayes factor.
        measure = self.measure
        result = measure(fit) if callable(measure) else hypothesis(fit, measure, None, "coef")
        if not isinstance(result, Estimates):
            raise BayesLogitError(
                f"`measure` returned a {type(result).__name__}. It must return estimates, as "
                "`fit.hypothesis(...)` and `bl.boundary(fit, ...)` do; leave off `.table`."
            )
        return result.interval(self.prob)

    def rehearse(self, experiment: Experiment) -> tuple[pd.Index, str]:
        """Return the measure's labels, and a digest of all that the results depend on.

        Functions cannot be compared, so the measure's result on a known truth stands for it.
        """
        data, truth = experiment.simulate(0)
        result = self.estimates(truth)
        hypotheses = None if callable(self.measure) else self.measure
        settings = (
            experiment.recipe,
            hypotheses,
            self.prob,
            self.null,
            sorted(self.sampling.items()),
        )
        return result.labels, _digest(settings, data, truth.draws(), result.table)

    def __call__(self, experiment: Experiment, seed: int) -> dict[str, list[Any]]:
        """Run one replication. Return columns with a row for each quantity, as JSON holds them."""
        data, truth = experiment.simulate(seed)
        model = experiment.model_of(data, truth)
        # The table counts unconverged fits, and the data are the model's own.
        with warnings.catch_warnings(action="ignore", category=BayesLogitWarning):
            fit = Model.of(model).fit(**self.sampling, seed=seed, cores=1, progress=False)
        true, found = self.estimates(truth), self.estimates(fit)
        if not found.labels.equals(true.labels):
            raise BayesLogitError("`measure` must give the same rows for every fit.")
        table = found.table
        *_, lower, upper = found.summariser.headings(self.prob)
        detected = (table[lower] > self.null) | (table[upper] < self.null)
        if "probability" in table:
            detected = detected.where(table.probability.isna(), table.probability > self.prob)
        return {
            "truth": true.values[0].astype(float).tolist(),
            "median": table["median"].tolist(),
            "lower": table[lower].tolist(),
            "upper": table[upper].tolist(),
            "detected": detected.tolist(),
            "converged": [bool(fit.diagnostics.ok)] * len(table),
        }


@dataclass(frozen=True)
class Weighing:
    """A term's Bayes factor, for data simulated with its effect and for data without."""

    term: object

    def _truths(self, experiment: Experiment) -> dict[str, list[str]]:
        """Return the coefficients that are set to zero under each truth."""
        design, population = rebuild(experiment.recipe, experiment.frame), experiment.population
        test = Terms.of(design, self.term)
        test.require_stated(design)
        if population is None or (coefficients_of(design, population) @ test.rows.T).any():
            return {EFFECT: [], NO_EFFECT: test.names}
        return {NO_EFFECT: []}

    def rehearse(self, experiment: Experiment) -> tuple[pd.Index, str]:
        """Return the truths' labels, and a digest of all that the results depend on."""
        truths, (data, truth) = self._truths(experiment), experiment.simulate(0)
        settings = experiment.recipe, self.term, truths
        return pd.Index(truths, name="truth"), _digest(settings, data, truth.draws())

    def __call__(self, experiment: Experiment, seed: int) -> dict[str, list[Any]]:
        found = []
        for without in self._truths(experiment).values():
            model = experiment.model_of(*experiment.simulate(seed, without))
            model.require_varying_response()
            evidence = Evidence(model, Settings(seed=seed, cores=1, progress=False))
            with warnings.catch_warnings(action="ignore", category=BayesLogitWarning):
                found.append(evidence.for_terms(self.term))
        return {
            "log": [one.log for one in found],
            "error": [one.error for one in found],
            "converged": [not one.advice for one in found],
        }


def _digest(settings: object, *tables: pd.DataFrame) -> str:
    # Rounded, so that a run can resume on another machine.
    texts = [table.to_csv(float_format="%.8g") for table in tables]
    return hashlib.sha256(repr((settings, texts)).encode()).hexdigest()
