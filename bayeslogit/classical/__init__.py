"""Maximum-likelihood and other classical methods. None needs Stan."""

from bayeslogit.classical.cue_simulation import simulate_cue_listeners, simulate_cue_methods
from bayeslogit.classical.glm_fit import GlmFit
from bayeslogit.classical.grid_weights import grid_cue_weights
from bayeslogit.classical.regression import glm, lrt
from bayeslogit.classical.scales import inv_logit, logit, odds
from bayeslogit.classical.wilson import WilsonRegression, wilson_interval, wilson_regression

__all__ = [
    "GlmFit",
    "WilsonRegression",
    "glm",
    "grid_cue_weights",
    "inv_logit",
    "logit",
    "lrt",
    "odds",
    "simulate_cue_listeners",
    "simulate_cue_methods",
    "wilson_interval",
    "wilson_regression",
]
