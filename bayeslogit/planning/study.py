"""`Study`: a model, the designs under consideration, and what is taken to be true."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from bayeslogit.coefficients.parameters import summary_parameters
from bayeslogit.design.frames import as_frame
from bayeslogit.errors import BayesLogitError, PriorError
from bayeslogit.fit import Fit, Model
from bayeslogit.model import CheckedModel, rebuild
from bayeslogit.planning import truths
from bayeslogit.planning.experiment import Analysis, Experiment, Measure, Weighing
from bayeslogit.planning.power import EvidencePower, Power
from bayeslogit.planning.responses import (
    censoring_limits,
    made_up,
    with_response,
    with_stand_in,
    written_out,
)
from bayeslogit.results.summaries import check_prob
from bayeslogit.runner import Checkpoint, Outcome, run_jobs
from bayeslogit.util.files import PathLike, as_path
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options, refuse_unknown, whole_number

type Truth = Mapping[str, float] | pd.Series
_SAMPLING_OPTIONS = ("chains", "draws", "warmup", "adapt_delta", "max_treedepth", "engine")


class Study:
    """An experiment that has not been run yet.

    Every simulated experiment has new listeners, items and other groups, drawn from the true SDs
    and correlations.

    Parameters
    ----------
    formula : str or list of str
        As for `brm`. It both makes the data and analyses them.
    design : DataFrame, or dict of them
        A row for each trial; it needs no response column. To compare designs, give a dict from a
        label, such as the number of listeners, to each. A row whose `weights()` column holds a
        whole number is that many rows.
    truth : dict or "prior"
        Values by the names of a fit's summary (`b_x`, `sd_L__Intercept`, `sigma`); correlations
        are 0 unless given. With `"prior"`, each experiment draws its own from the model's priors.
    categories : list, optional
        The possible responses of an ordinal or categorical model, in order; or a diffusion
        model's two choices, the lower bound's first.
    limits : pair, optional
        With `cens()`: the values below and above which a response is censored, or None.
    **options
        `family`, `link`, `prior`, `default_priors`, `contrasts` and `success`, as for `Model`.
    """

    def __init__(
        self,
        formula: str | Sequence[str],
        design: Any,
        truth: Truth | str,
        *,
        categories: Sequence[object] | None = None,
        limits: tuple[float | None, float | None] | None = None,
        **options: Any,
    ) -> None:
        from_prior = isinstance(truth, str) and truth == "prior"
        chosen = {} if from_prior else _as_values(truth)
        ends = censoring_limits(formula, limits, None)
        self._experiments: dict[Hashable, Experiment] = {}
        for label, rows in _labelled(design, formula).items():
            frame = with_stand_in(rows, formula, options.get("family", "gaussian"), categories)
            model = Model(formula, frame, **options).checked
            _require_complete(model, frame)
            if from_prior:
                _require_drawable_priors(model, frame, stands_in=frame is not rows)
            population = None if from_prior else truths.population(model, chosen, None)
            self._experiments[label] = Experiment(model.recipe, frame, population, ends)

    @classmethod
    def from_pilot(
        cls,
        pilot: Fit,
        design: Any,
        truth: Truth | None = None,
        *,
        limits: tuple[float | None, float | None] | None = None,
    ) -> Self:
        """Plan with a pilot's model, taking each experiment's truth from one of its draws.

        The pilot's uncertainty is carried into the result. Values in `truth`, such as the smallest
        effect of interest, replace the pilot's; they are in the pilot's coding. With `cens()`,
        responses are censored at `limits`: by default the pilot's, if all its rows share them.
        """
        if not isinstance(pilot, Fit):
            raise BayesLogitError("The pilot must be a Bayesian fit. Make one with `bl.brm`.")
        fitted, study = pilot.model.checked, cls.__new__(cls)
        chosen = {} if truth is None else _as_values(truth)
        named = summary_parameters(fitted, pilot.parameter_draws, implied=True)
        draws = pd.DataFrame({name: values.ravel() for name, values in named.items()})
        population = truths.population(fitted, chosen, draws)
        ends = censoring_limits(fitted.formulas, limits, fitted.response)
        study._experiments = {}
        for label, rows in _labelled(design, fitted.formulas).items():
            categories = fitted.response.categories
            frame = with_stand_in(
                rows,
                fitted.formulas,
                fitted.family.name,
                categories,
                is_slider="low" in fitted.coding.known,
            )
            model = rebuild(fitted.recipe, frame)
            _require_complete(model, frame)
            recoded = truths.recode(population, fitted, model)
            study._experiments[label] = Experiment(fitted.recipe, frame, recoded, ends)
        return study

    @known_options
    def simulate(self, design: Hashable = None, *, seed: int | None = None) -> pd.DataFrame:
        """Return one simulated data set. If there are several designs, give one's label."""
        if design is None and len(self._experiments) == 1:
            (design,) = self._experiments
        if not isinstance(design, Hashable) or design not in self._experiments:
            raise BayesLogitError(f"Say which design to simulate: {listing(self._experiments)}.")
        seed = None if seed is None else whole_number("seed", seed, 0)
        return self._experiments[design].simulate(seed)[0]

    def power(
        self,
        measure: Measure,
        *,
        replications: int = 200,
        prob: float = 0.95,
        null: float = 0.0,
        seed: int | None = None,
        executor: Executor | None = None,
        folder: PathLike | None = None,
        progress: bool = True,
        **sampling: Any,
    ) -> Power:
        """Simulate and refit each design many times; report power, interval width and coverage.

        Parameters
        ----------
        measure : str, list, dict or callable
            Hypotheses, as for `Fit.hypothesis`, or a function from a fit to estimates, such as
            `lambda fit: bl.boundary(fit, "vtl")`.
        prob : float
            The probability of the equal-tailed intervals. A hypothesis with `<` or `>` is detected
            when its posterior probability is above this.
        null : float
            Any other quantity is detected when its interval excludes this value.
        executor : concurrent.futures.Executor, optional
            By default, one local process for each core. A seed gives the same results on any.
        folder : path, optional
            Keeps each replication as it finishes. The same call then resumes, and a call with
            more `replications` adds to them.
        **sampling
            `chains`, `draws`, `warmup`, `adapt_delta`, `max_treedepth` and `engine`, for every
            refit.
        """
        own = ("replications", "prob", "null", "seed", "executor", "folder", "progress")
        refuse_unknown("Study.power", sampling, (*own, *_SAMPLING_OPTIONS))
        if not (isinstance(null, Real) and np.isfinite(null)):
            raise BayesLogitError(f"`null` must be a number, not {null!r}.")
        analysis = Analysis(measure, check_prob(prob), float(null), sampling)
        outcome, labels = self._run(analysis, replications, seed, executor, folder, progress)
        return Power(outcome, labels, analysis)

    @known_options
    def bayes_factor(
        self,
        term: str | Sequence[str],
        *,
        threshold: float = 10.0,
        replications: int = 200,
        seed: int | None = None,
        executor: Executor | None = None,
        folder: PathLike | None = None,
        progress: bool = True,
    ) -> EvidencePower:
        """Report how often each design gives a term's Bayes factor past a threshold, either way.

        Each replication simulates one data set from the study's truth and one with the term at
        zero. The options that are not listed here are those of `power`.

        Parameters
        ----------
        term : str or list of str
            As for `Fit.bayes_factor`. The study's `prior` must state its prior.
        threshold : float
            A Bayes factor of at least this is evidence for the term, and one of at most its
            reciprocal is evidence against it.
        """
        if not (isinstance(threshold, Real) and 1 < threshold < np.inf):
            raise BayesLogitError(f"`threshold` must be a number above 1, not {threshold!r}.")
        outcome, labels = self._run(Weighing(term), replications, seed, executor, folder, progress)
        return EvidencePower(outcome, labels, float(threshold))

    def _run(
        self,
        analysis: Analysis | Weighing,
        replications: int,
        seed: int | None,
        executor: Executor | None,
        folder: PathLike | None,
        progress: bool,
    ) -> tuple[Outcome[dict[str, Any]], dict[Hashable, pd.Index]]:
        count = whole_number("replications", replications, 1)
        # A rehearsal on a known truth finds a mistake in the call before anything is fitted.
        rehearsals = {label: analysis.rehearse(one) for label, one in self._experiments.items()}
        identity = repr([(label, digest) for label, (_, digest) in rehearsals.items()])
        checkpoint = None if folder is None else Checkpoint(as_path(folder), identity)
        with warnings.catch_warnings():  # Restores filters that an executor's threads may tangle.
            outcome = run_jobs(
                analysis,
                [*self._experiments.values()] * count,
                seed=seed,
                executor=executor,
                checkpoint=checkpoint,
                progress=progress,
                description="Replications",
            )
        return outcome, {label: rows for label, (rows, _) in rehearsals.items()}


