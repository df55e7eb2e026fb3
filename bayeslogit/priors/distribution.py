"""A prior distribution, once read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Distribution:
    """One of Stan's distributions, with its arguments in Stan's order; or `flat`, or `lkj`."""

    name: str
    arguments: tuple[float, ...] = ()

    def __str__(self) -> str:
        return self.text(digits=15)

    def text(self, digits: int) -> str:
        arguments = ", ".join(f"{argument:.{digits}g}" for argument in self.arguments)
        return f"{self.name}({arguments})" if arguments else self.name


FLAT = Distribution("flat")
