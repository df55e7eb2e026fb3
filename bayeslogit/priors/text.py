"""Reading a prior as the user writes it."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import cycle
from numbers import Real

from bayeslogit.errors import FormulaError, PriorError
from bayeslogit.formula import Call, Name, parse_expression
from bayeslogit.formula.arithmetic import constant_value
from bayeslogit.priors.distribution import FLAT, Distribution
from bayeslogit.priors.laws import LAWS, SIGNED

_SYNONYMS = {synonym: law.name for law in LAWS.values() for synonym in law.synonyms}


@dataclass(frozen=True)
class Prior:
    """A distribution and the parameters that it is for. `prior` makes one."""

    text: str
    class_: str
    coef: str | None
    group: str | None
    dpar: str | None
    lb: float | None = None
    ub: float | None = None
    distribution: Distribution = field(init=False, compare=False)

    def __post_init__(self) -> None:
        law = FLAT if self.is_blank else read_distribution(self.text)
        object.__setattr__(self, "distribution", law.truncated(self.lb, self.ub))

    @property
    def is_blank(self) -> bool:
        """Whether it names no distribution."""
        return not self.text.strip()

    @property
    def has_bounds(self) -> bool:
        return (self.lb, self.ub) != (None, None)

    @property
    def fields(self) -> list[str | float | None]:
        """The arguments that make it again. Bounds are left out if it has none."""
        bounds = [self.lb, self.ub] if self.has_bounds else []
        return [self.text, self.class_, self.coef, self.group, self.dpar, *bounds]

    @property
    def filters(self) -> dict[str, str]:
        given = {"coef": self.coef, "group": self.group, "dpar": self.dpar}
        return {key: value for key, value in given.items() if value is not None}

    def __repr__(self) -> str:
        given = {**self.filters, "lb": self.lb, "ub": self.ub}
        filters = "".join(f", {key}={value!r}" for key, value in given.items() if value is not None)
        return f"prior({self.text!r}, {self.class_!r}{filters})"


def prior(
    text: str,
    class_: str = "b",
    *,
    coef: str | None = None,
    group: str | None = None,
    dpar: str | None = None,
    lb: float | None = None,
    ub: float | None = None,
) -> Prior:
    """State the prior of a class of parameters, or of some of them.

    Where several priors match a parameter, the one that names it most closely holds.

    Parameters
    ----------
    text : str
        A distribution as Stan writes it: ``student_t``, ``normal``, ``cauchy``, ``logistic``,
        ``uniform``, ``exponential``, ``gamma``, ``inv_gamma``, ``lognormal``, ``beta``, ``lkj``,
        ``dirichlet`` or ``flat``. It is truncated to the parameter's range, so ``normal(0, 1)`` on
        an SD is a half-normal, and it bounds the parameter to its own. ``constant(c)`` fixes the
        parameter. As in brms, ``""`` is flat for a whole class, and with `coef` or `group` keeps
        the class's distribution.
    class_ : str, default "b"
        ``"b"``, ``"Intercept"``, ``"sd"``, ``"cor"``, or a parameter of the family such as
        ``"sigma"``. Class ``"Intercept"`` is the intercept, or the thresholds, with the other
        columns centred.
    coef : str, optional
        One column of the design, as ``model.X`` names it, or a threshold's number.
    group : str, optional
        One grouping factor, for classes ``"sd"`` and ``"cor"``.
    dpar : str, optional
        The parameter whose formula is meant, such as ``"sigma"`` or a category's ``"mug"``.
        Without it, the prior is for the main formula, in every category.
    lb, ub : float, optional
        Bounds that the distribution is truncated to. As in brms, a prior with neither keeps those
        of a more general one; ``lb=-math.inf`` lifts them.

    Examples
    --------
    >>> prior("normal(0, 1)", "sd", group="L")
    prior('normal(0, 1)', 'sd', group='L')
    >>> prior("normal(0, 1)", "b", coef="x", lb=0)
    prior('normal(0, 1)', 'b', coef='x', lb=0.0)
    """
    if not isinstance(text, str):
        raise PriorError(f"A prior is a string such as 'normal(0, 1)', but got {text!r}.")
    coef, group, dpar = (None if item in (None, "") else str(item) for item in (coef, group, dpar))
    class_ = "cor" if class_ == "L" else str(class_)
    made = Prior(text, class_, coef, group, dpar, _bound("lb", lb), _bound("ub", ub))
    if not made.distribution.lb < made.distribution.ub:
        raise PriorError(
            f"{made} leaves no range. Put lb below ub, or fix a parameter with 'constant(c)'."
        )
    return made


def _bound(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise PriorError(f"{name} is one number, such as {name}=0, but got {value!r:.100}.")
    return float(value)


@lru_cache(maxsize=256)
def read_distribution(text: str) -> Distribution:
    """Read text such as `student_t(3, 0, 2.5)`."""
    try:
        return _read(text)
    except FormulaError as fault:
        raise PriorError(f"The prior cannot be read. {fault}") from None


def _read(text: str) -> Distribution:
    tree = parse_expression(text)
    if isinstance(tree, Name):
        tree = Call(tree.place, tree.name, ())
    if not isinstance(tree, Call):
        raise tree.place.error("Write one distribution, such as normal(0, 1).")
    name = _SYNONYMS.get(tree.function, tree.function)
    if name not in LAWS:
        known = ", ".join(LAWS)
        raise tree.place.error(f"There is no distribution {name!r}. Choose one of: {known}.")
    law, nodes = LAWS[name], tree.arguments
    if law.is_of_simplex and len(nodes) == 1:
        only = nodes[0]
        if isinstance(only, Call) and only.function == "c" and not only.keywords:
            nodes = only.arguments
    if not law.takes(len(nodes)) or tree.keywords:
        form = f"{name}({', '.join(law.arguments)})"
        raise tree.place.error(f"Write it as {form}, with numbers in order.")
    arguments = tuple(map(constant_value, nodes))
    for role, argument, node in zip(cycle(law.arguments), arguments, nodes):
        if role not in SIGNED and argument <= 0:
            raise node.place.error(f"The {role} of {name} must be above zero.")
    if name == "uniform" and not 0 < arguments[1] - arguments[0] < math.inf:
        raise tree.place.error("The lower end of uniform must be below its upper end.")
    return Distribution(name, arguments)