def _labelled(design: Any, formula: str | Sequence[str]) -> dict[Hashable, pd.DataFrame]:
    if not isinstance(design, Mapping):
        design = {"planned": design}
    if not design:
        raise BayesLogitError("The dict of designs is empty. Give at least one.")
    return {label: written_out(as_frame(rows).copy(), formula) for label, rows in design.items()}


def _as_values(truth: object) -> dict[str, float]:
    if not isinstance(truth, Mapping | pd.Series):
        raise BayesLogitError(
            "`truth` is a dict of values by parameter name, or 'prior'. To plan from a fit, use "
            "`Study.from_pilot(fit, design)`."
        )
    return dict(truth.items())


def _require_complete(model: CheckedModel, frame: pd.DataFrame) -> None:
    if dropped := len(frame) - len(model.index):
        raise BayesLogitError(f"{dropped:,} rows of the design have missing values. Drop them.")


def _require_drawable_priors(model: CheckedModel, frame: pd.DataFrame, *, stands_in: bool) -> None:
    if (flat := model.priors.prior.str.startswith("flat")).any():
        raise PriorError(
            f"Nothing can be drawn from the flat prior of {listing(flat.index[flat])}. Give each a "
            "proper prior."
        )
    if stands_in and not model.family.response.has_categories:
        y = model.response.y
        shares = np.resize([0.7, 0.9, 0.95], len(y))
        y = made_up(model.family, model.response.known, shares, 10 * np.abs(y).max())
        other = rebuild(model.recipe, with_response(frame, model, y))
        if (moved := other.priors.prior != model.priors.prior).any():
            raise PriorError(
                f"The default priors of {listing(moved.index[moved])} are scaled by the response, "
                "which the design does not have. Give each a prior."
            )
