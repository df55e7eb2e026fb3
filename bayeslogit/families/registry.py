"""Every family by its name, in the form that a model's formulas ask for."""

import copyreg
from dataclasses import replace
from functools import lru_cache

from bayeslogit.errors import BayesLogitError, FormulaError
from bayeslogit.families import additions, binary, categories, continuous, sequences, sliders, times
from bayeslogit.families.angles import VON_MISES
from bayeslogit.families.counts import NEGBINOMIAL, POISSON
from bayeslogit.families.diffusion import WIENER
from bayeslogit.families.links import Link
from bayeslogit.families.measurements import SLIDER
from bayeslogit.families.mixtures import MOST_COMPONENTS, mixed, mixture_name, read_mixture
from bayeslogit.families.record import Family, Form
from bayeslogit.families.responses import POSITIVE
from bayeslogit.families.zeros import hurdle, zero_inflated
from bayeslogit.util.options import known_options, whole_number

FAMILIES = [
    continuous.GAUSSIAN,
    continuous.STUDENT,
    continuous.LOGNORMAL,
    binary.BERNOULLI,
    binary.BINOMIAL,
    binary.PSYCHOMETRIC,
    binary.COUNTED_PSYCHOMETRIC,
    sliders.SLIDER_PSYCHOMETRIC,
    POISSON,
    NEGBINOMIAL,
    categories.CUMULATIVE,
    categories.CATEGORICAL,
    categories.MULTINOMIAL,
    times.SHIFTED_LOGNORMAL,
    times.EXGAUSSIAN,
    times.GAMMA,
    times.WEIBULL,
    times.EXPONENTIAL,
    WIENER,
    sliders.BETA,
    sliders.ZERO_ONE_INFLATED_BETA,
    sliders.ORDERED_BETA,
    binary.BETA_BINOMIAL,
    continuous.SKEW_NORMAL,
    VON_MISES,
    sequences.SRATIO,
    sequences.CRATIO,
    sequences.ACAT,
]
_INFLATED = (POISSON, NEGBINOMIAL, binary.BINOMIAL, binary.BETA_BINOMIAL, sliders.BETA)
_WITH_ZEROS = [
    *map(zero_inflated, _INFLATED),
    *map(hurdle, (POISSON, NEGBINOMIAL, *(one for one in FAMILIES if one.response is POSITIVE))),
]
_SYNONYMS = {"normal": "gaussian", "ordbeta": "ordered_beta", "ordbetareg": "ordered_beta"}


def find_family(name: str, form: Form | None = None) -> Family:
    """Return the named family: by default its first form, and otherwise the nearest to `form`."""
    form = form or Form()
    text = name.strip().lower() if isinstance(name, str) else ""
    if parts := read_mixture(text):
        components = (find_family(one, Form(form.has_trials)) for one in parts[0])
        return _wrapped(_mixed(tuple(components), parts[1], form), form)
    matches = [one for one in (*FAMILIES, *_WITH_ZEROS) if one.name == _SYNONYMS.get(text, text)]
    if not matches:
        known = ", ".join(dict.fromkeys(family.name for family in FAMILIES))
        raise BayesLogitError(
            f"There is no family {name!r}. Choose one of: {known}; "
            f"{', '.join(one.name for one in _WITH_ZEROS)}; or a bl.mixture(...)."
        )

    def misfit(one: Family) -> tuple[bool, bool]:
        return one.has_trials != form.has_trials, (one.response is SLIDER) != form.has_ends

    return _wrapped(min(matches, key=misfit), form)


@lru_cache(maxsize=64)
def _mixed(components: tuple[Family, ...], order: str | None, form: Form) -> Family:
    family = mixed(components, order, form.predicted_shares)
    return replace(family, form=replace(form, additions=frozenset()))


@lru_cache(maxsize=256)
def _wrapped(family: Family, form: Form) -> Family:
    if not form.additions:
        return family
    if form.additions & {"se", "se and sigma"}:
        family = additions.with_known_errors(family, adds_sigma="se" not in form.additions)
    if "cens" in form.additions:
        family = additions.censored(family)
    if "trunc" in form.additions:
        family = additions.truncated(family)
    return replace(family, form=form)


def form_of(family: Family) -> Form:
    return replace(family.form, has_trials=family.has_trials, has_ends=family.response is SLIDER)


def find_link(family: Family, name: str | None) -> Link:
    """Return the family's link of that name, or its default one."""
    for link in family.links:
        if name is None or name == link.name:
            return link
    known = ", ".join(link.name for link in family.links)
    raise BayesLogitError(f"The {family.name} family has no link {name!r}. Choose one of: {known}.")


@known_options
def mixture(*families: str, nmix: int = 1, order: str | bool | None = None) -> str:
    """Return a finite mixture of families, to give as a model's `family`.

    The components' parameters are numbered: `mu1`, `sigma2`. The main formula serves each `mu`
    that has none of its own. The components' shares are `theta1`, `theta2` and so on.

    Parameters
    ----------
    *families : str
        Two or more, for the same kind of response.
    nmix : int
        How often to repeat each, so that `mixture("gaussian", nmix=3)` has three components.
    order : {"mu", "none"}, optional
        Whether the components' intercepts must increase, which tells them apart. By default they
        must if the families are all the same, and each `mu` has something to estimate.

    Examples
    --------
    >>> mixture("lognormal", "lognormal")
    'mixture(lognormal, lognormal)'
    """
    if isinstance(order, bool):
        order = "mu" if order else "none"
    if order not in (None, "mu", "none"):
        raise FormulaError(f"`order` must be 'mu' or 'none', not {order!r}.")
    repeats = range(whole_number("nmix", nmix, 1, MOST_COMPONENTS))
    names = [find_family(one).name for one in families for _ in repeats]
    if any(map(read_mixture, names)):
        raise FormulaError("A mixture cannot be part of another. List all the components in one.")
    return find_family(mixture_name(names, order)).name


# A family's functions cannot be pickled, so it goes to other processes by name.
copyreg.pickle(Family, lambda one: (find_family, (one.name, form_of(one))))
