"""One of the book's calls to `brm`, and the priors that it uses again and again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

import bayeslogit as bl
from models.data import load

LKJ = bl.prior("lkj(2)", "cor")
NU = bl.prior("gamma(2, 0.1)", "nu")


def priors(text: str, *classes: str, dpar: str | None = None) -> list[bl.Prior]:
    """Give several classes the same prior."""
    return [bl.prior(text, class_, dpar=dpar) for class_ in classes]


def height_priors(centre: float, scale: float, *classes: str) -> list[bl.Prior]:
    """Student-t priors of one scale: the intercept's at `centre`, the other classes' at zero."""
    intercept = bl.prior(f"student_t(3, {centre}, {scale})", "Intercept")
    return [intercept, *priors(f"student_t(3, 0, {scale})", *classes)]


LOGIT_PRIORS = [*priors("student_t(3, 0, 3)", "Intercept", "b", "sd"), LKJ]


@dataclass(frozen=True)
class Example:
    """What no prior covers has brms's default, as in the book."""

    formula: str | list[str]
    prior: Sequence[bl.Prior] = ()
    family: str = "gaussian"
    prepare: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy
    data: str = "exp_data"
    contrasts: str = "sum"
    prior_only: bool = False
    unfittable: bool = False  # The book shows it as a mistake, and it has no posterior.

    def exercise(self) -> Example:
        """Return the same model on the data of the exercises."""
        return replace(self, data="exp_ex")

    def prior_check(self, prior: Sequence[bl.Prior] | None = None) -> Example:
        """Return the same model without its likelihood, and perhaps with other priors."""
        return replace(self, prior_only=True, prior=self.prior if prior is None else prior)

    def build(self) -> bl.Model:
        return bl.Model(
            self.formula,
            self.prepare(load(self.data)),
            family=self.family,
            prior=self.prior,
            default_priors="brms",
            contrasts=self.contrasts,
        )

    def fit(self, seed: int = 1) -> bl.Fit:
        return self.build().fit(seed=seed, prior_only=self.prior_only, progress=False)
