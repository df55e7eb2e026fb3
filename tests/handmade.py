"""Fits with made-up draws, for exact tests that need no sampler."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import special

import bayeslogit as bl
from bayeslogit.model.draws import Draws
from tests.family_entries import BY_NAME


def random_draws(model, chains=2, draws=150, seed=0, spread=0.1):
    """Independent draws around one random point."""
    rng, shape = np.random.default_rng(seed), (chains, draws)

    def around(*size):
        return 0.6 * rng.normal(size=size) + spread * rng.normal(size=(*shape, *size))

    def block_draws(block):
        size = len(block.coefficients)
        cor = np.tile(np.eye(size), (*shape, 1, 1))
        for i, j in block.cor.elements.values():
            cor[..., i, j] = cor[..., j, i] = np.tanh(around()) / (size - 1)
        return {
            block.sd.name: np.exp(around(size)),
            block.cor.name: cor,
            block.r.name: around(*block.r.shape),
        }

    def scalar(parameter):
        low, high = parameter.bounds
        if parameter.is_delay:
            return np.abs(model.response.y[model.response.y != 0]).min() / (2 + np.exp(around()))
        if np.isfinite(high):
            return low + (high - low) * np.exp(around()) / 40
        return (4 if parameter.is_degrees_of_freedom else 0.5) + np.exp(around())

    auxiliary = model.family.auxiliary
    scalars = {one.name: scalar(one) for one in auxiliary if one.name in model.scalars}
    scalars = {name: x for name, x in scalars.items() if name not in model.response_model.sticks}
    values = {term.b.name: around(*term.b.shape) for term in model.population.values()}
    if sticks := model.response_model.sticks:
        values["theta"] = special.softmax(around(len(sticks) + 1), axis=-1)
    for name, term in model.population.items():
        if any(one.is_delay and one.name == name for one in auxiliary):
            values[term.b.name] = (
                values[term.b.name] / 10 - 4 * term.design.intercept * np.eye(term.design.width)[0]
            )
    if count := len(model.threshold_names):
        values["thresholds"] = np.sort(around(count) + np.arange(count) - 1)
    for block in model.blocks:
        values |= block_draws(block)
    stats = {"diverging": np.zeros(shape, dtype=bool), "energy": rng.normal(size=shape)}
    return Draws(values | scalars, stats)


def made_up_fit(formula, data=None, *, chains=2, draws=150, seed=0, **options):
    model = bl.Model(formula, frame() if data is None else data, **options)
    return bl.Fit(model, random_draws(model.checked, chains, draws, seed))


def frame(rows=96):
    rng = np.random.default_rng(1)
    size = rng.integers(1, 6, rows)
    counts = rng.multinomial(size, [0.3, 0.3, 0.4])
    d = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "z": rng.normal(size=rows),
            "f": rng.choice(["a", "b", "c"], rows),
            "g": np.resize(list("abcdefgh"), rows),
            "h": rng.choice([2, 10, 101], rows),
            "y": rng.normal(size=rows),
            "rt": rng.lognormal(size=rows),
            "yes": rng.choice(["no", "yes"], rows),
            "count": rng.poisson(3, rows),
            "rating": rng.integers(2, 6, rows),
            "vowel": rng.choice(["i", "e", "$a$"], rows),
            "n": size,
            **dict(zip(("k1", "k2", "k3"), counts.T, strict=True)),
            "w": rng.integers(0, 3, rows),
        },
        index=100 + np.arange(rows),
    )
    time, share = 2 + d.rt / 3, rng.beta(2, 2, rows)
    ended = np.clip(1.4 * share - 0.2, 0, 1)
    return d.assign(
        time=time / 2,
        signed=np.where(d.yes == "yes", time, -time) / 2,
        time_or_zero=time * (d.w > 0),
        open_share=share,
        share=ended,
        low_share=ended % 1,
        angle=rng.vonmises(0.5, 2, rows),
        se=rng.uniform(0.2, 1, rows),
        censored=rng.choice([0, 0, 0, -1, 1, 2], rows),
    )


FORMULAS = {name: entry.formula for name, entry in BY_NAME.items()}


@cache
def fit_of(family):
    return made_up_fit(FORMULAS[family], family=family)
