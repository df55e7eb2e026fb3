"""A fit as the labelled `DataTree` that ArviZ takes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslogit.assess import elpd
from bayeslogit.coefficients import parameters
from bayeslogit.families.measurements import Decision
from bayeslogit.model import CheckedModel
from bayeslogit.predict.fitted import Fitted
from bayeslogit.results.labels import axis, distinct

if TYPE_CHECKING:
    import xarray as xr

SAMPLE = ("chain", "draw")


def _safe(names: Iterable[str], taken: Iterable[Hashable]) -> list[str]:
    # A slash would start a subgroup, so it becomes the division sign that looks the same.
    return list(map(str, distinct((name.replace("/", "\u2215") for name in names), taken)))


def _coordinate(labels: Iterable[object]) -> np.ndarray:
    index = axis(labels, None)
    return (
        index.to_numpy() if index.dtype.kind in "ifb" else np.array(list(map(str, index)), object)
    )


def variable_names(
    model: CheckedModel, scalars: Iterable[str]
) -> tuple[list[str], list[list[str]]]:
    """Name the scalar parameters, and each group's effects, levels and coefficients."""
    named = _safe(scalars, SAMPLE)
    groups: list[list[str]] = []
    for group in model.groups:
        taken = [*SAMPLE, *named, *(name for names in groups for name in names)]
        groups.append(_safe([f"r_{group}", group, f"{group}_coefficient"], taken))
    return named, groups


def _read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False  # It shares the fit's memory.
    return view


def _posterior(fit: Fitted) -> tuple[dict[str, Any], dict[str, Any]]:
    model = fit.checked
    scalars = parameters.summary_parameters(model, fit.parameter_draws, implied=True)
    names, groups = variable_names(model, scalars)
    variables: dict[str, Any] = {
        name: (SAMPLE, values.copy()) for name, values in zip(names, scalars.values(), strict=True)
    }
    coords = {}
    for group, (name, levels, columns) in zip(model.groups, groups, strict=True):
        arrays = [fit.parameter_draws[block.r.name] for block in parameters.blocks_of(model, group)]
        effects = _read_only(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays, axis=-1)
        variables[name] = ((*SAMPLE, levels, columns), effects)
        coords[levels] = _coordinate(model.groups[group].levels)
        coords[columns] = _coordinate(parameters.deviations(fit, group))
    return variables, coords


def data_tree(
    fit: Fitted, log_likelihood: bool = False, posterior_predictive: bool = False
) -> xr.DataTree:
    import xarray as xr

    response, shape = fit.checked.response, fit.summariser.shape
    sample = {name: np.arange(size) for name, size in zip(SAMPLE, shape, strict=True)}
    variables, coords = _posterior(fit)
    stats = {name: (SAMPLE, values.copy()) for name, values in fit.parameter_draws.stats.items()}

    rows = {"row": _coordinate(fit.checked.index)}
    cells = rows | ({"category": _coordinate(response.categories)} if response.y.ndim == 2 else {})
    (name,) = _safe([fit.checked.response_name], [*SAMPLE, *cells])
    outcome, nodes = fit.checked.family.response, fit.checked.coding.known

    def named(dimensions: tuple[str, ...], y: np.ndarray) -> dict[str, Any]:
        if not isinstance(outcome, Decision):
            return {name: (dimensions, y)}
        (choice,) = _safe([str(nodes["dec"])], [*SAMPLE, *cells, name])
        return {name: (dimensions, np.abs(y)), choice: (dimensions, outcome.is_upper(y))}

    # Without these, a censored row's limit would pass for its value.
    limits = [one for one in ("cens", "y2") if one in response.known]
    censoring = {
        own: ("row", response.known[one].copy())
        for one, own in zip(limits, _safe(limits, [name]), strict=True)
    }
    groups = {
        "posterior": xr.Dataset(variables, sample | coords),
        "sample_stats": xr.Dataset(stats, sample),
        "observed_data": xr.Dataset(named(tuple(cells), response.y.copy()) | censoring, cells),
    }
    if log_likelihood:
        values = elpd.by_row(fit.predictions(), np.transpose).reshape(*shape, -1)
        groups["log_likelihood"] = xr.Dataset({name: ((*SAMPLE, "row"), values)}, sample | rows)
    if posterior_predictive:
        values = fit.predictions().simulate(np.arange(len(response.y)))
        simulated = named((*SAMPLE, *cells), values.reshape(*shape, *response.y.shape))
        groups["posterior_predictive"] = xr.Dataset(simulated, sample | cells)
    return xr.DataTree.from_dict(groups)
