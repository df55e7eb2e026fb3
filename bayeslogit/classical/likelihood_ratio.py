"""Likelihood ratio tests, and the intervals that invert them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.classical.newton import Maximum, Problem, maximise
from bayeslogit.design.bases import orthonormal
from bayeslogit.errors import BayesLogitError
from bayeslogit.util.digits import figure, p_value


@dataclass(frozen=True)
class LikelihoodRatio:
    """Twice the gain in log-likelihood, the coefficients that bought it, and the test's p."""

    chisq: float
    df: int
    p: float

    @classmethod
    def of(cls, gain: float, problem: Problem, fewer: int, more: int) -> LikelihoodRatio:
        """Test the gain from `fewer` coefficients to `more`."""
        chisq, df = max(2 * gain, 0.0), more - fewer
        if not problem.likelihood.least_squares:
            return cls(chisq, df, float(special.chdtrc(df, chisq)))
        rows = problem.weights.sum()
        ratio = np.expm1(chisq / rows) * (rows - more) / df
        return cls(chisq, df, float(special.fdtrc(df, rows - more, ratio)))

    def __repr__(self) -> str:
        p = f"p = {p_value(self.p)}".replace("= <", "< ")
        return f"Likelihood ratio test: chisq = {figure(self.chisq)}, df = {self.df}, {p}"


def require_nested(smaller: Problem, larger: Problem) -> None:
    """Refuse two problems on the same rows unless the first is a special case of the second."""
    if smaller.X.shape[1] >= larger.X.shape[1]:
        raise BayesLogitError(
            f"The first model has {smaller.X.shape[1]} coefficient(s) and the second "
            f"{larger.X.shape[1]}. Give the smaller model first; or, if neither contains the "
            "other, compare their `.aic`."
        )
    basis = orthonormal(larger.X)[0]
    wanted = np.column_stack([orthonormal(smaller.X)[0], smaller.offset - larger.offset])
    missed = np.linalg.norm(wanted - basis @ (basis.T @ wanted), axis=0)
    if (missed > 1e-6 * np.maximum(np.linalg.norm(wanted, axis=0), 1)).any():
        raise BayesLogitError(
            "The models are not nested: the smaller has a term or offset that the larger cannot "
            "express. Add it to the larger, or compare their `.aic`."
        )


def drop_terms(
    problem: Problem,
    maximum: Maximum,
    terms: Mapping[str, Sequence[int]],
    left_out: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    """Test each term by dropping it from the model that lacks the terms `left_out` for it."""

    @cache
    def loglik(dropped: frozenset[str]) -> float:
        if not dropped:
            return maximum.loglik
        gone = {column for term in dropped for column in terms[term]}
        kept = [column for column in range(problem.X.shape[1]) if column not in gone]
        return maximise(problem.keeping(kept)).loglik

    tests = []
    for term, columns in terms.items():
        others = frozenset(left_out[term])
        width = problem.X.shape[1] - sum(len(terms[other]) for other in others)
        gain = loglik(others) - loglik(others | {term})
        tests.append(LikelihoodRatio.of(gain, problem, width - len(columns), width))
    return pd.DataFrame(tests, pd.Index(terms, name="term"), columns=["chisq", "df", "p"])


def profile_limit(problem: Problem, maximum: Maximum, column: int, z: float) -> float:
    """Return where, refitting the others, the deviance is up by z squared, on z's side."""
    estimate, x = maximum.coefficients[column], problem.X[:, column]
    covariances = maximum.root @ maximum.root[column]
    se = np.sqrt(covariances[column])
    others = problem.keeping([other for other in range(len(covariances)) if other != column])
    path = covariances / covariances[column]  # How the others move, to first order.
    distance = z * se
    # The profile is concave, so Newton's method closes in on the limit from outside.
    while True:
        held = replace(others, offset=problem.offset + (estimate + distance) * x)
        best = maximise(held, np.delete(maximum.coefficients + distance * path, column))
        slope = (problem.weights * x) @ problem.likelihood.derivatives(problem.y, best.at)[0]
        step = (maximum.loglik - best.loglik - z**2 / 2) / slope
        distance += step
        if not abs(step) > 1e-4 * abs(distance):  # What error is left is about that squared.
            return float(estimate + distance)
