"""One response: how its column is read, and how its distribution follows from the predictors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslogit.design.remedies import Remedies
from bayeslogit.design.variables import Evaluator
from bayeslogit.errors import DataError
from bayeslogit.families import Conditional, Family, Link, find_family
from bayeslogit.families.labels import MAX_CATEGORIES
from bayeslogit.families.left_side import LeftSide, read_counts, require
from bayeslogit.families.proportions import refuse_shares
from bayeslogit.formula import Node
from bayeslogit.formula.formulas import Formulas
from bayeslogit.model.spec import Response
from bayeslogit.priors.matching import Target
from bayeslogit.terms.parameter import THRESHOLDS, Interval, Ordered, Parameter, in_order
from bayeslogit.util.messages import listing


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
        return Response(y, self.categories, trials, weights)


@dataclass(frozen=True, eq=False)
class ResponseModel:
    """A response with its additions, its family, and what gives each of the family's parameters.

    Each parameter is in exactly one of `predictors`, `scalars` and `fixed`.
    """

    coding: ResponseCoding
    link: Link
    main: tuple[str, ...]  # "mu", or one name for each category but the first
    predictors: tuple[str, ...]  # first those in `main`, then the family's other parameters
    fixed: Mapping[str, float]
    ordered: tuple[str, ...] = ()  # predictors whose intercepts increase, with the columns centred

    @property
    def family(self) -> Family:
        return self.coding.family

    @cached_property
    def scalars(self) -> tuple[str, ...]:
        """The family's parameters that are estimated, with one value for all rows."""
        names = (one.name for one in self.family.auxiliary)
        return tuple(name for name in names if name not in {*self.predictors, *self.fixed})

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
            found.append(Parameter(THRESHOLDS, "b", shape, Ordered(), elements, targets))
        for one in self.family.auxiliary:
            if (name := one.name) in self.scalars:
                targets, allowed = (
                    (Target((name,), name, bounds=one.bounds),),
                    Interval(*one.bounds),
                )
                found.append(Parameter(name, "family", (), allowed, {name: ()}, targets))
        return tuple(found)

    def conditional(
        self,
        eta: Mapping[str, np.ndarray],
        own: Mapping[str, np.ndarray],
        trials: np.ndarray | None,
    ) -> Conditional:
        """Return its distribution, given the predictors, (draws, rows), and its own parameters."""
        values = {name: np.full((1, 1), value) for name, value in self.fixed.items()}
        values |= {name: own[name][:, None] for name in self.scalars}
        for one in self.family.auxiliary:
            if one.name in self.predictors:
                values[one.name] = one.link.inverse(eta[one.name])
        main = self.family.response.join([eta[name] for name in self.main])
        return Conditional(self.link, main, values, own.get(THRESHOLDS), trials)


def counts_trials(formulas: Formulas) -> bool:
    """Whether the response is written as counts of trials."""
    return "trials" in formulas.additions or len(formulas.response) > 1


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
        can_count=find_family(family.name, has_trials=True).has_trials,
        family=family,
    )
    response, name = family.response, coding.name
    if screen:
        response.screen(coding, evaluator, success)
    response.check_formula(coding)
    if success is not None and not (response.has_success and response.is_labelled):
        raise DataError(
            f"success= chooses one of two labels, and a {family.name} model of {name!r} has no "
            "such choice. Drop it"
            + ("." if response.has_success else ", or choose family='bernoulli'.")
        )
    categories, notes = response.find_categories(coding, evaluator, remedies, success)
    if response.has_categories and not 2 <= len(categories) <= MAX_CATEGORIES:
        raise DataError(
            f"A {family.name} model needs from 2 to {MAX_CATEGORIES} categories, but the response "
            f"{name!r} has {len(categories):,}: {listing(categories)}. Check the column and family."
        )
    return replace(coding, categories=categories), notes
