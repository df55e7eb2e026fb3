"""What a Bayesian and a classical fit share: draws of the parameters, and predictions from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError, DataError
from bayeslogit.families.measurements import Decision
from bayeslogit.formula import Node, names_in
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.predict.covariates import Covariates
from bayeslogit.predict.engine import stand_ins
from bayeslogit.predict.estimable import Estimable
from bayeslogit.predict.observed import Observed
from bayeslogit.predict.quantities import Quantity, find_quantity, limit_notes, stand_in_notes
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.results import labels as labelling
from bayeslogit.results.estimates import Estimates, Source
from bayeslogit.results.summaries import Summariser
from bayeslogit.util.messages import listing
from bayeslogit.util.options import known_options, one_of, whole_number

# From rows' positions to their values, (draws, rows) or (draws, rows, categories).
RowValues = Callable[[np.ndarray], np.ndarray]


class Fitted:
    """A model with draws of its parameters.

    A classical fit's "draws" are its estimate and small steps around it. So code that computes a
    quantity under each draw and hands it to `summarise` serves both kinds of fit.
    """

    # Gives fits with equal parameters their own new levels and simulated responses.
    stream: int | None = None

    def __init__(self, model: CheckedModel, draws: Draws, summariser: Summariser) -> None:
        self.checked = model
        self.parameter_draws = draws
        self.summariser = summariser

    @property
    def prior_only(self) -> bool:
        """Whether the likelihood was left out."""
        return False

    @property
    def caveats(self) -> list[str]:
        """The notes that belong under every result."""
        if self.prior_only:
            return ["These draws are from the PRIOR ONLY: the responses play no part."]
        return []

    @cached_property
    def observed(self) -> Observed:
        return Observed(self.checked)

    @cached_property
    def covariates(self) -> Covariates:
        return Covariates(self.observed)

    @cached_property
    def estimable(self) -> Estimable:
        return Estimable(self.observed)

    def summarise(
        self, values: np.ndarray | Source, labels: pd.Index | tuple[pd.Index, ...], **options: Any
    ) -> Estimates:
        """Return labelled results from values of shape (draws, quantities)."""
        notes = [*options.pop("notes", ()), *self.caveats]
        return Estimates(values, labels, self.summariser, notes=notes, **options)

    def predictions(
        self,
        data: Any = None,
        *,
        groups: Any = "all",
        new_levels: str = "error",
        seed: int | None = None,
    ) -> RowPredictions:
        """Return the rows' distributions in a form that can be worked through in chunks."""
        if data is None and isinstance(groups, str) and groups == "all":
            encoded = self.checked.encoded
        else:
            encoded = self.checked.encode(self.checked.data if data is None else data, groups)
        seed = self.stream if seed is None else whole_number("seed", seed, 0)
        return RowPredictions(self.checked, self.parameter_draws, encoded, new_levels, seed)

    @known_options
    def predict(
        self,
        data: Any = None,
        *,
        kind: str = "mean",
        groups: Any = "all",
        new_levels: str = "error",
        dpar: str | None = None,
        seed: int | None = None,
    ) -> Estimates:
        """Predict for each row, labelled by the frame's own index.

        Nothing of size rows times draws is held unless you ask for `.draws`.

        Parameters
        ----------
        data : DataFrame, optional
            By default the rows that were fitted. It needs no response column.
        kind : {"mean", "link", "response", "choice"}
            The expected response (a probability for each category, times any `trials()`), the
            linear predictor, or simulated responses. Simulated choices are 0 or 1 for each
            category; ordinal ones are the category's number, or its position from 1. A diffusion
            model's responses are times, and `"choice"` gives the choices that go with them, draw
            by draw: 1 at the upper bound and 0 at the lower.
        groups : str
            `"all"`, `"none"`, or the group terms to keep, such as `"(1|L)"`. The effects that are
            left out are set to zero, not averaged over.
        new_levels : {"error", "sample", "zero"}
            For a group that was not fitted: refuse, draw its effects from the fitted
            distribution, or set them to zero.
        dpar : str, optional
            A family parameter, such as `"sigma"`, to predict instead of the response. A diffusion
            model also has `"upper"`, the probability of its upper bound, and a mixture has `"mu1"`,
            `"theta1"` and so on.
        seed : int, optional
            For other simulated responses and new levels. The same call gives the same ones.
        """
        one_of("kind", kind, ("mean", "link", "response", "choice"))
        model, is_simulated = self.checked, kind in ("response", "choice")
        if dpar is not None and is_simulated:
            raise BayesLogitError('`dpar` takes a parameter, with kind="mean" or kind="link".')
        predictions = self.predictions(data, groups=groups, new_levels=new_levels, seed=seed)
        quantity, notes = find_quantity(model, dpar, on_link=kind == "link"), []
        if dpar is None and kind != "link":
            notes = _addition_notes(predictions, is_simulated)
        if is_simulated:
            values, quantity = _simulated(predictions, kind, quantity)
        else:
            values = partial(_predicted, predictions, quantity)
        if self.estimable.unseen:
            rows = (f"row {label}" for label in predictions.encoded.index)
            lacking = self.estimable.lacking(predictions.encoded.X, quantity.predictors)
            notes += self.estimable.cautions(rows, lacking)
        alike = np.arange(len(predictions)) if is_simulated else predictions.alike()
        options = {"name": quantity.name, "notes": notes, "period": quantity.period}
        return self.by_row(predictions, values, quantity.inner, alike, **options)

    def by_row(
        self,
        predictions: RowPredictions,
        values: RowValues,
        inner: tuple[tuple[object, ...], str] | None,
        alike: np.ndarray,
        **options: Any,
    ) -> Estimates:
        """Return a result for each row, and any `inner` label, worked out when asked for."""
        index = predictions.encoded.index
        names = labelling.distinct("row" if name is None else name for name in index.names)
        index = index.set_names(names)
        if inner is None:
            return self.summarise(lambda rows: values(rows).T, (index,), alike=alike, **options)
        count = len(inner[0])

        def take(positions: np.ndarray) -> np.ndarray:
            rows, place = np.unique(positions // count, return_inverse=True)
            return values(rows).T[positions % count, place]

        alike = (alike[:, None] * count + np.arange(count)).ravel()
        return self.summarise(take, (index, labelling.axis(*inner)), alike=alike, **options)


def _predicted(predictions: RowPredictions, quantity: Quantity, rows: np.ndarray) -> np.ndarray:
    return quantity.of(predictions.prediction(rows))


def _simulated(
    predictions: RowPredictions, kind: str, expected: Quantity
) -> tuple[RowValues, Quantity]:
    model = predictions.checked
    response, categories = model.family.response, model.response.categories
    inner = None if response.is_ordered else expected.inner
    about = replace(expected, predictors=tuple(model.predictors), inner=inner)
    if kind == "response":
        return lambda rows: response.as_numbers(predictions.simulate(rows), categories), about
    if not isinstance(response, Decision):
        raise BayesLogitError(
            f'kind="choice" is for the choices that go with a diffusion model\'s times. In a '
            f'{model.family.name} model, kind="response" gives all that is simulated.'
        )
    name = f"{model.coding.known['dec']} = {categories[1]!r}"
    return lambda rows: response.is_upper(predictions.simulate(rows)), replace(about, name=name)


def _addition_notes(predictions: RowPredictions, is_simulated: bool) -> list[str]:
    """Say what is assumed where the rows lack an addition's column, or refuse them."""
    model, encoded = predictions.checked, predictions.encoded
    family, nodes, notes = model.family, model.coding.known, limit_notes(model)
    absent: dict[str, tuple[Node, ...]] = {
        name: (node,) for name, node in nodes.items() if name not in encoded.known
    }
    if family.has_trials and encoded.trials is None:
        absent["trials"] = model.coding.trial_nodes
        notes.append("The data give no trials, so this is for one trial a row.")
    needed = [name for name in stand_ins(model) if name in absent]
    if needed and family.is_truncated:
        raise DataError(
            "Under trunc() a prediction depends on each row's own "
            f"{listing(names_in(*(node for name in needed for node in absent[name])))}, which the "
            "new data lack. Add that to them."
        )
    if needed:
        notes += stand_in_notes(model, names_in(*(nodes[name] for name in encoded.known)))
    if is_simulated and "se" in absent:
        notes.append(f"The data do not give {nodes['se']}, so these have no sampling error.")
    return notes
