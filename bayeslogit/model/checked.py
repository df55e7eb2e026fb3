"""A checked model: what it predicts from what, its parameters, and how a frame is coded for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.design import frames
from bayeslogit.design.codings import Coding
from bayeslogit.design.grouping import Grouping
from bayeslogit.design.labels import Labels, as_labels, known_codes
from bayeslogit.design.limits import check_cells
from bayeslogit.design.matrices import Design
from bayeslogit.design.misread import refuse_infinite
from bayeslogit.design.rank import collinear_columns, empty_cells
from bayeslogit.design.variables import Evaluator, Memory, factor_column
from bayeslogit.errors import DataError, PriorError
from bayeslogit.families import Family, Link
from bayeslogit.formula import Name, Node, names_in
from bayeslogit.model.additions import OBSERVED_ONLY, read_known
from bayeslogit.model.joint_prior import JointPrior
from bayeslogit.model.response import ResponseCoding, ResponseModel
from bayeslogit.model.spec import Predictor, Response, Spec
from bayeslogit.terms import (
    Coder,
    Encoded,
    GroupEffects,
    Parameter,
    PopulationEffects,
    Term,
    effect_name,
)
from bayeslogit.terms.group_formulas import choose_effects
from bayeslogit.terms.parameter import SECTIONS
from bayeslogit.util.messages import listing


@dataclass(frozen=True, eq=False)
class CheckedModel:
    """Responses, the terms of their linear predictors, and the rows to be fitted."""

    formulas: tuple[str, ...]
    contrasts: Mapping[str, Coding]  # for each column that a factor is made from
    success: object
    index: pd.Index  # of the rows kept
    table: frames.Table  # those rows of the columns used
    memory: Memory
    responses: tuple[ResponseModel, ...]
    terms: tuple[Term, ...]  # One can add to several predictors, so they belong to the model.
    notes: tuple[str, ...]  # the text of each warning about the data
    joint_prior: JointPrior | None = None  # A classical model has none.

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """All that is estimated, in the order of a summary."""
        every = [one for response in self.responses for one in response.parameters]
        every += [one for term in self.terms for one in term.parameters]
        return tuple(sorted(every, key=lambda one: SECTIONS.index(one.section)))

    # The response, for the code that serves only one.

    @property
    def response_model(self) -> ResponseModel:
        (only,) = self.responses
        return only

    @property
    def family(self) -> Family:
        return self.response_model.family

    @property
    def link(self) -> Link:
        return self.response_model.link

    @property
    def coding(self) -> ResponseCoding:
        return self.response_model.coding

    @property
    def main(self) -> tuple[str, ...]:
        return self.response_model.main

    @property
    def scalars(self) -> tuple[str, ...]:
        return self.response_model.scalars

    @property
    def fixed(self) -> Mapping[str, float]:
        return self.response_model.fixed

    @property
    def threshold_names(self) -> tuple[str, ...]:
        return self.response_model.threshold_names

    @property
    def response_name(self) -> str:
        return self.coding.name

    @cached_property
    def response(self) -> Response:
        return self.coding.encode(self.training)

    # The terms, and the columns that they read.

    @cached_property
    def population(self) -> dict[str, PopulationEffects]:
        return {term.predictor: term for term in self.terms if isinstance(term, PopulationEffects)}

    @cached_property
    def predictors(self) -> dict[str, Design]:
        """Each linear predictor's population-level design."""
        return {name: term.design for name, term in self.population.items()}

    @cached_property
    def blocks(self) -> tuple[GroupEffects, ...]:
        """The group terms. Each is one block of the effects' covariance."""
        return tuple(term for term in self.terms if isinstance(term, GroupEffects))

    @cached_property
    def designs(self) -> tuple[Design, ...]:
        return tuple(dict.fromkeys(design for term in self.terms for _, design in term.designs))

    @cached_property
    def groups(self) -> dict[str, Grouping]:
        return {block.group: block.grouping for block in self.blocks}

    @cached_property
    def factors(self) -> dict[str, tuple[object, ...]]:
        """The levels of each column that predicts as a factor."""
        wrapped = set(map(factor_column, self._nodes))
        return {
            name: as_labels(self.table[name]).observed().levels
            for name in self._inputs
            if isinstance(self.table[name], Labels) or name in wrapped
        }

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        """The columns that predict as numbers, those of offsets included."""
        return tuple(name for name in self._inputs if name not in self.factors)

    def inputs_of(self, predictor: str) -> tuple[str, ...]:
        """Return the columns in a predictor's terms, offsets and group slopes."""
        designs = (pair for term in self.terms for pair in term.designs)
        return _inputs(design for name, design in designs if name == predictor)

    def coefficient_names(self, predictor: str) -> tuple[str, ...]:
        return self.population[predictor].b.listed

    # The training rows.

    @cached_property
    def training(self) -> Evaluator:
        return Evaluator(self.table, len(self.index), self.memory)

    @cached_property
    def data(self) -> pd.DataFrame:
        """A cleaned copy of the columns used, in the rows kept."""
        return frames.to_frame(self.table, self.index)

    @cached_property
    def encoded(self) -> Encoded:
        """The training rows."""
        check_cells(len(self.index), self._width)
        chosen, response = choose_effects(self.blocks, "all"), self.response
        return self._encode(self.index, self.training, chosen, response.trials, response.known)

    @property
    def X(self) -> pd.DataFrame:
        """The main formula's uncentred population-level design."""
        first = self.main[0]
        columns = list(self.predictors[first].columns)
        return pd.DataFrame(self.encoded.X[first], self.index, columns, copy=True)

    @cached_property
    def catch_trials(self) -> np.ndarray:
        """A mask of the rows that lie beyond the end of a log axis."""
        return self.training.catch_trials(self._nodes)

    @cached_property
    def design_weights(self) -> np.ndarray:
        """How much each row counts towards a column's mean and SD."""
        weights = self.response.frequencies * ~self.catch_trials
        return weights if weights.any() else np.ones(len(weights))

    def column_means(self, predictor: str, *, by_trial: bool = False) -> np.ndarray:
        """Return a design's means over the rows, as brms centres it, or over the trials."""
        weights = self.design_weights if by_trial else ~self.catch_trials
        return np.average(self.encoded.X[predictor], axis=0, weights=weights)

    def collinearity(self, predictor: str, among: np.ndarray | None = None) -> str | None:
        """Name the columns that the data cannot tell apart, if any, and the empty cells.

        `among` masks the columns to consider.
        """
        design, X = self.predictors[predictor], self.encoded.X[predictor]
        kept = np.ones(design.width, dtype=bool) if among is None else among.copy()
        centre = predictor in self.main and bool(self.threshold_names)
        if design.intercept and (design.centred or kept[0]):
            centre, kept[0] = True, False
        weights = self.response.weights
        if weights is not None and weights.any():
            X = X[weights > 0]
        found = np.flatnonzero(kept)[collinear_columns(X[:, kept], centre=centre)]
        if len(found) == 0:
            return None
        names = listing(effect_name(predictor, design.columns[column]) for column in found)
        others = "the other columns and the intercept" if centre else "the other columns"
        text = f"The design is collinear: {names} cannot be told from {others}."
        cells = empty_cells(design, self.training)
        return f"{text} Empty cells, with no rows: {cells}." if cells else text

    def require_varying_response(self) -> None:
        """Refuse to estimate a residual SD from one repeated value: it has no posterior."""
        y = self.response.y[self.design_weights > 0]
        has_spread = self.family.response.is_continuous and "se" not in self.response.known
        is_estimated = any(one.name not in self.fixed for one in self.family.auxiliary[:1])
        if has_spread and is_estimated and len(y) > 1 and np.ptp(y) == 0:
            raise DataError(
                f"The response {self.response_name!r} is {y[0]:g} in every row, so its spread "
                "cannot be estimated. Check the column, and how the rows were chosen."
            )

    # With priors.

    @property
    def prior(self) -> JointPrior:
        if self.joint_prior is None:
            raise PriorError("This model was built without priors. Build it with `bl.Model`.")
        return self.joint_prior

    @property
    def priors(self) -> pd.DataFrame:
        return self.prior.table

    def with_prior(self, prior: JointPrior) -> CheckedModel:
        model = replace(self, joint_prior=prior)
        vars(model).update(vars(self), joint_prior=prior)  # Keep the matrices already made.
        vars(model).pop("spec", None)
        return model

    @cached_property
    def spec(self) -> Spec:
        """The model as numbers, for the sampler."""
        encoded = self.encoded
        predictors = tuple(
            Predictor(
                name,
                design.columns,
                encoded.X[name],
                encoded.offset[name],
                design.centred,
                self.column_means(name),
            )
            for name, design in self.predictors.items()
        )
        return Spec(
            self.family,
            self.link,
            self.response,
            predictors,
            encoded,
            {block: self.prior.covariances(block) for block in self.blocks},
            self.prior.scalars,
            self.fixed,
            self.prior.coefficients,
            self.prior.thresholds,
            self.catch_trials,
            self.response_model.tied,
        )

    @property
    def recipe(self) -> dict[str, Any]:
        """All that `rebuild` needs beside the data, as JSON can hold it."""
        return {
            "formula": list(self.formulas),
            "family": self.family.name,
            "link": self.link.name,
            "contrasts": {
                name: coding if isinstance(coding, str) else asdict(coding)
                for name, coding in self.contrasts.items()
            },
            "success": self.success,
            **({"ends": ends} if (ends := self.coding.constant_ends) else {}),
            "default_priors": self.prior.default_priors,
            "prior": [prior.fields for prior in self.prior.stated],
        }

    # New rows.

    @cached_property
    def usual_known(self) -> dict[str, np.ndarray]:
        """The median limits and ends, for the points that are given without their own."""
        known, weights = self.response.known, self.design_weights
        return {
            name: np.quantile(values, [0.5], weights=weights, method="inverted_cdf")
            for name, values in known.items()
            if name not in (*OBSERVED_ONLY, "se")
        }

    def encode(
        self, data: Any, groups: str | Sequence[str] = "all", *, finite: bool = True
    ) -> Encoded:
        """Code new rows as the training rows were coded.

        `groups` is "all", "none", terms such as "(1 | L)", or a list of grouping factors. Unseen
        levels of a grouping factor are identified, and those of any other factor are refused.
        Without `finite`, a row outside a transform's domain is coded as NaN instead of refused.
        """
        frame = frames.as_frame(data)
        chosen = choose_effects(self.blocks, groups)
        kept = [
            (block, mask) for block, mask in zip(self.blocks, chosen, strict=True) if mask.any()
        ]
        varying = [design for block, mask in kept for design in block.designs_in(mask)]
        others = (term for term in self.terms if not isinstance(term, GroupEffects))
        inputs = _inputs([*(design for term in others for _, design in term.designs), *varying])
        trials = names_in(*self.coding.trial_nodes)
        has_trials = set(trials) <= set(map(str, frame.columns))
        ids = [column for block, _ in kept for column in block.grouping.columns]
        check_cells(len(frame), self._width)
        known = {
            name: node
            for name, node in self.coding.known.items()
            if name not in OBSERVED_ONLY and set(names_in(node)) <= set(map(str, frame.columns))
        }
        ids += names_in(*known.values())
        evaluator = self.read(frame, inputs, [*ids, *trials] if has_trials else ids, finite)
        counts = self.coding.count_trials(evaluator) if has_trials else None
        return self._encode(frame.index, evaluator, chosen, counts, read_known(known, evaluator))

    def encode_response(self, data: Any) -> Response:
        """Code the response, trials and weights of new rows."""
        coding = self.coding
        nodes = [node for node in (*coding.nodes, coding.trials, coding.weights) if node]
        nodes += coding.known.values()
        return coding.encode(self.read(frames.as_frame(data), (), names_in(*nodes)))

    @property
    def _nodes(self) -> list[Node]:
        return [part.node for design in self.designs for term in design.parts for part in term]

    @property
    def _width(self) -> int:
        return sum(design.width for term in self.terms for _, design in term.designs)

    @cached_property
    def _inputs(self) -> tuple[str, ...]:
        return _inputs(self.designs)

    def read(
        self, frame: pd.DataFrame, inputs: Sequence[str], others: Sequence[str], finite: bool = True
    ) -> Evaluator:
        """Read new rows. `inputs` must be of the kinds, and have the levels, that were fitted."""
        table = frames.read_columns(frame, dict.fromkeys([*inputs, *others]))
        if missing := frames.missing_rows(table):
            raise DataError(
                f"The new data have missing values ({frames.count_missing(missing)}). "
                "Fill them in or drop those rows."
            )
        as_given = Evaluator(dict(table), len(frame), self.memory)
        for name in inputs:
            if name not in self.factors:
                table[name] = numbers = as_given.numbers(Name.of(name))
                refuse_infinite(name, numbers)
                continue
            levels = self.factors[name]
            labels = Labels(known_codes(table[name], levels, name), levels)
            numeric = not isinstance(self.table[name], Labels)
            table[name] = np.array(levels)[labels.codes] if numeric else labels
        return Evaluator(table, len(frame), self.memory, finite=finite)

    def _encode(
        self,
        index: pd.Index,
        evaluator: Evaluator,
        chosen: Sequence[np.ndarray],
        trials: np.ndarray | None,
        known: Mapping[str, np.ndarray],
    ) -> Encoded:
        kept: dict[Term, np.ndarray] = dict(zip(self.blocks, chosen, strict=True))
        coder = Coder(evaluator, evaluator is self.training, kept)
        terms = {t: t.code(coder) for t in self.terms if t not in kept or kept[t].any()}
        return Encoded(index, tuple(terms.items()), trials, known)


def _inputs(designs: Iterable[Design]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for design in designs for name in design.inputs))
