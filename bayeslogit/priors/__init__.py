"""Prior text, defaults, and matching priors to parameters."""

from bayeslogit.priors.text import Prior, prior

__all__ = ["Prior", "prior"]
