"""One response: how its column is read, and how its distribution follows from the predictors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayeslogit.design.remedies import Remedies
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError, FormulaError
from bayeslogit.families import Conditional, Family, Form, Link, find_family
from bayeslogit.families.labels import MAX_CATEGORIES
from bayeslogit.families.left_side import LeftSide, read_counts, require
from bayeslogit.families.measurements import DECISION, SLIDER
from bayeslogit.families.mixtures import SHARES, share_names, stick_names, to_sticks
from bayeslogit.families.proportions import refuse_shares
from bayeslogit.families.sequences import MOST_CATEGORIES
from bayeslogit.formula import Constant, Node
from bayeslogit.formula.formulas import Formulas
from bayeslogit.model.additions import check_known, read_known
from bayeslogit.model.spec import Response
from bayeslogit.priors.matching import Target
from bayeslogit.terms.parameter import (
    THRESHOLDS,
    Constraint,
    Interval,
    Ordered,
    Parameter,
    Simplex,
    in_order,
)
from bayeslogit.util.messages import listing

_OWN_ADDITIONS = {
    "dec": ("dec", DECISION, "family='wiener'"),
    "ends": ("low", SLIDER, "family='psychometric' without trials()"),
}


@dataclass(frozen=True, eq=False)
class ResponseCoding(LeftSide):
    """How a frame's response, trials and weights become numbers."""

    family: Family
    categories: tuple[object, ...] = ()

    @property
    def trial_nodes(self) -> tuple[Node, ...]:
        """The expressions whose sum is the number of trials."""
        if self.trials is not None:
            return (self.trials,)
        return self.nodes if self.family.has_trials else ()

    @property
    def constant_ends(self) -> list[float] | None:
        """A slider's, if they are numbers, as those found from the data are."""
        nodes = [self.known.get(name) for name in ("low", "high")]
        numbers = [float(node.value) for node in nodes if isinstance(node, Constant)]
        return numbers if len(numbers) == 2 else None

    def count_trials(self, evaluator: Evaluator) -> np.ndarray | None:
        counts = [read_counts(node, evaluator) for node in self.trial_nodes]
        return np.sum(counts, axis=0) if counts else None

    def encode(self, evaluator: Evaluator) -> Response:
        weights = None
        if self.weights is not None:
            weights = evaluator.numbers(self.weights)
            require(weights >= 0, weights, f"weights({self.weights}) must be zero or more")
        if len(self.nodes) > 1:
            refuse_shares(self, evaluator)
        trials = self.count_trials(evaluator)
        y = self.family.response.code(self, evaluator, self.categories, trials)
        known = read_known(self.known, evaluator)
        check_known(self, self.family, y, known)
        if trials is not None and "cens" in known:
            rule = f"A count of {self.name!r} that is censored upwards must be below its trials"
            require((known["cens"] <= 0) | (y < trials), y, rule, "Mark those rows as 'none'.")
        return Response(y, self.categories, trials, weights, known)


