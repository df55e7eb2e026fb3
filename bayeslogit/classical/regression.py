"""The calls `glm` and `lrt`, and their refusal of data that have no estimate."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayeslogit.classical.glm_fit import GlmFit, term_columns
from bayeslogit.classical.likelihood_ratio import LikelihoodRatio, require_nested
from bayeslogit.classical.likelihoods import LARGEST_SHAPE, LIKELIHOODS
from bayeslogit.classical.newton import Maximum, Problem, attempt, maximise
from bayeslogit.classical.separation import find_separation
from bayeslogit.design.labels import listing
from bayeslogit.errors import BayesLogitError, DataError, FormulaError
from bayeslogit.families import find_family
from bayeslogit.formula.formulas import parse_formulas
from bayeslogit.model import Layout, lay_out
from bayeslogit.posterior.options import known_options

_USUAL_STEPS = 12  # A fit that needs more of Newton's steps is searched for separation.
_REMEDY = "or fit the model with bl.brm, whose priors keep every estimate finite."


@known_options
def glm(
    formula: str,
    data: Any,
    *,
    family: str = "bernoulli",
    link: str | None = None,
    contrasts: str | Mapping[str, str] = "treatment",
    success: object = None,
) -> GlmFit:
    """Fit a generalised linear model by maximum likelihood. It needs no compiler.

    Separation, a constant response and collinear columns have no estimate, and are refused.

    Parameters
    ----------
    formula : str
        As for `brm`, without group terms. A row of `weights()` 2 counts as two rows.
    data : DataFrame
    family : {"bernoulli", "binomial", "poisson", "negbinomial", "gaussian", "lognormal"}
        The first two are interchangeable: the formula says whether there are `trials()`.
    link : str, optional
        `"logit"` (the default), `"probit"` or `"cloglog"`, for those two families.
    contrasts : {"treatment", "sum"}, or a dict of them by column
    success : optional
        The label to model. By default it is the second in sorted order.
    """
    formulas = parse_formulas(formula)
    if formulas.main.groups or len(formulas.texts) > 1:
        extra = "group terms, such as (1 | g)" if formulas.main.groups else "second formula"
        raise FormulaError(f"bl.glm takes no {extra}. Fit this model with bl.brm.")
    if family not in (known := [record.name for record in LIKELIHOODS]):
        raise BayesLogitError(
            f"bl.glm has no family {family!r}. Choose one of {listing(known)}, or see bl.brm's."
        )
    if find_family(family).kind == "binary":  # R's users write "binomial" for single trials too.
        counted = "trials" in formulas.additions or len(formulas.response) > 1
        family = "binomial" if counted else "bernoulli"
    layout = lay_out(formula, data, family=family, link=link, contrasts=contrasts, success=success)
    response, encoded = layout.response, layout.encoded
    weights = np.ones(len(response.y)) if response.weights is None else response.weights
    problem = Problem(
        layout.family,
        layout.link,
        encoded.X["mu"],
        response.y.astype(float),
        encoded.offset["mu"],
        weights if response.trials is None else weights * (response.trials > 0),
        response.trials,
    )
    _refuse_constant_response(layout, problem)
    if collinearity := layout.collinearity("mu"):
        raise DataError(f"{collinearity} Drop a term or merge levels, {_REMEDY}")
    maximum = attempt(problem, steps=_USUAL_STEPS)
    if maximum is None:
        _refuse_separation(layout, problem)
        maximum = maximise(problem)
    _refuse_degenerate_spread(layout, problem, maximum)
    return GlmFit(layout, problem, maximum)


def lrt(smaller: GlmFit, larger: GlmFit) -> LikelihoodRatio:
    """Test whether the larger of two nested `glm` fits is better than chance would make it.

    Returns
    -------
    LikelihoodRatio
        `.chisq`, twice the gain in log-likelihood; `.df`, the coefficients added; and `.p`.
    """
    if not (isinstance(smaller, GlmFit) and isinstance(larger, GlmFit)):
        raise BayesLogitError("bl.lrt takes two fits from bl.glm. For bl.brm's, use bl.compare.")
    first, second = smaller.problem, larger.problem
    if (first.family, first.link) != (second.family, second.link):
        raise BayesLogitError(
            "The models differ in family or link, so they are not nested. Compare their `.aic`."
        )
    if len(first.y) != len(second.y):
        raise DataError(
            f"The models were fitted to different rows ({len(first.y):,} and {len(second.y):,}). "
            "Drop the rows with missing values first, and fit both to what is left."
        )
    if not (
        np.array_equal(first.y, second.y) and (first.observations == second.observations).all()
    ):
        raise DataError(
            "The models' responses, trials or weights differ. Fit both to the same rows, in the "
            "same order."
        )
    require_nested(first, second)
    return LikelihoodRatio.of(larger.loglik - smaller.loglik, second.X.shape[1] - first.X.shape[1])


def _refuse_constant_response(layout: Layout, problem: Problem) -> None:
    ideal = problem.saturated[problem.weights > 0]
    if not len(ideal):
        raise DataError("No row has any trials. Check the column of trials.")
    if (ideal == ideal[0]).all() and (np.isinf(ideal[0]) or problem.likelihood.least_squares):
        labels = layout.response.categories
        value = (
            labels[int(ideal[0] > 0)]
            if labels
            else layout.response.y[problem.weights > 0][0].item()
        )
        raise DataError(
            f"The response {layout.response_name!r} is constant (always {value!r}), so there is no "
            f"finite maximum-likelihood estimate. Check how the rows were chosen, {_REMEDY}"
        )


def _refuse_separation(layout: Layout, problem: Problem) -> None:
    separation = find_separation(problem, term_columns(layout))
    if separation is None:
        return
    separated, counted = separation.rows.sum(), (problem.weights > 0).sum()
    kind = "Complete" if separated == counted else "Quasi-complete"
    raise DataError(
        f"{kind} separation: {layout.response_name!r} is predicted perfectly by "
        f"{listing(separation.terms)} in {separated:,} of {counted:,} rows (labelled "
        f"{listing(layout.index[separation.rows].tolist(), 5)}), so the maximum-likelihood "
        f"estimate is infinite. Drop a term or merge levels, {_REMEDY}"
    )


def _refuse_degenerate_spread(layout: Layout, problem: Problem, maximum: Maximum) -> None:
    if maximum.at.parameters.get("shape") == LARGEST_SHAPE:
        raise DataError(
            f"{layout.response_name!r} varies no more than Poisson counts do, so the estimate of "
            f"`shape` is infinite. Use family='poisson', {_REMEDY}"
        )
    if not problem.likelihood.least_squares:
        return
    if problem.weights.sum() <= problem.X.shape[1]:
        raise DataError(
            f"There are {problem.weights.sum():g} observations for {problem.X.shape[1]} "
            "coefficients, which leaves none to estimate `sigma` from. Add data, drop a term, "
            f"scale up any weights, {_REMEDY}"
        )
    if maximum.at.parameters["sigma"] <= 1e-14 * np.abs(problem.saturated).max():
        raise DataError(
            f"The terms predict {layout.response_name!r} exactly, so `sigma` is zero and there are "
            "no standard errors. Drop the term that restates the response."
        )
