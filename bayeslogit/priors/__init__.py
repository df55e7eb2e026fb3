"""Prior text, defaults, and matching priors to parameters."""
