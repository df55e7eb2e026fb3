"""The distributions that a prior can have: one record for each.

They are written with scipy.special, since importing scipy.stats takes most of a second.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

Function = Callable[..., np.ndarray]  # of values or probabilities, and then the law's arguments
SIGNED = ("location", "lower end", "upper end", "value")


@dataclass(frozen=True)
class Tail:
    """The probability on one side of a value, and the value that has a given probability there."""

    probability: Function
    quantile: Function


@dataclass(frozen=True, kw_only=True)
class Law:
    """A named distribution, with its arguments still open."""

    name: str
    arguments: tuple[str, ...]  # In Stan's order. Those not in `SIGNED` must be above zero.
    support: tuple[float, float] | None  # None: it is of a correlation matrix or a simplex.
    ends: Callable[..., tuple[float, float]] | None = None  # if the arguments narrow the support
    is_of_simplex: bool = False  # Its argument is given once for all shares, or once for each.
    stan: str | None  # None: it adds nothing to the log density.
    log_density: Function  # Normalised, within the support.
    tails: tuple[Tail, Tail] | None = None  # The lower and the upper.
    # If it is a Student's t: its degrees of freedom, location and scale.
    as_student: Callable[..., tuple[float, float, float]] | None = None
    synonyms: tuple[str, ...] = ()

    def takes(self, count: int) -> bool:
        """Whether it can have that many arguments."""
        return count > 0 if self.is_of_simplex else count == len(self.arguments)


def _normal_log_density(x: np.ndarray, centre: float, scale: float) -> np.ndarray:
    return -(((x - centre) / scale) ** 2) / 2 - np.log(scale * np.sqrt(2 * np.pi))


def _student_log_density(x: np.ndarray, df: float, centre: float, scale: float) -> np.ndarray:
    constant = special.betaln(df / 2, 0.5) + np.log(scale * np.sqrt(df))
    return -(df + 1) / 2 * np.log1p(((x - centre) / scale) ** 2 / df) - constant


def _gamma_log_density(x: np.ndarray, shape: float, rate: float) -> np.ndarray:
    return special.xlogy(shape - 1, x) - rate * x + shape * np.log(rate) - special.gammaln(shape)


def _lkj_log_density(matrix: np.ndarray, shape: float) -> np.ndarray:
    # Level by level, the partial correlations of a vine are independent betas on (-1, 1).
    counts = np.arange(1, matrix.shape[-1])
    each = shape + (counts - 1) / 2
    constant = counts @ ((2 * each - 1) * np.log(2) + special.betaln(each, each))
    return (shape - 1) * np.linalg.slogdet(matrix)[1] - constant


def _logistic_log_density(x: np.ndarray, centre: float, scale: float) -> np.ndarray:
    distance = np.abs(x - centre) / scale
    return -distance - 2 * np.log1p(np.exp(-distance)) - np.log(scale)


def _dirichlet_log_density(shares: np.ndarray, *concentrations: float) -> np.ndarray:
    each = np.broadcast_to(concentrations, shares.shape[-1:])
    constant = special.gammaln(each).sum() - special.gammaln(each.sum())
    return special.xlogy(each - 1, shares).sum(axis=-1) - constant


def _with_first(law: Law, first: float, name: str) -> Law:
    """Return the special case of a law that has its first argument fixed."""

    def fixed(function: Function) -> Function:
        return lambda x, *rest: function(x, first, *rest)

    assert law.tails is not None
    lower, upper = (Tail(fixed(tail.probability), fixed(tail.quantile)) for tail in law.tails)
    return Law(
        name=name,
        arguments=law.arguments[1:],
        support=law.support,
        stan=name,
        log_density=fixed(law.log_density),
        tails=(lower, upper),
    )


def _student_tail(sign: int) -> Tail:
    return Tail(
        lambda x, df, centre, scale: special.stdtr(df, sign * (x - centre) / scale),
        lambda p, df, centre, scale: centre + sign * scale * special.stdtrit(df, p),
    )


def _normal_tail(sign: int, forth: Function = np.asarray, back: Function = np.asarray) -> Tail:
    return Tail(
        lambda x, centre, scale: special.ndtr(sign * (forth(x) - centre) / scale),
        lambda p, centre, scale: back(centre + sign * scale * special.ndtri(p)),
    )


def _logistic_tail(sign: int) -> Tail:
    return Tail(
        lambda x, centre, scale: special.expit(sign * (x - centre) / scale),
        lambda p, centre, scale: centre + sign * scale * special.logit(p),
    )


_STUDENT = Law(
    name="student_t",
    arguments=("degrees of freedom", "location", "scale"),
    support=(-np.inf, np.inf),
    stan="student_t",
    log_density=_student_log_density,
    tails=(_student_tail(1), _student_tail(-1)),
    as_student=lambda df, centre, scale: (df, centre, scale),
)
_NORMAL = Law(
    name="normal",
    arguments=("location", "scale"),
    support=(-np.inf, np.inf),
    stan="normal",
    log_density=_normal_log_density,
    tails=(_normal_tail(1), _normal_tail(-1)),
    as_student=lambda centre, scale: (np.inf, centre, scale),
)
_CAUCHY = replace(
    _with_first(_STUDENT, 1.0, "cauchy"), as_student=lambda centre, scale: (1.0, centre, scale)
)
_LOGISTIC = Law(
    name="logistic",
    arguments=("location", "scale"),
    support=(-np.inf, np.inf),
    stan="logistic",
    log_density=_logistic_log_density,
    tails=(_logistic_tail(1), _logistic_tail(-1)),
)
_UNIFORM = Law(
    name="uniform",
    arguments=("lower end", "upper end"),
    support=(-np.inf, np.inf),
    ends=lambda low, high: (low, high),
    stan=None,
    log_density=lambda x, low, high: np.full_like(x, -np.log(high - low)),
    tails=(
        Tail(lambda x, a, b: (x - a) / (b - a), lambda p, a, b: a + p * (b - a)),
        Tail(lambda x, a, b: (b - x) / (b - a), lambda p, a, b: b - p * (b - a)),
    ),
)
_CONSTANT = Law(
    name="constant",
    arguments=("value",),
    support=(-np.inf, np.inf),
    ends=lambda value: (value, value),
    stan=None,
    log_density=lambda x, value: np.zeros_like(x),
)
_GAMMA = Law(
    name="gamma",
    arguments=("shape", "rate"),
    support=(0, np.inf),
    stan="gamma",
    log_density=_gamma_log_density,
    tails=(
        Tail(
            lambda x, shape, rate: special.gammainc(shape, rate * x),
            lambda p, shape, rate: special.gammaincinv(shape, p) / rate,
        ),
        Tail(
            lambda x, shape, rate: special.gammaincc(shape, rate * x),
            lambda p, shape, rate: special.gammainccinv(shape, p) / rate,
        ),
    ),
)
_EXPONENTIAL = _with_first(_GAMMA, 1.0, "exponential")
_INVERSE_GAMMA = Law(
    name="inv_gamma",
    arguments=("shape", "scale"),
    support=(0, np.inf),
    stan="inv_gamma",
    log_density=lambda x, shape, scale: _gamma_log_density(1 / x, shape, scale) - 2 * np.log(x),
    tails=(
        Tail(
            lambda x, shape, scale: special.gammaincc(shape, scale / x),
            lambda p, shape, scale: scale / special.gammainccinv(shape, p),
        ),
        Tail(
            lambda x, shape, scale: special.gammainc(shape, scale / x),
            lambda p, shape, scale: scale / special.gammaincinv(shape, p),
        ),
    ),
)
_LOGNORMAL = Law(
    name="lognormal",
    arguments=("location", "scale"),
    support=(0, np.inf),
    stan="lognormal",
    log_density=lambda x, centre, scale: _normal_log_density(np.log(x), centre, scale) - np.log(x),
    tails=(_normal_tail(1, np.log, np.exp), _normal_tail(-1, np.log, np.exp)),
)
_BETA = Law(
    name="beta",
    arguments=("a", "b"),
    support=(0, 1),
    stan="beta",
    log_density=lambda x, a, b: (
        special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
    ),
    tails=(
        Tail(lambda x, a, b: special.betainc(a, b, x), lambda p, a, b: special.betaincinv(a, b, p)),
        Tail(
            lambda x, a, b: special.betaincc(a, b, x), lambda p, a, b: special.betainccinv(a, b, p)
        ),
    ),
)
_LKJ = Law(
    name="lkj",
    arguments=("shape",),
    support=None,
    stan="lkj_factor",
    log_density=_lkj_log_density,
    synonyms=("lkj_corr_cholesky", "lkj_corr"),
)
_DIRICHLET = Law(
    name="dirichlet",
    arguments=("concentration",),
    support=None,
    is_of_simplex=True,
    stan="dirichlet",
    log_density=_dirichlet_log_density,
)
_FLAT = Law(
    name="flat",
    arguments=(),
    support=(-np.inf, np.inf),
    stan=None,
    log_density=np.zeros_like,
    as_student=lambda: (np.inf, 0, np.inf),
)

LAWS = {
    law.name: law
    for law in (
        *(_STUDENT, _NORMAL, _CAUCHY, _LOGISTIC),
        *(_EXPONENTIAL, _GAMMA, _INVERSE_GAMMA, _LOGNORMAL, _BETA),
        *(_UNIFORM, _CONSTANT, _LKJ, _DIRICHLET, _FLAT),
    )
}
