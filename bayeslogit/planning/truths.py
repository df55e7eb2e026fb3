"""The parameter values that a study is simulated from.

A population is a `Draws` of one chain, without group effects. Each experiment takes one of its
draws and samples new groups.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from bayeslogit.coefficients.parameters import draws_from
from bayeslogit.design.codings import follows_order
from bayeslogit.design.remedies import PANDAS
from bayeslogit.errors import BayesLogitError, DataWarning, warn
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.terms.group import covariance_root
from bayeslogit.terms.parameter import THRESHOLDS
from bayeslogit.util.messages import listing


def population(
    model: CheckedModel, chosen: Mapping[str, float], pilot: pd.DataFrame | None
) -> Draws:
    """Return the chosen values, with the rest from a pilot's draws; or with correlations of 0."""
    correlations = [name for block in model.blocks for name in block.cor.elements]
    needed = [name for p in model.parameters if p.section != "cor" for name in p.elements]
    if unknown := [name for name in chosen if name not in {*needed, *correlations}]:
        raise BayesLogitError(
            f"`truth` names {listing(unknown)}, which the model does not have. Its parameters "
            f"are {listing([*needed, *correlations], most=60)}."
        )
    if odd := [n for n, v in chosen.items() if not (isinstance(v, Real) and np.isfinite(v))]:
        raise BayesLogitError(f"`truth` must give one finite number for {listing(odd)}.")
    rest = pd.DataFrame(0.0, index=[0], columns=correlations) if pilot is None else pilot
    table = rest.assign(**chosen)
    if missing := [name for name in needed if name not in table]:
        raise BayesLogitError(f"`truth` needs a value for {listing(missing, most=60)}.")

    scalars = {name: values.to_numpy(float)[None] for name, values in table.items()}
    widths = Counter(block.group for block in model.blocks for _ in block.coefficients)
    no_effects = {group: np.empty((1, len(table), 0, width)) for group, width in widths.items()}
    draws = draws_from(model, scalars, no_effects, {})
    for one in model.parameters:
        if not one.constraint.holds(draws[one.name]).all():
            raise BayesLogitError(
                f"In `truth`, {listing(one.listed)} {one.constraint.rule}. Choose other values."
            )
    return draws


def recode(draws: Draws, pilot: CheckedModel, model: CheckedModel) -> Draws:
    """Express a pilot's population in a new design's coding, leaving its predictions unchanged.

    `center(x)`, `scale(x)` and contrasts depend on the data, so the same curve has other
    coefficients in another design.
    """
    old, new = pilot.encode(model.data), model.encoded
    _warn_of_other_orders(pilot, model)
    values = dict(draws.values)
    for name, term in model.population.items():
        if not np.allclose(old.offset[name], new.offset[name]):
            raise _mismatch()
        b = term.b.name
        if name in model.main and model.threshold_names:
            both = draws[b] @ _change(old.X[name], np.c_[np.ones(len(new.index)), new.X[name]]).T
            values[b], values[THRESHOLDS] = both[..., 1:], draws[THRESHOLDS] - both[..., :1]
        else:
            values[b] = draws[b] @ _change(old.X[name], new.X[name]).T
    for before, block in zip(pilot.blocks, model.blocks, strict=True):
        Z_old, Z_new = old.groups[before].matrix, new.groups[block].matrix
        columns = zip(before.columns_of.values(), block.columns_of.values(), strict=True)
        change = block_diag(*(_change(Z_old[:, i], Z_new[:, j]) for i, j in columns))
        root = change @ covariance_root(draws[block.sd.name], draws[block.cor.name])
        values |= block.from_root(root, draws[block.r.name])
    return Draws(values)


def draw_truth(population: Draws, model: CheckedModel, rng: np.random.Generator) -> Draws:
    """Return one of the population's draws, with new effects for each of the model's groups."""
    index = rng.integers(population.shape[1])
    truth, effects = population.taken(np.s_[:], np.s_[index : index + 1]), {}
    for block in model.blocks:
        root = covariance_root(truth[block.sd.name], truth[block.cor.name])
        effects[block.r.name] = rng.standard_normal((1, 1, *block.r.shape)) @ root.mT
    return truth.changed(effects)


def zeroed(truth: Draws, model: CheckedModel, names: Sequence[str]) -> Draws:
    """Set these coefficients to zero. The linear predictor keeps its mean, if it has a level."""
    for predictor, term in model.population.items():
        removed = truth[term.b.name] * np.isin(term.b.listed, names)
        b, level = truth[term.b.name] - removed, removed @ model.column_means(predictor)
        if predictor in model.main and model.threshold_names:
            truth = truth.changed({THRESHOLDS: truth[THRESHOLDS] - level[..., None]})
        elif term.design.centred and term.b.listed[0] not in names:
            b[..., 0] += level
        truth = truth.changed({term.b.name: b})
    return truth


def _warn_of_other_orders(pilot: CheckedModel, model: CheckedModel) -> None:
    for name, levels in model.factors.items():
        before = tuple(level for level in pilot.factors.get(name, ()) if level in levels)
        if (
            len(before) == len(levels)
            and before != levels
            and follows_order(model.contrasts.get(name, "treatment"))
        ):
            warn(
                f"The levels of {name!r} are in the order {listing(before)} in the pilot, and "
                f"{listing(levels)} in the design, so coefficients of the same name compare other "
                f"levels. Give the design the pilot's order: {PANDAS.order(name, before)}.",
                DataWarning,
            )


def _change(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the matrix that takes coefficients of `old` to those of `new` that predict alike."""
    if np.array_equal(old, new):
        return np.eye(old.shape[1])
    sizes = np.abs(new).max(axis=0, initial=1e-300)
    change = np.linalg.lstsq(new / sizes, old)[0] / sizes[:, None]
    if (np.abs(new @ change - old) > 1e-7 * np.abs(old).max(axis=0)).any():
        raise _mismatch()
    return change


def _mismatch() -> BayesLogitError:
    return BayesLogitError(
        "The formula means another model in the new design than in the pilot, because a transform "
        "such as center() or scale() depends on the data. Transform that column yourself, with "
        "the same numbers in both, and refit the pilot."
    )
