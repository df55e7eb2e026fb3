"""A fit's marginal likelihood, and its Bayes factors against models that it contains.

Such a model is the fit's own with a pin: a prior so narrow that it holds a combination of
coefficients at one value. Where the prior has bounds or is no Student's t, a constant takes its
place. All else keeps its coding and its prior.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.assess.diagnostics import error_of_mean
from bayeslogit.coefficients.hypotheses import PointEvidence
from bayeslogit.coefficients.parameters import summary_parameters
from bayeslogit.errors import ConvergenceWarning, PriorError, warn
from bayeslogit.evidence import tested
from bayeslogit.evidence.bridge import NEEDED
from bayeslogit.evidence.equalities import PROMISED, density_ratio
from bayeslogit.evidence.marginal import Integral, marginal
from bayeslogit.evidence.results import BayesFactor, MarginalLikelihood, PriorSweep
from bayeslogit.formula import Node, evaluate, names_in
from bayeslogit.model import CheckedModel
from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.model.draws import Draws
from bayeslogit.priors import Prior
from bayeslogit.priors.distribution import Distribution
from bayeslogit.priors.text import read_distribution
from bayeslogit.sampling.settings import SHORT_WARMUP, Settings

_PIN = 1e-5  # Its width, in posterior SDs. At z SDs out, the log is off by (z * this)**2 / 2.
_REWEIGHTING_ERROR = 0.015
_MOST_WEIGHT = 20  # times the mean weight, wherever a draw might have fallen
_MOST_PRIORS = 200
_FAR = 10  # posterior SDs


class Evidence:
    """The integrals of one fit, each of which is worked out once."""

    def __init__(self, model: CheckedModel, settings: Settings) -> None:
        self._model, warmup = model, max(settings.warmup_length, SHORT_WARMUP)
        # Only that engine evaluates single points quickly.
        self._settings = replace(settings, chains=4, warmup=warmup, engine="embedded")
        self._known: dict[tuple[bytes, bool], Integral] = {}

    def _integral(self, prior: CoefficientPrior, *, patient: bool = True) -> Integral:
        key = prior.key, patient
        if key not in self._known:
            self._known[key] = marginal(self._model, prior, self._settings, patient=patient)
        return self._known[key]

    @property
    def own(self) -> Integral:
        return self._integral(self._model.prior.coefficients)

    def marginal_likelihood(self) -> MarginalLikelihood:
        self._model.prior.require_proper("A marginal likelihood")
        return MarginalLikelihood(self.own.log, self.own.error, _advice({"the model": self.own}))

    def _null(
        self, model: CheckedModel, rows: np.ndarray, at: np.ndarray, *, patient: bool = True
    ) -> Integral:
        """Return the marginal likelihood of the model in which `rows @ coefficients` is `at`."""
        free = model.prior.coefficients
        if not tested.can_be_pinned(model, rows):
            weights = tested.on_prior_rows(model, rows)
            places = np.abs(weights).argmax(axis=1)
            values = dict(zip(places.tolist(), at / weights.sum(axis=1), strict=True))
            return self._integral(free.fixing(values), patient=patient)
        sds = np.std(self._integral(free).coefficients @ rows.T, axis=(0, 1))
        if not model.family.response.is_continuous:
            # Separation leaves the prior's SD, though the likelihood is steep at zero.
            sds = np.minimum(sds, np.abs(rows) @ tested.unit_steps(model))
        pinned = self._integral(free.pinned(rows, at, _PIN * sds), patient=patient)
        in_prior = sum(
            map(free.log_density_of_sum, tested.on_prior_rows(model, rows), at, strict=True)
        )
        return replace(pinned, log=pinned.log - in_prior)

    def for_terms(self, terms: object) -> BayesFactor:
        model = self._model
        test = tested.Terms.of(model, terms)
        try:
            test.require_stated(model)
        except PriorError as error:
            raise PriorError(f"{error} Or try several at once, with `priors=[...]`.") from None
        null = self._null(model, test.rows, np.zeros(len(test.rows)))
        stated = "; ".join(f"{name} ~ {model.prior.given[name]}" for name in test.names[:6])
        priors = f"Prior: {stated}{'; ...' if test.names[6:] else ''}."
        return compared(self.own, null, test.models, [priors, *test.notes])

    def sweep(self, terms: object, priors: Any) -> PriorSweep:
        test = tested.Terms.of(self._model, terms)
        texts, laws = _read_priors(priors, [self._model.prior.chosen_for(n) for n in test.names])

        def under(law: Distribution) -> CheckedModel:
            given = self._model.prior.with_given(dict.fromkeys(test.names, law))
            return self._model.with_prior(given)

        # Draws can stand in for those under a narrower prior, so the widest come first.
        order = sorted(dict.fromkeys(laws), key=_widest_first)
        widest = under(order[0])
        if np.count_nonzero(tested.on_prior_rows(widest, test.rows)) > len(test.rows):
            raise PriorError(tested.BOUND_UP)
        null = self._null(widest, test.rows, np.zeros(len(test.rows)))
        fitted: dict[Distribution, Integral] = {}
        factors = {}
        # The chance of an order would change with the prior, which the weights do not allow for.
        lenders = {} if tested.touches_order(widest, test.rows) else fitted
        for law in order:
            offers = (_reweighted(one, test.rows, other, law) for other, one in lenders.items())
            if not (best := min(filter(None, offers), key=lambda one: one.error, default=None)):
                best = fitted[law] = self._integral(under(law).prior.coefficients)
            notes = [f"Prior: {law}."] if law.is_bounded else []
            factors[law] = compared(best, null, test.models, [*notes, *test.notes])
        refitted = [law in fitted for law in laws]
        return PriorSweep(texts, [factors[law] for law in laws], refitted, _scales(laws))

    def for_equality(self, draws: Draws, text: str, quantity: Node) -> PointEvidence:
        """Return the evidence that a function of the parameters is zero. `draws` are the fit's."""
        model, located = self._model, self._model.prior.located
        full = {
            name: f"b_{name}" if f"b_{name}" in located else name for name in names_in(quantity)
        }
        used = list(dict.fromkeys(full.values()))
        is_ordered = model.family.is_cumulative and not set(used).isdisjoint(model.threshold_names)
        line = _as_line(quantity, full)
        # The likelihood of an SD is the same for either sign.
        sds = [[name] for block in model.blocks for name in block.sd.listed]
        is_even = line is not None and line[1] == 0 and used in sds
        line = line if set(used) <= set(located) and not is_ordered else None
        try:
            tested.require_stated(model.prior, used)
            # Each threshold's prior is cut off by the others.
            rows = tested.selecting(model, [*used, *(model.threshold_names if is_ordered else ())])
            rows = line[0][None] @ rows if line else rows
            if rows.any():
                tested.require_stated_for(model, rows)
        except PriorError as error:
            return PointEvidence(note=f"An equality has no evidence ratio here. {error}")
        named = summary_parameters(model, draws)
        if all(model.prior.is_constant(name) and not np.ptp(named[name]) for name in used):
            return PointEvidence(
                note=f"{text} has no evidence ratio: the prior makes it a constant."
            )
        if line and rows.any() and tested.can_be_held(model, rows):
            return self._for_line(text, rows, -line[1])

        def values(some: Draws) -> np.ndarray:
            named = summary_parameters(model, some)
            return np.asarray(evaluate(quantity, lambda node: named[full[node.name]]))

        ratio = density_ratio(model, draws, self._settings, values, is_even=is_even)
        if not ratio.note:
            return ratio
        fault = "is missing" if np.isnan(ratio.log) else f"has an error above {PROMISED}"
        return ratio._replace(note=f"The evidence ratio for {text} {fault}, as {ratio.note}")

    def _for_line(self, text: str, row: np.ndarray, at: float) -> PointEvidence:
        # "Intercept + A1 = 0" often only names a quantity, and its null is absurd and hard to fit.
        values = self.own.coefficients @ row[0]
        is_far = abs(values.mean() - at) > _FAR * values.std()
        null = self._null(self._model, row, np.array([at]), patient=not is_far)
        note = ""
        if is_far and null.doubts:
            null = replace(null, doubts=())
            note = (
                f"The evidence ratio for {text} is only rough, and may be worse than its error "
                "says: the equality lies so far from the posterior that it is hard to fit."
            )
        found = compared(null, self.own, (f"the model with {text}", "the full model"))
        return PointEvidence(found.log, found.error, f"{note} {found.advice}".strip())


