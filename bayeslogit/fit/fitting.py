"""`Model` and `Fit`, each of which leads to the other, and the shortcuts `brm` and `load`."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from bayeslogit.assess import checks, elpd, variation
from bayeslogit.assess.cautions import cautions
from bayeslogit.assess.diagnostics import GREATEST_TREEDEPTH, Diagnostics, diagnose
from bayeslogit.coefficients import hypotheses, parameters
from bayeslogit.coefficients.levels import level_coefficients, level_notes
from bayeslogit.design.codings import ContrastsOption
from bayeslogit.errors import (
    BayesLogitError,
    BayesLogitWarning,
    ConvergenceWarning,
    DataWarning,
    StorageError,
    warn,
)
from bayeslogit.evidence.factors import Evidence
from bayeslogit.evidence.results import BayesFactor, MarginalLikelihood, PriorSweep
from bayeslogit.fit import folds, storage
from bayeslogit.fit.changes import changes, priors_differ
from bayeslogit.fit.idata import data_tree
from bayeslogit.fit.recipes import from_recipe, full_recipe
from bayeslogit.model import CheckedModel, build_model
from bayeslogit.model.draws import Draws
from bayeslogit.predict import effects
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Listener
from bayeslogit.predict.means import means, slopes
from bayeslogit.predict.named import At, By
from bayeslogit.priors import Prior
from bayeslogit.results import display
from bayeslogit.results.estimates import Estimates
from bayeslogit.results.heading import fact_lines, model_heading
from bayeslogit.results.summaries import DrawSummariser
from bayeslogit.sampling import Settings, engines, program_of
from bayeslogit.sampling.attempts import sample_with_retries
from bayeslogit.util.files import PathLike, check_destination
from bayeslogit.util.options import known_options, one_of, switch, whole_number

if TYPE_CHECKING:
    import xarray as xr

_LARGEST_SEED = 2**32 - 1
_MOST_CHAINS = 256
_MOST_ITERATIONS = 10_000_000
_MOST_PRINTED = 200


class Model:
    """A model, checked against its data.

    Parameters
    ----------
    formula : str or list of str
        As in brms. Later items predict or fix other parameters: `["y ~ x", "sigma ~ x"]`.
    data : DataFrame
        It is copied, never changed. Rows with a missing value in a used column are dropped.
    family, link : str
        The response's distribution, and its link if not the family's usual one.
    prior : list of `bl.prior(...)`
    default_priors : {"scaled", "brms"}
        For the parameters that `prior` leaves out: proper priors scaled by the data, or brms's.
    contrasts : str, matrix or `bl.contrasts(...)`, or a dict of them by column
        How factors are coded: "treatment", "sum", "half", "helmert", "sdif" or "poly"; an array
        with a row for each level; or a DataFrame with the levels as its index.
    success : optional
        The label that a two-valued response models. By default its second in sorted order.
    """

    @known_options
    def __init__(
        self,
        formula: str | Sequence[str],
        data: Any,
        *,
        family: str = "gaussian",
        link: str | None = None,
        prior: Prior | Sequence[Prior] | None = (),
        default_priors: str = "scaled",
        contrasts: ContrastsOption = "treatment",
        success: object = None,
    ) -> None:
        self.checked = build_model(
            formula,
            data,
            family=family,
            link=link,
            prior=prior,
            default_priors=default_priors,
            contrasts=contrasts,
            success=success,
        )

    @classmethod
    def of(cls, checked: CheckedModel) -> Model:
        """Return the public face of a model that has already been checked."""
        model = object.__new__(cls)
        model.checked = checked
        return model

    @property
    def data(self) -> pd.DataFrame:
        """The columns used, in the rows kept."""
        return self.checked.data.copy()

    @property
    def X(self) -> pd.DataFrame:
        """The main formula's uncentred population-level design, under brms's column names."""
        return self.checked.X

    @property
    def priors(self) -> pd.DataFrame:
        """Every parameter's prior, and whether it is a default."""
        return self.checked.priors

    def stancode(self) -> str:
        """Return this model's Stan program. With `standata`, any Stan from 2.37 samples it."""
        return program_of(self.checked.spec).code

    def standata(self) -> dict[str, Any]:
        """Return the program's data, as numbers and lists, which JSON can hold."""
        data = program_of(self.checked.spec).data
        return {name: np.asarray(value).tolist() for name, value in data.items()}

    @known_options
    def fit(
        self,
        *,
        chains: int = 4,
        draws: int = 1000,
        warmup: int | None = None,
        cores: int | None = None,
        seed: int | None = None,
        adapt_delta: float | None = None,
        max_treedepth: int = 10,
        engine: str = "embedded",
        prior_only: bool = False,
        progress: bool = True,
        file: PathLike | None = None,
    ) -> Fit:
        """Sample the posterior.

        After divergences or poor mixing, sampling is repeated up to twice with more careful
        settings. The fit says so, and a `ConvergenceWarning` follows if problems remain.

        Parameters
        ----------
        chains, draws, warmup : int
            `draws` are kept from each chain, after `warmup` iterations.
        cores : int, optional
            How many chains run at once. By default as many as the machine allows.
        seed : int, optional
            The same seed, data and machine give the same draws. `fit.seed` has the one used.
        adapt_delta : float, optional
            The target acceptance rate. Nearer 1 gives smaller steps and fewer divergences.
        max_treedepth : int
            As in Stan: a transition stops after `2 ** max_treedepth` steps.
        engine : {"embedded", "cmdstan"}
            Stan inside this process, which compiles nothing, or your own CmdStan.
        prior_only : bool
            Leave the likelihood out, to see what the priors imply.
        progress : bool
            Show progress bars.
        file : path, optional
            Load the fit from here if the model, data and options are the same. Otherwise fit,
            and save it here; a warning says what changed.
        """
        if adapt_delta is not None and not (isinstance(adapt_delta, Real) and 0 < adapt_delta < 1):
            raise BayesLogitError(f"`adapt_delta` must lie between 0 and 1, not {adapt_delta!r}.")
        one_of("engine", engine, engines.NAMES)
        settings = Settings(
            chains=whole_number("chains", chains, 1, _MOST_CHAINS),
            draws=whole_number("draws", draws, 1, _MOST_ITERATIONS),
            warmup=None if warmup is None else whole_number("warmup", warmup, 1, _MOST_ITERATIONS),
            cores=None if cores is None else whole_number("cores", cores, 1),
            seed=secrets.randbits(31)
            if seed is None
            else whole_number("seed", seed, 0, _LARGEST_SEED),
            adapt_delta=None if adapt_delta is None else float(adapt_delta),
            max_treedepth=whole_number("max_treedepth", max_treedepth, 1, GREATEST_TREEDEPTH),
            engine=engine,
            prior_only=switch("prior_only", prior_only),
            progress=switch("progress", progress),
        )
        if prior_only:
            self.checked.prior.require_proper("prior_only=True")
        else:
            self.checked.require_varying_response()
        if file is None:
            fit = self._sample(settings)
        else:
            fit = self._load_or_sample(settings, file, any_seed=seed is None)
        for text in cautions(fit):
            warn(text, DataWarning)
        if not fit.diagnostics.ok:
            warn(fit.diagnostics.advice, ConvergenceWarning)
        return fit

    def _sample(self, settings: Settings) -> Fit:
        attempt = sample_with_retries(self.checked, self.checked.spec, settings)
        return Fit(self, attempt.draws, settings, attempt.diagnostics)

    def _load_or_sample(self, settings: Settings, file: PathLike, any_seed: bool) -> Fit:
        path = check_destination(file)
        if storage.holds_fit(path):
            saved = storage.read(path)
            changed = changes(saved, self.checked, settings, any_seed)
            if not changed:
                model = self._as_saved(saved.checked, path)
                return Fit(model, saved.draws, saved.settings, saved.diagnostics)
            del saved
            warn(
                f"The fit in {path} differs in {', '.join(changed)}. Fitting again to replace it.",
                BayesLogitWarning,
            )
        check_destination(path, writable=True)
        fit = self._sample(settings)
        try:
            fit.save(path)
        except StorageError as error:
            warn(f"{error} The fit is finished: keep it with `fit.save(path)`.", BayesLogitWarning)
        return fit

    def _as_saved(self, saved: CheckedModel, path: PathLike) -> Model:
        """Return this model with the default priors of the release that saved it."""
        if priors_differ(saved, self.checked):
            warn(
                f"The fit in {path} has the default priors of another release, and keeps them. "
                "To fit with today's, choose another file.",
                BayesLogitWarning,
            )
        elif len(saved.blocks) == len(self.checked.blocks):
            return self
        return _rebuilt(full_recipe(saved), self.checked.data)

    def __reduce__(self) -> tuple[Any, ...]:
        # Far smaller than the design matrices, which are made again on arrival.
        return _rebuilt, (full_recipe(self.checked), self.checked.data)

    def __repr__(self) -> str:
        return display.as_text(model_heading(self.checked), self.priors[["prior", "default"]])


