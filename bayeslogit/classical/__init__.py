"""Maximum-likelihood and other classical methods. None needs Stan."""

from bayeslogit.classical.cue_simulation import simulate_cue_listeners, simulate_cue_methods

__all__ = ["simulate_cue_listeners", "simulate_cue_methods"]