def compared(
    first: Integral, second: Integral, models: tuple[str, str], notes: Sequence[str] = ()
) -> BayesFactor:
    advice = _advice(dict(zip(models, (first, second), strict=True)))
    error = float(np.hypot(first.error, second.error))
    return BayesFactor(first.log - second.log, error, models, tuple(notes), advice)


def _advice(integrals: dict[str, Integral]) -> str:
    advice = " ".join(
        f"For {name}, {doubt}" for name, one in integrals.items() for doubt in one.doubts
    )
    if advice:
        warn(advice, ConvergenceWarning)
    return advice


def _as_line(quantity: Node, full: dict[str, str]) -> tuple[np.ndarray, float] | None:
    """Return its slope in each parameter and its value at zero, if it is linear in them."""
    names = list(dict.fromkeys(full.values()))
    size, rng = len(names), np.random.default_rng(0)
    trials = rng.standard_normal((size, 64)) * np.geomspace(1e-3, 1e9, 64)
    # A long step keeps the slopes' digits beside a large constant.
    points = np.hstack([np.zeros((size, 1)), 2.0**30 * np.eye(size), trials])
    values = evaluate(quantity, lambda node: points[names.index(full[node.name])])
    with np.errstate(all="ignore"):
        slopes = (values[1 : size + 1] - values[0]) / 2.0**30
        errors = np.abs(values[size + 1 :] - values[0] - slopes @ trials)
        allowed = 1e-9 * (abs(values[0]) + np.abs(slopes) @ np.abs(trials))
    return (slopes, values[0]) if np.isfinite(values).all() and (errors <= allowed).all() else None