def _rebuilt(recipe: Mapping[str, Any], data: pd.DataFrame) -> Model:
    return Model.of(from_recipe(recipe, data))


class Fit(Fitted):
    """A model with draws from its posterior. `bl.brm`, `Model.fit` and `bl.load` make one.

    Attributes
    ----------
    model : Model
    settings : Settings or None
        The sampling options that were asked for.
    """

    def __init__(
        self,
        model: Model,
        draws: Draws,
        settings: Settings | None = None,
        diagnostics: Diagnostics | None = None,
    ) -> None:
        super().__init__(model.checked, draws, DrawSummariser(draws.shape))
        self.model = model
        self.settings = settings
        self._diagnostics = diagnostics

    @property
    def seed(self) -> int | None:
        """The seed that gives these draws again."""
        return None if self.settings is None else self.settings.seed

    @property
    def prior_only(self) -> bool:
        """Whether the likelihood was left out."""
        return self.settings is not None and self.settings.prior_only

    @property
    def diagnostics(self) -> Diagnostics:
        """Divergences, R-hat and effective sample sizes, with advice."""
        if self._diagnostics is None:
            depth = (self.settings or Settings()).max_treedepth
            self._diagnostics = diagnose(self.checked, self.parameter_draws, depth)
        return self._diagnostics

    @known_options
    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Summarise each parameter but the group-level effects, under brms's names.

        The interval is equal-tailed, with probability `prob`.
        """
        named = parameters.summary_parameters(self.checked, self.parameter_draws)
        table = parameters.tabulate(self, named, "parameter").interval(prob).table
        return table.drop(columns="median").join(self.diagnostics.table)

    @known_options
    def draws(self) -> pd.DataFrame:
        """Return the draws by (`chain`, `draw`), with a column for each row of the summary."""
        named = parameters.summary_parameters(self.checked, self.parameter_draws)
        index = pd.MultiIndex.from_product(
            map(range, self.summariser.shape), names=["chain", "draw"]
        )
        return pd.DataFrame({name: values.ravel() for name, values in named.items()}, index)

    @cached_property
    def idata(self) -> xr.DataTree:
        """The posterior, the sampler's record and the response, as ArviZ takes them."""
        return self.to_idata()

    @known_options
    def to_idata(
        self, *, log_likelihood: bool = False, posterior_predictive: bool = False
    ) -> xr.DataTree:
        """Return `idata` with further groups, each of which is as large as rows times draws."""
        return data_tree(self, log_likelihood, posterior_predictive)

    @known_options
    def fixef(self) -> Estimates:
        """Return the population-level effects and any thresholds, by `coefficient`."""
        named, notes = parameters.coefficients(self), self.estimable.coefficient_notes
        return parameters.tabulate(self, named, "coefficient", notes=notes)

    @known_options
    def ranef(self, group: str) -> Estimates:
        """Return each level's deviations from the population, by level and `coefficient`."""
        return parameters.tabulate_levels(self, parameters.deviations(self, group), group)

    @known_options
    def coef(self, group: str) -> Estimates:
        """Return each level's coefficients: the population's, plus its deviations.

        They are in the population's coding, whatever that of the group term. In an ordinal model,
        a level's intercept is subtracted from each threshold.
        """
        named = level_coefficients(self, group)
        notes = [*level_notes(self, group), *self.estimable.coefficient_notes]
        return parameters.tabulate_levels(self, named, group, notes=notes)

    @known_options
    def sds(self) -> Estimates:
        """Return the group-level SDs, and any constant `sigma`, by `group` and `coefficient`."""
        return parameters.sds(self)

    @known_options
    def correlations(self, group: str) -> Estimates:
        """Return the correlations among a group's effects, by `first` and `second` coefficient."""
        return parameters.correlations(self, group)

    @known_options
    def hypothesis(
        self, h: hypotheses.Hypotheses, *, group: str | None = None, scope: str = "coef"
    ) -> Estimates:
        """Evaluate the left side minus the right, draw by draw.

        Parameters
        ----------
        h : str, list of str, or dict from label to str
            Such as `"vtl + vtl:A1 < 0"`, `"exp(sigma_Intercept) = 0"` or `"-Intercept / vtl"`.
            Names are the summary's, with or without `b_`; put odd ones in backticks. A claim with
            `<` or `>` adds its `probability`, and its posterior odds as `evidence_ratio`.
            If you stated the priors of the parameters in an equality, its `evidence_ratio` is the
            Bayes factor *for* it. That takes some sampling, when the table is first read or shown;
            leave off `= 0` for the estimate alone.
        group : str, optional
            A grouping factor, to get a row for each of its levels.
        scope : {"coef", "ranef"}
            With `group`, whether a name is the level's own coefficient or only its deviation.
        """
        if self.settings is None or self.prior_only:
            return hypotheses.hypothesis(self, h, group, scope)
        weigh = partial(self._evidence.for_equality, self.parameter_draws)
        return hypotheses.hypothesis(self, h, group, scope, weigh)

    @cached_property
    def _evidence(self) -> Evidence:
        self._require_posterior("A marginal likelihood or Bayes factor")
        return Evidence(self.checked, self.settings or Settings())

    @known_options
    def marginal_likelihood(self) -> MarginalLikelihood:
        """Return the log marginal likelihood, with every constant, and its Monte Carlo error.

        It needs proper priors. It is found by bridge sampling on a short run of its own, from the
        fit's seed, so it does not depend on how many draws the fit has.
        """
        return self._evidence.marginal_likelihood()

    @overload
    def bayes_factor(self, term: str | Sequence[str], *, priors: None = None) -> BayesFactor: ...

    @overload
    def bayes_factor(self, term: str | Sequence[str], *, priors: Sequence[str]) -> PriorSweep: ...

    @known_options
    def bayes_factor(
        self, term: str | Sequence[str], *, priors: Sequence[str] | None = None
    ) -> BayesFactor | PriorSweep:
        """Return the Bayes factor for a population-level term, against the model without it.

        That model has the term's coefficients at zero, and is otherwise the same: it keeps its
        group terms, its interactions and its coding.

        Parameters
        ----------
        term : str or list of str
            A term such as `"x"`, `"A:B"` or `"sigma_x"`, or one coefficient such as `"A1"`. Those
            in a list are tested together. Their priors must be ones that you stated.
        priors : list of str, optional
            Distributions such as `"normal(0, 1)"`. Each in turn is the prior of every tested
            coefficient, whatever the fit's own, and gets a row of the result's `.table`.
        """
        return (
            self._evidence.for_terms(term) if priors is None else self._evidence.sweep(term, priors)
        )

    @known_options
    def means(
        self,
        by: By = None,
        *,
        at: At = None,
        scale: str = "link",
        listener: Listener = "typical",
        dpar: str | None = None,
    ) -> Estimates:
        """Return the prediction at each level of `by`, whatever the model's coding.

        A factor that is not in `by` or `at` is averaged over with equal weights on the link scale,
        and so is a number with two values. Any other number stands at its mean over the trials, on
        the scale at which the formula uses it: under `log(x)`, at the geometric mean.

        Parameters
        ----------
        by : str or list of str, optional
            Factors, grouping factors, or numbers with few values. A listener keeps its own value of
            any column that is constant within listeners.
        at : dict, optional
            A value for a column, or a list of them for a row each.
        scale : {"link", "response"}
            The linear predictor, or the expected response in one trial. A transform on the
            formula's left side is not undone. An ordinal linear predictor is measured from the
            thresholds' mean.
        listener : {"typical", "average", "new"} or dict
            For the grouping factors that are not in `by`: effects of zero, the average of the
            population's responses, or a new level. A dict such as `{"L": "new"}` sets one factor.
        dpar : str, optional
            A family parameter instead of the response, as in `predict`. For `"sigma"` itself, and
            not its logarithm, give `scale="response"`.
        """
        return means(self, by, at=at, scale=scale, listener=listener, dpar=dpar)

    @known_options
    def slopes(
        self,
        of: str,
        by: By = None,
        *,
        at: At = None,
        scale: str = "link",
        listener: Listener = "typical",
        dpar: str | None = None,
    ) -> Estimates:
        """Return the change in the prediction for each of the data's own units of `of`.

        It is the derivative at the value in `at`, or else at the mean of `of` on the formula's
        scale. The other arguments are those of `means`.
        """
        return slopes(self, of, by, at=at, scale=scale, listener=listener, dpar=dpar)

    @known_options
    def residuals(
        self, data: Any = None, *, groups: Any = "all", new_levels: str = "error"
    ) -> Estimates:
        """Return the response minus its expected value, for each row; the options are `predict`'s.

        For categories it is each one's count in the row minus its expected count. A censored row's
        is NaN, and an angle's goes the shorter way round.
        """
        return variation.residuals(self, data, groups, new_levels)

    @known_options
    def r2(self, *, groups: Any = "all") -> Estimates:
        """Return Bayesian R²: in each draw, var(expected) / (var(expected) + var(residuals)).

        It is on the response's scale, over single trials. `groups` is as in `predict`. Unordered
        categories, angles and censored responses have none.
        """
        return variation.r2(self, groups)

    @known_options
    def banova(self, *, superpopulation: bool = False) -> Estimates:
        """Return the size of each source of variation, on the link scale.

        A population-level effect's size is its absolute value. That of a group term, or of the
        residuals, is the root mean square in these data; with `superpopulation`, the model's SD.
        """
        return variation.banova(self, switch("superpopulation", superpopulation))

    @known_options
    def loo(self, *, unit: str = "trial") -> elpd.Elpd:
        """Estimate leave-one-out cross-validation, by Pareto-smoothed importance sampling.

        Parameters
        ----------
        unit : {"trial", "row"}
            What is left out. Counts and whole-number weights stand for that many single trials.
            `"row"` leaves out a row with all its trials and its weight, as brms does.
        """
        self._require_posterior("`loo`")
        return _advised(elpd.loo(self, unit))

    @known_options
    def waic(self, *, unit: str = "trial") -> elpd.Elpd:
        """Return the widely applicable information criterion, as an elpd. `unit` is as in `loo`."""
        self._require_posterior("`waic`")
        return _advised(elpd.waic(self, unit))

    @known_options
    def kfold(
        self,
        by: str | None = None,
        *,
        k: int = 10,
        unit: str = "trial",
        seed: int = 0,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> elpd.Elpd:
        """Cross-validate by refitting, with this fit's priors and settings, once for each fold.

        Parameters
        ----------
        by : str, optional
            A grouping factor or column whose levels are left out whole, to ask how well new ones
            are predicted. By default trials are dealt at random.
        k : int
            The number of folds, unless there are fewer trials or levels.
        unit : {"trial", "row"}
            What is dealt and scored, as in `loo`.
        seed : int
            Models of the same frame get the same folds from the same seed, and so can be compared.
        executor : concurrent.futures.Executor, optional
            Where to refit. By default in a local process for each core.
        """
        self._require_posterior("`kfold`")
        if self.settings is None:
            raise BayesLogitError("These draws were not sampled, so no settings say how to refit.")
        refit = folds.Refit.of(self.model.checked, self.settings)
        return _advised(folds.kfold(self, refit, by, k, unit, seed, executor, progress))

    def _require_posterior(self, call: str) -> None:
        if self.prior_only:
            raise BayesLogitError(f"{call} needs a posterior. Fit without prior_only=True.")

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the population-level effects; the options are those of `Estimates.plot`."""
        return self.fixef().plot(ax, **options)

    @known_options
    def plot_effects(
        self,
        x: str,
        by: str | None = None,
        *,
        at: At = None,
        bins: int | None = None,
        dpar: str | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw the expected response against `x` over the data, with a line for each level of `by`.

        A number gives curves with 95% bands. A factor gives an interaction plot, with crosses at
        the observed means. A number in `by` stands at its 10%, 50% and 90% quantiles. Other columns
        are treated as by `means`, or set in `at`. The data are shown unadjusted, with choices
        pooled in `bins` equal bins. Returns the axes, or an array with one for each category.
        `dpar` draws a family parameter instead, on its own scale.
        """
        return effects.plot_effects(self, x, by, at=at, bins=bins, dpar=dpar, ax=ax)

    @known_options
    def check(self, ax: Any = None) -> Any:
        """Draw the predictive check that suits the family, and return the axes.

        Data are simulated for the fitted rows, from the posterior or, for a `prior_only` fit, from
        the prior. Real responses are shown as densities, on a log axis if they have a long tail,
        and counts and categories as shares. A binary posterior is checked in bins of its predicted
        probability, and censored data by their distribution function.

        Three checks take two axes. A binary prior has the link scale, and the probability scale,
        where a wide prior piles up at 0 and 1. A diffusion model has its choices beside their
        times, and a response that can be exactly 0 or 1 has those shares beside its density.

        The picture uses up to 400 draws and 10,000 single trials, chosen at random but always
        alike.
        """
        return checks.check(self, ax)

    @known_options
    def plot_traces(self, parameters: str | Sequence[str] | None = None, ax: Any = None) -> Any:
        """Draw each chain's path, with divergences marked, and return an array of axes.

        `parameters` are names from the summary; by default its first twelve.
        """
        return checks.plot_traces(self, parameters, ax)

    @known_options
    def save(self, path: PathLike) -> None:
        """Write one netCDF file, which `bl.load` and ArviZ can open.

        The file is replaced only once the new one is whole, and only if it holds a saved fit.
        """
        saved = storage.Saved(
            self.model.checked, self.parameter_draws, self.settings, self.diagnostics
        )
        storage.write(saved, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.model, self.parameter_draws, self.settings, self._diagnostics)

    def _report(self) -> list[str | pd.DataFrame]:
        """Return the heading, the summary's sections and the diagnostics."""
        run = "{} chains of {}".format(*self.summariser.shape)
        if self.seed is not None:
            run += f", seed {self.seed}"
        if self.prior_only:
            run += ", from the PRIOR ONLY"
        table = self.summary().rename_axis(None)
        for column, form in {"rhat": "{:.3f}", "ess_bulk": "{:.0f}", "ess_tail": "{:.0f}"}.items():
            table[column] = table[column].map(form.format)
        parts: list[str | pd.DataFrame] = [model_heading(self.checked), fact_lines({"Draws": run})]
        for title, names in parameters.summary_sections(self.checked).items():
            parts += [f"\n{title}", table.loc[names]]
        return [*parts, *(f"\n{text}" for text in [repr(self.diagnostics), *cautions(self)])]

    def __repr__(self) -> str:
        return display.as_text(*self._report(), most_rows=_MOST_PRINTED)

    def _repr_html_(self) -> str:
        return display.as_html(*self._report(), most_rows=_MOST_PRINTED)


def _advised(result: elpd.Elpd) -> elpd.Elpd:
    if result.advice:
        warn(result.advice, ConvergenceWarning)
    return result


@known_options
def brm(
    formula: str | Sequence[str],
    data: Any,
    *,
    family: str = "gaussian",
    link: str | None = None,
    prior: Prior | Sequence[Prior] | None = (),
    default_priors: str = "scaled",
    contrasts: ContrastsOption = "treatment",
    success: object = None,
    chains: int = 4,
    draws: int = 1000,
    warmup: int | None = None,
    cores: int | None = None,
    seed: int | None = None,
    adapt_delta: float | None = None,
    max_treedepth: int = 10,
    engine: str = "embedded",
    prior_only: bool = False,
    progress: bool = True,
    file: PathLike | None = None,
) -> Fit:
    """Build a model and sample its posterior: `Model(formula, data, ...).fit(...)` in one call.

    Parameters
    ----------
    formula : str or list of str
        As in brms. Later items predict or fix other parameters: `["y ~ x", "sigma ~ x"]`.
    data : DataFrame
        It is copied, never changed. Rows with a missing value in a used column are dropped.
    family, link : str
        The response's distribution, and its link if not the family's usual one.
    prior : list of `bl.prior(...)`
    default_priors : {"scaled", "brms"}
        For the parameters that `prior` leaves out: proper priors scaled by the data, or brms's.
    contrasts : str, matrix or `bl.contrasts(...)`, or a dict of them by column
        How factors are coded: "treatment", "sum", "half", "helmert", "sdif" or "poly"; an array
        with a row for each level; or a DataFrame with the levels as its index.
    success : optional
        The label that a two-valued response models. By default its second in sorted order.
    chains, draws, warmup : int
        `draws` are kept from each chain, after `warmup` iterations.
    cores : int, optional
        How many chains run at once. By default as many as the machine allows.
    seed : int, optional
        The same seed, data and machine give the same draws. `fit.seed` has the one used.
    adapt_delta : float, optional
        The target acceptance rate. Nearer 1 gives smaller steps and fewer divergences.
    max_treedepth : int
        As in Stan: a transition stops after `2 ** max_treedepth` steps.
    engine : {"embedded", "cmdstan"}
        Stan inside this process, which compiles nothing, or your own CmdStan.
    prior_only : bool
        Leave the likelihood out, to see what the priors imply.
    progress : bool
        Show progress bars.
    file : path, optional
        Load the fit from here if the model, data and options are the same. Otherwise fit,
        and save it here; a warning says what changed.

    Examples
    --------
    >>> fit = brm("y ~ x + (x | listener)", data, family="bernoulli", seed=1)  # doctest: +SKIP
    """
    model = Model(
        formula,
        data,
        family=family,
        link=link,
        prior=prior,
        default_priors=default_priors,
        contrasts=contrasts,
        success=success,
    )
    return model.fit(
        chains=chains,
        draws=draws,
        warmup=warmup,
        cores=cores,
        seed=seed,
        adapt_delta=adapt_delta,
        max_treedepth=max_treedepth,
        engine=engine,
        prior_only=prior_only,
        progress=progress,
        file=file,
    )


def load(path: PathLike) -> Fit:
    """Read a fit that `Fit.save` wrote. This runs no code from the file."""
    saved = storage.read(path)
    return Fit(Model.of(saved.checked), saved.draws, saved.settings, saved.diagnostics)
