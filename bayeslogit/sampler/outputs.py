"""Turn the program's output into the model's parameters."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayeslogit.model.draws import BlockDraws, Draws
from bayeslogit.sampler.inputs import Inputs
from bayeslogit.sampler.unknowns import spans

_STATS = {
    "lp": ("lp__", float),
    "acceptance_rate": ("accept_stat__", float),
    "step_size": ("stepsize__", float),
    "tree_depth": ("treedepth__", int),
    "n_steps": ("n_leapfrog__", int),
    "diverging": ("divergent__", bool),
    "energy": ("energy__", float),
}
_VARIABLES = ("x_step", "u", "sd_group", "cor_cholesky", *(name for name, _ in _STATS.values()))


def needed(columns: Sequence[str], table: np.ndarray) -> dict[str, np.ndarray]:
    """Return the variables that are needed from CmdStan's table, each as (draw, element)."""
    names = np.array([column.partition("[")[0] for column in columns])
    return {name: table[:, names == name] for name in _VARIABLES}


def to_draws(inputs: Inputs, output: Mapping[str, np.ndarray]) -> Draws:
    """`output` holds the variables of `needed` as (chain, draw, element)."""
    unknowns = inputs.unknowns
    x = inputs.data["origin"][: unknowns.P] + output["x_step"]
    thresholds = x[..., unknowns.thresholds].copy()
    thresholds[..., 1:] = np.exp(thresholds[..., 1:])
    thresholds = thresholds.cumsum(axis=-1)
    coefficients = {}
    for predictor in unknowns.spec.predictors:
        b = x[..., unknowns.coefficients[predictor.name]].copy()
        at_means = (b @ unknowns.column_means[predictor.name])[..., None]
        if predictor.centred:
            b[..., :1] -= at_means
        else:
            thresholds += at_means
        coefficients[predictor.name] = b
    constants = {
        name: unknowns.parameters[name].link.inverse(x[..., place])
        for name, place in unknowns.constants.items()
    }
    blocks = _blocks(inputs, output)
    stats: dict[str, np.ndarray] = {
        key: output[name][..., 0].astype(kind) for key, (name, kind) in _STATS.items()
    }
    return Draws(
        coefficients, thresholds, constants, tuple(blocks[k] for k in inputs.block_order), stats
    )


def _blocks(inputs: Inputs, output: Mapping[str, np.ndarray]) -> list[BlockDraws]:
    J, M, lkj_eta = (inputs.data[name] for name in ("J", "M", "lkj_eta"))
    shape = output["u"].shape[:2]
    triangles = spans([m * (m + 1) // 2 * bool(eta) for m, eta in zip(M, lkj_eta, strict=True)])
    blocks = []
    for k, (sds, effects) in enumerate(zip(spans(M), inputs.unknowns.effects, strict=True)):
        factor = np.tile(np.eye(M[k]), (*shape, 1, 1))
        if lkj_eta[k]:
            factor[..., *np.tril_indices(M[k])] = output["cor_cholesky"][..., triangles[k]]
            factor /= np.linalg.norm(factor, axis=-1, keepdims=True)  # The file rounded it.
        by_level = output["u"][..., effects].reshape(*shape, M[k], J[k]).mT
        blocks.append(BlockDraws(output["sd_group"][..., sds], factor @ factor.mT, by_level))
    return blocks
