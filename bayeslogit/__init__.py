"""Bayesian multilevel models with brms-style formulas, on Stan."""

from bayeslogit.errors import BayesLogitError, BayesLogitWarning

__all__ = ["BayesLogitError", "BayesLogitWarning"]
