"""The marginal likelihood of a model, from a short run of its sampler."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayeslogit.assess.diagnostics import Diagnostics
from bayeslogit.errors import SamplerError
from bayeslogit.evidence.bridge import NEEDED, Bridged, Estimate, integrate
from bayeslogit.evidence.proposal import best_proposal
from bayeslogit.model import CheckedModel
from bayeslogit.model.coefficient_prior import CoefficientPrior
from bayeslogit.model.draws import Draws
from bayeslogit.sampling import Sampler, Settings
from bayeslogit.sampling.attempts import Attempt, best_attempt
from bayeslogit.sampling.density import both_densities, log_prior_constant
from bayeslogit.sampling.engines.engine import Engine
from bayeslogit.sampling.sampler import one_thread
from bayeslogit.terms.parameter import THRESHOLDS

_DRAWS = 300  # in each chain
_FOR_THE_PROPOSAL = 75  # of those. One that was fitted to a draw would flatter it.
_THINNING = (8, 32)  # of further runs, if chains linger where the proposal seldom goes


@dataclass(frozen=True)
class Integral(Estimate):
    """A marginal likelihood, with what is needed to find that under another prior."""

    coefficients: np.ndarray  # the posterior's draws, as `coefficients_of` gives them
    doubts: Sequence[str]  # why the error may be large, or larger than it says


def marginal(
    model: CheckedModel, prior: CoefficientPrior, settings: Settings, *, patient: bool = True
) -> Integral:
    """Integrate the likelihood over the model's prior, with this one for its coefficients.

    Unless `patient`, a hard posterior is left with its error, after about the time of a fit.
    """
    spec = replace(model.spec, coefficient_prior=prior)
    constant = log_prior_constant(spec)
    # Two models with one seed must not share their noise, or their errors would not add.
    names = [name for parameter in model.parameters for name in parameter.listed]
    identity = repr((names, spec.family.name, spec.link.name, prior.scale.tolist()))
    identity += repr(prior.laws) if prior.laws else ""
    rng = np.random.default_rng([settings.seed, zlib.crc32(identity.encode())])
    run = replace(settings, draws=_DRAWS, seed=int(rng.integers(2**31)), progress=False)
    sampler = Sampler(model, spec, run, keeps_q=True)
    attempt = (best_attempt if patient else Attempt.run)(model, sampler, run)
    bridge = partial(_bridged, model, sampler, rng, patient=patient, progress=settings.progress)
    found = bridge(attempt)
    for thin in _THINNING if patient else ():
        if found.error <= NEEDED or not found.is_sticky or attempt.diagnostics.modes:
            break
        attempt = Attempt.run(model, sampler, replace(attempt.settings, thin=thin))
        found = bridge(attempt)
    doubts = _doubts(attempt.diagnostics, found)
    located = coefficients_of(model, attempt.draws)
    return Integral(float(found.log + constant), found.error, located, doubts)


def _bridged(
    model: CheckedModel,
    sampler: Sampler,
    rng: np.random.Generator,
    attempt: Attempt,
    *,
    patient: bool,
    progress: bool,
) -> Bridged:
    """Integrate the posterior's density, with all its constants but the prior's."""
    coordinates, engine = sampler.program.coordinates, sampler.engine
    # Each choice of the SDs' signs is a whole copy of the posterior. Integrate over one.
    q = np.array([coordinates.with_positive_sds(chain) for chain in attempt.draws.stats["q"]])
    early, late = np.split(q, [_FOR_THE_PROPOSAL], axis=1)
    if not np.ptp(np.quantile(early, [0.25, 0.75], axis=(0, 1)), axis=0).all():
        raise SamplerError(f"The chains did not move. {attempt.diagnostics.advice}")
    with one_thread(), np.errstate(all="ignore"):
        density = partial(_log_densities, engine)
        effects = coordinates.places[2::2]
        proposal = best_proposal(density, np.concatenate(early), coordinates.floors, effects)
        noise = np.array([proposal.noise(chain) for chain in late])
        found = integrate(proposal.log_ratio, noise, rng, patient=patient, progress=progress)
    # The two differ by one number anywhere. Far out, a value can round onto its bound.
    stan, whole = both_densities(engine, model, sampler.unknowns, q[:, -1].clip(-2, 2))
    return replace(found, log=found.log + np.median(whole - stan) + sampler.program.log_constant)


def coefficients_of(model: CheckedModel, draws: Draws) -> np.ndarray:
    """Return every predictor's coefficients and then any thresholds, as (chain, draw, each)."""
    names = [term.b.name for term in model.population.values()]
    return np.dstack([draws[name] for name in (*names, THRESHOLDS) if name in draws.values])


def _log_densities(engine: Engine, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, gradients = np.full(len(q), -np.inf), np.zeros(q.shape)
    for i, point in enumerate(q):
        with suppress(SamplerError):
            values[i], gradients[i] = engine.log_density(point)
    return values, gradients


def _doubts(diagnostics: Diagnostics, found: Estimate) -> list[str]:
    doubts = []
    if diagnostics.modes or diagnostics.plainly_disagree or diagnostics.divergences:
        doubts.append(f"its chains may have missed part of the posterior. {diagnostics.advice}")
    if not found.error <= NEEDED:
        doubts.append(
            f"the error stays at {found.error:.2g}, since its posterior is too far from normal for "
            "more draws to help in good time. Tighten any wide priors, or simplify the group terms."
        )
    return doubts
