"""A prior distribution, once read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Distribution:
    """One of Stan's distributions, with its arguments in Stan's order; or `flat`, or `lkj`."""

    name: str
    arguments: tuple[float, ...] = ()