@dataclass(frozen=True, eq=False)
class ResponseModel:
    """A response with its additions, its family, and what gives each of the family's parameters.

    Each parameter is in exactly one of `predictors`, `scalars`, `fixed` and `tied`.
    """

    coding: ResponseCoding
    link: Link
    main: tuple[str, ...]  # "mu", or one name for each category but the first
    predictors: tuple[str, ...]  # first those in `main`, then the family's other parameters
    fixed: Mapping[str, float]
    tied: Mapping[str, str] = field(default_factory=dict)  # to the parameter whose value each takes
    ordered: tuple[str, ...] = ()  # predictors whose intercepts increase, with the columns centred

    @property
    def family(self) -> Family:
        return self.coding.family

    @property
    def categories(self) -> tuple[str, ...]:
        """The main predictors, if they are those of categories against a reference."""
        return self.main if self.family.response.eta_by_category else ()

    @cached_property
    def scalars(self) -> tuple[str, ...]:
        """The family's parameters that are estimated, with one value for all rows."""
        names = (one.name for one in self.family.auxiliary)
        given = {*self.predictors, *self.fixed, *self.tied}
        return tuple(name for name in names if name not in given)

    @cached_property
    def threshold_names(self) -> tuple[str, ...]:
        count = len(self.coding.categories) if self.family.response.has_thresholds else 0
        return tuple(f"b_Intercept[{number}]" for number in range(1, count))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The unknowns that belong to no term."""
        found = []
        if names := self.threshold_names:
            numbered = enumerate(names, start=1)
            targets = tuple(Target((name,), "Intercept", coef=str(k)) for k, name in numbered)
            shape, elements = (len(names),), in_order(names)
            allowed: Constraint = Ordered() if self.family.is_cumulative else Interval()
            found.append(Parameter(THRESHOLDS, "b", shape, allowed, elements, targets))
        for one in self.family.auxiliary:
            if (name := one.name) in self.scalars and name not in self.sticks:
                targets, allowed = (
                    (Target((name,), name, bounds=one.bounds),),
                    Interval(*one.bounds),
                )
                found.append(Parameter(name, "family", (), allowed, {name: ()}, targets))
        if self.sticks:
            names = tuple(share_names(len(self.family.components)))
            targets = (Target(names, SHARES, is_simplex=True),)
            found.append(
                Parameter(SHARES, "family", (len(names),), Simplex(), in_order(names), targets)
            )
        return tuple(found)

    @cached_property
    def sticks(self) -> tuple[str, ...]:
        """The scalars that a mixture's constant shares are sampled as."""
        return tuple(n for n in stick_names(len(self.family.components)) if n in self.scalars)

    def conditional(
        self,
        eta: Mapping[str, np.ndarray],
        own: Mapping[str, np.ndarray],
        trials: np.ndarray | None,
        known: Mapping[str, np.ndarray],
    ) -> Conditional:
        """Return its distribution, given the predictors, (draws, rows), and its own parameters."""
        values = {name: np.full((1, 1), value) for name, value in self.fixed.items()}
        own = {**own, **to_sticks(own[SHARES])} if self.sticks else own
        values |= {name: own[name][:, None] for name in self.scalars}
        for one in self.family.auxiliary:
            if one.name in self.predictors:
                values[one.name] = one.link.inverse(eta[one.name])
        values |= {name: values[other] for name, other in self.tied.items()}
        main = self.family.join([eta[name] for name in self.main])
        return Conditional(self.link, main, values, own.get(THRESHOLDS), trials, known)


def form_for(formulas: Formulas) -> Form:
    """Return what the formulas ask of a family."""
    given = formulas.additions.keys()
    asked = {
        "cens": {"cens"},
        "trunc": {"lb", "ub"},
        "se and sigma" if "sigma" in given else "se": {"se"},
    }
    return Form(
        has_trials="trials" in given or len(formulas.response) > 1,
        has_ends="low" in given,
        additions=frozenset(name for name, arguments in asked.items() if arguments & given),
        predicted_shares=frozenset(name for name in formulas.others if name.startswith(SHARES)),
    )


def plan_response(
    formulas: Formulas,
    family: Family,
    evaluator: Evaluator,
    success: object,
    remedies: Remedies,
    *,
    screen: bool,
) -> tuple[ResponseCoding, list[str]]:
    """Check the response against its family and find its categories. Also return any warnings."""
    coding = ResponseCoding(
        formulas.response,
        formulas.additions.get("trials"),
        formulas.additions.get("weights"),
        family.name,
        can_count=find_family(family.name, Form(has_trials=True)).has_trials,
        known={
            name: node
            for name, node in formulas.additions.items()
            if name not in ("trials", "weights", "sigma")
        },
        family=family,
    )
    response, name = family.response, coding.name
    if screen:
        response.screen(coding, evaluator, success)
    response.check_formula(coding)
    for addition, (argument, suited, remedy) in _OWN_ADDITIONS.items():
        if argument in coding.known and response is not suited:
            raise FormulaError(
                f"The {family.name} family does not take {addition}() here. Drop it, or choose "
                f"{remedy}."
            )
    if success is not None and not response.takes_success:
        raise DataError(
            f"success= chooses one of two labels, and a {family.name} model of {name!r} has no "
            "such choice. Drop it"
            + ("." if response.has_success else ", or choose family='bernoulli'.")
        )
    categories, notes = response.find_categories(coding, evaluator, remedies, success)
    most = (
        MOST_CATEGORIES if response.has_thresholds and not family.is_cumulative else MAX_CATEGORIES
    )
    if response.has_categories and not 2 <= len(categories) <= most:
        raise DataError(
            f"A {family.name} model needs from 2 to {most} categories, but the response "
            f"{name!r} has {len(categories):,}: {listing(categories)}. Check the column and family."
        )
    return replace(coding, categories=categories), notes
