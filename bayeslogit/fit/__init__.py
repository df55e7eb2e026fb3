"""Bayesian models and their fits."""

from bayeslogit.assess.diagnostics import Diagnostics
from bayeslogit.assess.elpd import Elpd
from bayeslogit.evidence.results import BayesFactor, MarginalLikelihood, PriorSweep
from bayeslogit.fit.comparison import bayes_factor, compare
from bayeslogit.fit.fitting import Fit, Model, brm, load
from bayeslogit.predict.effects import interaction_plot
from bayeslogit.results.estimates import Estimates

__all__ = [
    "BayesFactor",
    "Diagnostics",
    "Elpd",
    "Estimates",
    "Fit",
    "MarginalLikelihood",
    "Model",
    "PriorSweep",
    "bayes_factor",
    "brm",
    "compare",
    "interaction_plot",
    "load",
]
