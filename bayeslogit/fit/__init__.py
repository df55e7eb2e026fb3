"""Bayesian models and their fits."""

from bayeslogit.fit.bayesian import Fit
from bayeslogit.fit.comparison import compare
from bayeslogit.fit.fitting import Model, brm, load
from bayeslogit.posterior.diagnostics import Diagnostics
from bayeslogit.posterior.effects import interaction_plot
from bayeslogit.posterior.elpd import Elpd
from bayeslogit.posterior.estimates import Estimates

__all__ = [
    "Diagnostics",
    "Elpd",
    "Estimates",
    "Fit",
    "Model",
    "brm",
    "compare",
    "interaction_plot",
    "load",
]