def _read_priors(priors: Any, stated: list[Prior | None]) -> tuple[list[str], list[Distribution]]:
    """Text keeps the bounds that were stated for the fit, and a `Prior` brings its own."""
    given = [priors] if isinstance(priors, str) or not np.iterable(priors) else list(priors)
    if not (0 < len(given) <= _MOST_PRIORS and all(isinstance(x, str | Prior) for x in given)):
        raise PriorError(
            f"`priors` is a list of 1 to {_MOST_PRIORS} distributions, such as "
            "['normal(0, 1)', 'normal(0, 5)']."
        )
    bounds, *others = {(one.lb, one.ub) if one else (None, None) for one in stated}
    if others and any(isinstance(one, str) for one in given):
        raise PriorError(
            "The tested coefficients have different bounds, so text alone does not say which are "
            "meant. Write each of `priors` as bl.prior(distribution, lb=, ub=)."
        )
    texts, laws = [], []
    for one in given:
        if isinstance(one, str):
            text, law = one, read_distribution(one).truncated(*bounds)
        else:
            text, law = str(one.distribution) if one.has_bounds else one.text, one.distribution
        if not law.law.support or law.is_constant or (law := law.on()).is_flat:
            raise PriorError(
                f"A Bayes factor for a coefficient cannot be had under {law}. Choose a proper "
                "distribution of one number, such as normal, student_t or cauchy."
            )
        law.log_mass()  # refuses bounds that leave none
        texts.append(text)
        laws.append(law)
    return texts, laws


def _widest_first(law: Distribution) -> tuple[float, float]:
    return law.as_student[0] if law.law.as_student else np.inf, -law.location_and_scale[1]


def _reweighted(
    fitted: Integral, rows: np.ndarray, old: Distribution, new: Distribution
) -> Integral | None:
    """Return the integral under another prior, if these draws give it accurately."""
    if new.range(*old.range()) != new.range():
        return None

    def log_ratio(values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            ratio = new.log_density(values) - old.log_density(values)
        return ratio + old.log_mass() - new.log_mass()

    logs = log_ratio(fitted.coefficients @ rows.T).sum(axis=-1)
    log_mean = float(special.logsumexp(logs) - np.log(logs.size))
    if not np.isfinite(log_mean):
        return None
    # The weights that were seen cannot tell of mass where no draw fell. Their bound can.
    centre, scale = new.location_and_scale
    points = np.clip(centre + scale * np.sinh(np.linspace(-8, 8, 2001)), *new.range())
    points = np.append(points, new.quantile(special.ndtr(np.linspace(-5, 5, 201))))
    bound = len(rows) * np.nanmax(log_ratio(points))
    error = error_of_mean(np.exp(logs - log_mean))
    total = float(np.hypot(fitted.error, error))
    is_precise = error <= _REWEIGHTING_ERROR and total <= NEEDED
    if fitted.doubts or bound - log_mean > np.log(_MOST_WEIGHT) or not is_precise:
        return None
    return replace(fitted, log=fitted.log + log_mean, error=total)


def _scales(laws: list[Distribution]) -> np.ndarray | None:
    """Return the priors' scales, if they differ in nothing else."""
    if not all(law.law.as_student for law in laws):
        return None
    alike = len({(law.as_student[:2], law.range()) for law in laws}) == 1 and len(set(laws)) > 1
    return np.array([law.as_student[2] for law in laws]) if alike else None
