"""Where the pre-fit starts, and the priors as it sees them: Student's t on an unbounded scale."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bayeslogit.families import Link
from bayeslogit.families.links import LOG
from bayeslogit.model.spec import Block, Spec
from bayeslogit.priors.distribution import Distribution
from bayeslogit.priors.quantiles import quantile
from bayeslogit.sampler.unknowns import Unknowns

_NORMAL_DF = 1e8


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Independent Student's t distributions."""

    df: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def log_density(self, x: np.ndarray) -> float:
        return (
            -np.sum((self.df + 1) * np.log1p(((x - self.centre) / self.scale) ** 2 / self.df)) / 2
        )

    def precision(self, x: np.ndarray) -> np.ndarray:
        """Return the precision of normal distributions with the same centres and slopes at x."""
        return (self.df + 1) / (self.df * self.scale**2 + (x - self.centre) ** 2)


def response_unit(spec: Spec) -> float:
    """Return the size of a large effect on the main linear predictor."""
    if spec.family.kind != "real":
        return 1.0
    return float(np.std(_response_on_link_scale(spec))) or 1.0


def column_units(unknowns: Unknowns, block: Block) -> np.ndarray:
    """Return the size of a large effect for each of a block's coefficients."""
    is_main = unknowns.owners(block) < len(unknowns.main)
    return np.where(is_main, response_unit(unknowns.spec), 1) / _sizes(block.Z)


def starting_point(unknowns: Unknowns) -> np.ndarray:
    """Return an x that gives the response its average, and the family typical values."""
    spec, unit = unknowns.spec, response_unit(unknowns.spec)
    typical = {
        name: parameter.link.apply(np.array(parameter.typical * unit**parameter.is_scale))
        for name, parameter in unknowns.parameters.items()
    }
    average = np.mean(_response_on_link_scale(spec)) if spec.family.to_link_scale else 0
    x = np.zeros(unknowns.P)
    for name, place in unknowns.constants.items():
        x[place] = typical[name]
    for predictor in spec.predictors:
        level = typical.get(predictor.name, average)
        X = predictor.X - unknowns.column_means[predictor.name]
        sizes = _sizes(X)
        fitted = np.linalg.lstsq(X / sizes, level - predictor.offset, rcond=1e-6)[0]
        x[unknowns.coefficients[predictor.name]] = fitted / sizes
    if spec.threshold_priors:
        counts = 0.5 + np.bincount(
            spec.response.y.astype(int), minlength=len(spec.threshold_priors) + 1
        )
        x[unknowns.thresholds] = spec.link.apply(np.cumsum(counts)[:-1] / counts.sum())
    return x


def about_x(unknowns: Unknowns, start: np.ndarray) -> Beliefs:
    """Return the priors on x. A flat one becomes a wide one around the start."""
    spec = unknowns.spec
    reach = np.full(unknowns.P, 10.0)
    for predictor in spec.predictors:
        unit = response_unit(spec) if predictor.name in unknowns.main else 1
        sizes = _sizes(predictor.X - unknowns.column_means[predictor.name])
        reach[unknowns.coefficients[predictor.name]] = 100 * unit / sizes
    priors = [as_student(prior) for prior in unknowns.located_priors]
    priors += [_bounded(spec.constants[n], unknowns.parameters[n].link) for n in unknowns.constants]
    return _gathered(priors, start, reach)


def about_log_sd(unknowns: Unknowns, block: Block) -> Beliefs:
    """Return the priors on the logs of a block's SDs."""
    units = np.log(column_units(unknowns, block))
    return _gathered([_bounded(prior, LOG) for prior in block.sd_priors], units, 1 + 0 * units)


def as_student(prior: Distribution) -> tuple[float, ...] | None:
    """Return an unbounded parameter's prior as (df, centre, scale), or None if it is flat."""
    if prior.name == "flat":
        return None
    return (*{"normal": (_NORMAL_DF,), "cauchy": (1.0,)}.get(prior.name, ()), *prior.arguments)


@lru_cache(maxsize=256)
def _bounded(prior: Distribution, link: Link) -> tuple[float, ...] | None:
    if prior.name == "flat":
        return None
    bounds = link.inverse(np.array([-np.inf, np.inf]))
    with np.errstate(all="ignore"):
        low, centre, high = link.apply(quantile(prior, np.array([0.16, 0.5, 0.84]), *bounds))
    return (4.0, centre, (high - low) / 2) if 0 < high - low < np.inf else None


def _gathered(
    priors: list[tuple[float, ...] | None], centres: np.ndarray, scales: np.ndarray
) -> Beliefs:
    filled = [
        prior or (4.0, centre, scale)
        for prior, centre, scale in zip(priors, centres, scales, strict=True)
    ]
    return Beliefs(*np.reshape(filled, (-1, 3)).T)


def _response_on_link_scale(spec: Spec) -> np.ndarray:
    assert spec.family.to_link_scale is not None
    return spec.family.to_link_scale(spec.response.y)


def _sizes(columns: np.ndarray) -> np.ndarray:
    sizes = np.sqrt(np.mean(columns**2, axis=0))
    return np.where(sizes > 0, sizes, 1)
