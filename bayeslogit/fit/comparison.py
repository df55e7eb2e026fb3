"""Comparing fits by how well they predict, or by how probable they make the data."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayeslogit.assess.elpd import Elpd, rank
from bayeslogit.errors import BayesLogitError
from bayeslogit.evidence.factors import compared
from bayeslogit.evidence.pairs import require_comparable
from bayeslogit.evidence.results import BayesFactor
from bayeslogit.fit.fitting import Fit
from bayeslogit.util.options import known_options, one_of


@known_options
def compare(fits: Mapping[Any, Fit | Elpd], *, method: str = "loo") -> pd.DataFrame:
    """Rank models of the same responses by expected log predictive density.

    The data may be in any order, and written as counts, weights or single trials. Models whose
    observations or folds cannot be paired are refused.

    Parameters
    ----------
    fits : dict
        By name, fits or the results of their `loo`, `waic` or `kfold`.
    method : {"loo", "waic"}
        How to score those that are fits.

    Returns
    -------
    DataFrame
        Best first: `elpd`, `se`, `p`, and `elpd_diff` from the best (zero or negative, as in R's
        loo) with its standard error `se_diff`.
    """
    one_of("method", method, ("loo", "waic"))
    if not (
        isinstance(fits, Mapping)
        and fits
        and all(isinstance(one, Fit | Elpd) for one in fits.values())
    ):
        raise BayesLogitError(
            '`compare` takes a dict of Bayesian fits by name, as {"simple": fit1, "full": fit2}. '
            "For fits from `bl.glm`, use `bl.lrt`."
        )
    # A beta-binomial model is scored by row, so its rivals must be too.
    is_by_row = (
        (one if isinstance(one, Elpd) else one.checked).family.has_whole_rows
        for one in fits.values()
    )
    unit = "row" if any(is_by_row) else "trial"
    return rank(
        {
            name: one if isinstance(one, Elpd) else getattr(one, method)(unit=unit)
            for name, one in fits.items()
        }
    )


@known_options
def bayes_factor(fit1: Fit, fit0: Fit) -> BayesFactor:
    """Return the Bayes factor for the first fit's model over the second's.

    Both must be of the same responses, and have proper priors. Whatever they do not share needs a
    prior that you stated.
    """
    if not (isinstance(fit1, Fit) and isinstance(fit0, Fit)):
        raise BayesLogitError(
            "`bayes_factor` takes two Bayesian fits. To test a term, use `fit.bayes_factor('x')`; "
            "for fits from `bl.glm`, use `bl.lrt`."
        )
    first, second = fit1._evidence, fit0._evidence
    require_comparable(fit1, fit0)
    notes = [
        f"{place}: {'; '.join(fit.checked.formulas)}, {fit.checked.family.name}"
        for place, fit in (("First", fit1), ("Second", fit0))
    ]
    return compared(first.own, second.own, ("the first model", "the second"), notes)
