"""`GlmFit`, a maximum-likelihood fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.assess.separated import term_columns
from bayeslogit.classical import delta
from bayeslogit.classical.cautions import find_cautions
from bayeslogit.classical.glm_statistics import GlmStatistics
from bayeslogit.classical.likelihood_ratio import drop_terms, profile_limit
from bayeslogit.classical.newton import Maximum, Problem
from bayeslogit.errors import BayesLogitError, DataWarning, warn
from bayeslogit.families.links import LOG, LOGIT, Link
from bayeslogit.model import CheckedModel
from bayeslogit.predict.effects import plot_effects
from bayeslogit.predict.fitted import Fitted
from bayeslogit.predict.grid import Listener
from bayeslogit.predict.means import means, slopes
from bayeslogit.predict.named import At, By
from bayeslogit.results import display, limits
from bayeslogit.results import labels as labelling
from bayeslogit.results.estimates import Estimates
from bayeslogit.results.heading import model_heading
from bayeslogit.results.summaries import DeltaSummariser, critical_value
from bayeslogit.util.digits import figure, percent, rounded
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options, one_of

_LARGEST_LOG = np.log(np.finfo(float).max)


class GlmFit(GlmStatistics, Fitted):
    """A maximum-likelihood fit, from `glm`. The perception calls take it as they take a `Fit`.

    Derived results have `estimate, se, lower, upper`, by the delta method. Gaussian and lognormal
    fits use Student's t wherever the others use the normal distribution.
    """

    def __init__(self, model: CheckedModel, problem: Problem, maximum: Maximum) -> None:
        self.checked, self.problem, self.maximum = model, problem, maximum
        self._df = self.df_residual if problem.likelihood.least_squares else np.inf
        self._root = maximum.root * np.sqrt(self._dispersion)
        self._names = labelling.axis(model.predictors["mu"].columns, "coefficient")
        others = self._other_parameters()
        step = delta.difference_step(problem, maximum.coefficients, self._root)
        steps = delta.steps_around(maximum.coefficients, self._root, others, step)
        summariser = DeltaSummariser(len(self._names) + len(others), step, self._df)
        super().__init__(model, steps, summariser)
        self.estimable.unseen = {}  # A design that leaves anything open was refused.

    def _other_parameters(self) -> dict[str, tuple[float, float]]:
        """Return the estimate and standard error of any `sigma` or `shape`."""
        if self.problem.likelihood.least_squares:
            (name,), sigma = self.maximum.at.parameters, np.sqrt(self._dispersion)
            return {name: (sigma, sigma / np.sqrt(2 * self._df))}
        others, at, step = {}, self.maximum.at, 1e-2
        for name, value in at.parameters.items():
            nearby = (replace(at, parameters={name: value * (1 + way)}) for way in (step, -step))
            fall = 2 * self.loglik - sum(map(self.problem.loglik, nearby))
            others[name] = (float(value), float(value * step / np.sqrt(max(fall, 1e-12))))
        return others

    @known_options
    def summary(self, *, interval: str = "wald", prob: float = 0.95) -> pd.DataFrame:
        """Return each coefficient's `estimate, se, z, p, lower, upper`, on the link scale.

        Parameters
        ----------
        interval : {"wald", "profile"}
            Symmetric limits, or those of the likelihood ratio test, which are better with few
            rows or large effects. `p` is the two-sided Wald test's either way.
        prob : float
        """
        one_of("interval", interval, ("wald", "profile"))
        critical = critical_value(prob, self._df)
        estimate, se = self.maximum.coefficients, np.linalg.norm(self._root, axis=1)
        lower, upper = estimate - critical * se, estimate + critical * se
        # Under least squares, the t interval is already exact.
        if interval == "profile" and not self.problem.likelihood.least_squares:
            for column in range(len(estimate)):
                lower[column] = profile_limit(self.problem, self.maximum, column, -critical)
                upper[column] = profile_limit(self.problem, self.maximum, column, critical)
        z = estimate / se
        p = 2 * special.stdtr(self._df, -np.abs(z))
        columns = {"estimate": estimate, "se": se, "z": z, "p": p, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, self._names)

    @known_options
    def odds_ratios(self, *, interval: str = "wald", prob: float = 0.95) -> pd.DataFrame:
        """Return `estimate, lower, upper` of `summary`, exponentiated; the intercept's are odds."""
        if self.problem.link is not LOGIT:
            raise BayesLogitError(
                f"Coefficients are log odds ratios only under the logit link, and this fit's is "
                f"{self.problem.link.name}. Use `.summary()`."
            )
        logs = self.summary(interval=interval, prob=prob)[["estimate", "lower", "upper"]]
        if (beyond := (logs.abs() > _LARGEST_LOG).any(axis=1)).any():
            warn(
                f"The odds for {listing(logs.index[beyond])} are too extreme to hold, and show as "
                "0 or inf. Write far or fine predictors as center(x) or scale(x).",
                DataWarning,
            )
        with np.errstate(over="ignore"):
            return np.exp(logs)

    def fixef(self) -> Estimates:
        """Return the coefficients, for plotting or for arithmetic by the delta method."""
        return self.summarise(
            self.parameter_draws[self.checked.population["mu"].b.name][0], self._names
        )

    @cached_property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance matrix, from the expected information."""
        return pd.DataFrame(self._root @ self._root.T, self._names, self._names)

    @known_options
    def anova(self, type: int = 2) -> pd.DataFrame:
        """Return a likelihood ratio test of each term: `chisq, df, p`.

        Parameters
        ----------
        type : {2, 1}
            Type 2 tests a term against all others but the interactions that contain it. Type 1 is
            sequential: against the terms before it, with interactions last.
        """
        if type not in (1, 2):
            raise BayesLogitError(f"`type` is 1 (sequential) or 2, not {type!r}.")
        terms = term_columns(self.checked)
        names, parts = list(terms), self.checked.predictors["mu"].parts
        variables = {
            name: {part.node for part in term} for name, term in zip(names, parts, strict=True)
        }
        if type == 1:
            left_out = {name: names[place + 1 :] for place, name in enumerate(names)}
        else:
            left_out = {a: [b for b in names if variables[a] < variables[b]] for a in names}
        return drop_terms(self.problem, self.maximum, terms, left_out)

    @known_options
    def predict(  # type: ignore[override]
        self, data: Any = None, *, kind: str = "mean", dpar: str | None = None
    ) -> Estimates:
        """Predict for each row, with a confidence interval.

        Parameters
        ----------
        data : DataFrame, optional
            By default the rows that were fitted.
        kind : {"mean", "link"}
            The expected response (times any `trials()`) or the linear predictor. The limits of a
            probability or a positive mean are made on the link scale, so they stay in range.
        dpar : {"mu", "sigma", "shape"}, optional
            That parameter instead of the response.
        """
        one_of("kind", kind, ("mean", "link"))
        direct = super().predict(data, kind=kind, dpar=dpar)
        if kind == "link":
            return direct
        if dpar is not None:
            return direct.linked(self._link_of(dpar))
        one = self._in_range(direct, lambda: Fitted.predict(self, data, kind="link"))
        trials = self.predictions(data).encoded.trials
        return (
            one if trials is None else one.limited(limits.carried(np.multiply, one.limits, trials))
        )

    @known_options
    def means(
        self, by: By = None, *, at: At = None, scale: str = "link", dpar: str | None = None
    ) -> Estimates:
        """Return the prediction at each level of `by`, as `Fit.means` does.

        On the response scale, the limits are transformed as those of `predict` are.
        """
        direct = means(self, by, at=at, scale=scale, dpar=dpar)
        if dpar is not None and scale != "link":
            return direct.linked(self._link_of(dpar))
        return direct if scale == "link" else self._in_range(direct, lambda: means(self, by, at=at))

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
        """Return the change in the prediction for each unit of `of`, as `Fit.slopes` does."""
        return slopes(self, of, by, at=at, scale=scale, listener=listener, dpar=dpar)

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
        """Draw the expected response against `x` over the data, as `Fit.plot_effects` does."""
        return plot_effects(self, x, by, at=at, bins=bins, dpar=dpar, ax=ax)

    def _link_of(self, dpar: str) -> Link:
        return LOG if dpar in self.checked.scalars else self.problem.link

    def _in_range[Result: Estimates](
        self, expected: Result, linear: Callable[[], Estimates]
    ) -> Result:
        """Give expected responses the limits of one trial's, made on the link scale."""
        if not self.problem.likelihood.least_squares:
            return expected.limited(limits.unlinked(self.problem.link, linear().limits))
        family = self.problem.family
        if family.has_linear_mean(self.problem.link):
            return expected
        return expected.linked(family.transform)

    @cached_property
    def cautions(self) -> list[str]:
        """What plainly spoils this fit, as `glm` warned of it."""
        return find_cautions(self, self.summary())

    def _report(self) -> list[str | pd.DataFrame]:
        deviance, null = (
            rounded(one, 2, significant=3) for one in (self.deviance, self.null_deviance)
        )
        facts = {
            "Deviance": f"{deviance} on {self.df_residual:,} df (null {null}); "
            f"AIC {self.aic:.2f}; BIC {self.bic:.2f}"
        }
        facts |= {name: figure(*one) for name, one in self._other_parameters().items()}
        if self.problem.family.response.has_success:
            baseline, nagelkerke = percent(self.baseline_accuracy), figure(self.r2_nagelkerke)
            facts["Accuracy"] = f"{percent(self.accuracy)} (baseline {baseline})"
            facts["R²"] = f"Cox-Snell {figure(self.r2_cox_snell)}, Nagelkerke {nagelkerke}"
        student = f"; z follows Student's t on {self._df:,} df" if np.isfinite(self._df) else ""
        return [
            model_heading(self.checked),
            f"\nMaximum likelihood, with 95% Wald intervals{student}",
            self.summary().rename_axis(None),
            "\n" + "\n".join(f"{name}: {text}" for name, text in facts.items()),
            *(f"\n{text}" for text in self.cautions),
        ]

    def __repr__(self) -> str:
        return display.as_text(*self._report())

    def _repr_html_(self) -> str:
        return display.as_html(*self._report())
