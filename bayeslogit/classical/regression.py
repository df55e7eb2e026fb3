"""The calls `glm` and `lrt`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.classical import refusals
from bayeslogit.classical.glm_fit import GlmFit
from bayeslogit.classical.likelihood_ratio import LikelihoodRatio, require_nested
from bayeslogit.classical.newton import Problem, attempt, maximise
from bayeslogit.design.codings import ContrastsOption
from bayeslogit.errors import BayesLogitError, DataError, DataWarning, FormulaError, warn
from bayeslogit.families import FAMILIES
from bayeslogit.formula.formulas import parse_formulas
from bayeslogit.model import check_model
from bayeslogit.model.response import form_for
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options

_USUAL_STEPS = 12  # A fit that needs more of Newton's steps is searched for separation.


@known_options
def glm(
    formula: str,
    data: Any,
    *,
    family: str = "bernoulli",
    link: str | None = None,
    contrasts: ContrastsOption = "treatment",
    success: object = None,
) -> GlmFit:
    """Fit a generalised linear model by maximum likelihood.

    Separation, a constant response and collinear columns have no estimate, and are refused.
    Overdispersed counts, a slope that rests on a wild value and a failed Wald test draw warnings.

    Parameters
    ----------
    formula : str
        As for `brm`, without group terms. A row of `weights()` 2 counts as two rows.
    data : DataFrame
    family : {"bernoulli", "binomial", "poisson", "negbinomial", "gaussian", "lognormal"}
        The first two are interchangeable: the formula says whether there are `trials()`.
    link : str, optional
        `"logit"` (the default), `"probit"` or `"cloglog"`, for those two families.
    contrasts : str, matrix or `bl.contrasts(...)`, or a dict of them by column
        How factors are coded: "treatment", "sum", "half", "helmert", "sdif" or "poly"; an array
        with a row for each level; or a DataFrame with the levels as its index.
    success : optional
        The label to model. By default it is the second in sorted order.
    """
    formulas = parse_formulas(formula)
    if formulas.main.groups or len(formulas.texts) > 1:
        extra = "group terms, such as (1 | g)" if formulas.main.groups else "second formula"
        raise FormulaError(f"bl.glm takes no {extra}. Fit this model with bl.brm.")
    if form_for(formulas).additions:
        raise FormulaError("bl.glm takes no cens(), trunc() or se(). Fit this model with bl.brm.")
    known = {record.name: record for record in FAMILIES if record.classical}
    if family not in list(known):
        raise BayesLogitError(
            f"bl.glm has no family {family!r}. Choose one of {listing(known)}, or see bl.brm's."
        )
    # R's users write "binomial" for single trials too, so the formula chooses between such twins.
    counted = form_for(formulas).has_trials
    for twin in known.values():
        if twin.classical is known[family].classical and twin.has_trials == counted:
            family = twin.name
    model = check_model(
        formula, data, family=family, link=link, contrasts=contrasts, success=success
    )
    response, encoded = model.response, model.encoded
    weights = np.ones(len(response.y)) if response.weights is None else response.weights
    problem = Problem(
        model.family,
        model.link,
        encoded.X["mu"],
        response.y.astype(float),
        encoded.offset["mu"],
        weights if response.trials is None else weights * (response.trials > 0),
        response.trials,
    )
    refusals.refuse_constant_response(model, problem)
    refusals.refuse_collinearity(model, problem)
    maximum = attempt(problem, steps=_USUAL_STEPS)
    if maximum is None:
        refusals.refuse_separation(model)
        maximum = maximise(problem)
    refusals.refuse_degenerate_spread(model, problem, maximum)
    fit = GlmFit(model, problem, maximum)
    for text in fit.cautions:
        warn(text, DataWarning)
    return fit


def lrt(smaller: GlmFit, larger: GlmFit) -> LikelihoodRatio:
    """Test whether the larger of two nested `glm` fits is better than chance would make it.

    Returns
    -------
    LikelihoodRatio
        `.chisq`, twice the gain in log-likelihood; `.df`, the coefficients added; and `.p`, which
        for gaussian and lognormal fits is the F test's, and exact.
    """
    if not (isinstance(smaller, GlmFit) and isinstance(larger, GlmFit)):
        raise BayesLogitError("bl.lrt takes two fits from bl.glm. For bl.brm's, use bl.compare.")
    first, second = smaller.problem, larger.problem
    if first.likelihood is not second.likelihood or first.link != second.link:
        raise BayesLogitError(
            "The models differ in family or link, so they are not nested. Compare their `.aic`."
        )
    first = _on_rows_of(smaller, larger)
    require_nested(first, second)
    gain = larger.loglik - maximise(first, smaller.maximum.coefficients).loglik
    return LikelihoodRatio.of(gain, second, first.X.shape[1], second.X.shape[1])


def _on_rows_of(smaller: GlmFit, larger: GlmFit) -> Problem:
    """Return the smaller model on the larger's rows, if those hold the same observations.

    They may be in another order, or counted in one fit and written out in the other.
    """
    own, other = smaller.problem, larger.problem
    totals = [problem.observations.sum() for problem in (own, other)]
    if not math.isclose(*totals, rel_tol=1e-12):
        raise DataError(
            f"The models were fitted to different rows, of {totals[0]:,.12g} and {totals[1]:,.12g} "
            "observations. Drop the rows with missing values first, and fit both to what is left."
        )
    rows, columns = larger.checked.data, smaller.checked.inputs_of("mu")
    paired = [
        (own.y, other.y),
        (own.weights, other.weights),
        (own.observations, other.observations),
    ]
    aligned = all(np.array_equal(*pair) for pair in paired)
    same_labels = smaller.checked.index.equals(larger.checked.index)
    if aligned and same_labels:
        return replace(other, X=own.X, offset=own.offset)
    if set(columns) <= set(rows):
        ours, theirs = (_tally(fit, columns) for fit in (smaller, larger))
        if ours.index.equals(theirs.index) and np.allclose(ours, theirs, rtol=1e-12, atol=0):
            coded = smaller.checked.encode(rows[list(columns)])
            return replace(other, X=coded.X["mu"], offset=coded.offset["mu"])
    elif aligned:
        return replace(other, X=own.X, offset=own.offset)
    raise DataError(
        "The models were fitted to different rows: their responses, predictors, trials or weights "
        "differ. Fit both to one frame, without its rows that have missing values."
    )


def _tally(fit: GlmFit, columns: tuple[str, ...]) -> pd.Series:
    """Return how often each response occurs with each combination of the columns."""
    trials = fit.observed.trials
    keys = [fit.checked.data[name].to_numpy()[trials.row] for name in columns]
    return pd.Series(trials.weight).groupby([*keys, trials.y.astype(float)]).sum()
