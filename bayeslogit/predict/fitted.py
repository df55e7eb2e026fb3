"""What a Bayesian and a classical fit share: draws of the parameters, and predictions from them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.predict.covariates import Covariates
from bayeslogit.predict.estimable import Estimable
from bayeslogit.predict.observed import Observed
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
        kind : {"mean", "link", "response"}
            The expected response (a probability for each category, times any `trials()`), the
            linear predictor, or simulated responses. Simulated choices are 0 or 1 for each
            category; ordinal ones are the category's number, or its position from 1.
        groups : str
            `"all"`, `"none"`, or the group terms to keep, such as `"(1|L)"`. The effects that are
            left out are set to zero, not averaged over.
        new_levels : {"error", "sample", "zero"}
            For a group that was not fitted: refuse, draw its effects from the fitted
            distribution, or set them to zero.
        dpar : str, optional
            A family parameter, such as `"sigma"`, to predict instead of the response.
        seed : int, optional
            For other simulated responses and new levels. The same call gives the same ones.
        """
        one_of("kind", kind, ("mean", "link", "response"))
        predictions = self.predictions(data, groups=groups, new_levels=new_levels, seed=seed)
        family, categories = self.checked.family, self.checked.response.categories
        name, notes = self.checked.response_name, []
        response = family.response
        if dpar is not None:
            values, by_category = self._parameter_values(predictions, dpar, kind), False
            name = dpar if kind == "mean" else f"{dpar} (link scale)"
        elif kind == "link":
            values, by_category = (lambda rows: predictions.at(rows).eta), response.eta_by_category
            name, categories = on_link_scale(self.checked, name), categories[1:]
        else:
            if kind == "mean":
                values, by_category = self._expected(predictions), response.mean_by_category
            else:
                values, by_category = self._simulated(predictions), not response.is_ordered
            if family.has_trials and predictions.encoded.trials is None:
                notes.append("The data give no trials, so this is for one trial a row.")
        if self.estimable.unseen:
            used = {"link": self.checked.main, "mean": behind_mean(self.checked)}
            asked = [dpar] if dpar else used.get(kind, self.checked.predictors)
            rows = (f"row {label}" for label in predictions.encoded.index)
            lacking = self.estimable.lacking(predictions.encoded.X, asked)
            notes += self.estimable.cautions(rows, lacking)
        alike = np.arange(len(predictions)) if kind == "response" else predictions.alike()
        return self.by_row(
            predictions, values, categories if by_category else None, alike, name=name, notes=notes
        )

    def by_row(
        self,
        predictions: RowPredictions,
        values: RowValues,
        categories: tuple[object, ...] | None,
        alike: np.ndarray,
        **options: Any,
    ) -> Estimates:
        """Return a result for each row, or each row and category, worked out when asked for."""
        index = predictions.encoded.index
        names = labelling.distinct("row" if name is None else name for name in index.names)
        index = index.set_names(names)
        if categories is None:
            return self.summarise(lambda rows: values(rows).T, (index,), alike=alike, **options)

        def take(positions: np.ndarray) -> np.ndarray:
            rows, place = np.unique(positions // len(categories), return_inverse=True)
            return values(rows).T[positions % len(categories), place]

        axes = (index, labelling.axis(categories, "category"))
        alike = (alike[:, None] * len(categories) + np.arange(len(categories))).ravel()
        return self.summarise(take, axes, alike=alike, **options)

    def _expected(self, predictions: RowPredictions) -> RowValues:
        return lambda rows: self.checked.family.mean(predictions.at(rows))

    def _simulated(self, predictions: RowPredictions) -> RowValues:
        response, categories = self.checked.family.response, self.checked.response.categories
        return lambda rows: response.as_numbers(predictions.simulate(rows), categories)

    def _parameter_values(self, predictions: RowPredictions, dpar: str, kind: str) -> RowValues:
        links = {parameter.name: parameter.link for parameter in self.checked.family.auxiliary}
        if dpar not in links or kind == "response":
            raise BayesLogitError(
                f"`dpar` takes a parameter of the {self.checked.family.name} family "
                f'({listing(links, 20) or "it has none"}), with kind="mean" or kind="link".'
            )

        def values(rows: np.ndarray) -> np.ndarray:
            shape = (predictions.count, len(rows))
            natural = np.broadcast_to(predictions.at(rows).parameters[dpar], shape)
            return links[dpar].apply(natural) if kind == "link" else natural

        return values


def on_link_scale(model: CheckedModel, name: str) -> str:
    family, link = model.family, model.link
    return family.linear_name or (
        name if family.has_linear_mean(link) else f"{name} ({family.linear_scale(link).name} scale)"
    )


def behind_mean(model: CheckedModel) -> tuple[str, ...]:
    """Return the predictors on which the expected response depends."""
    spreads = {one.name for one in model.family.auxiliary if not one.moves_mean}
    return tuple(name for name in model.predictors if name not in spreads)
