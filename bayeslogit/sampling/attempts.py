"""Sampling, with a bounded retry when the draws cannot be trusted."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayeslogit.assess.diagnostics import (
    Diagnostics,
    Place,
    diagnose,
    effects_at,
    slowest_effects,
)
from bayeslogit.coefficients.parameters import Named, summary_parameters
from bayeslogit.errors import SamplerError
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.model.spec import Spec
from bayeslogit.sampling.sampler import Sampler
from bayeslogit.sampling.settings import Settings

MOST_RETRIES = 2
_MARGIN = 0.5  # posterior SDs


@dataclass(frozen=True)
class Attempt:
    draws: Draws
    diagnostics: Diagnostics
    settings: Settings

    @classmethod
    def run(cls, model: CheckedModel, sampler: Sampler, settings: Settings) -> Attempt:
        draws = sampler.sample(settings)
        return cls(draws, diagnose(model, draws, settings.max_treedepth), settings)


@dataclass(frozen=True)
class Visit:
    """Where each of an attempt's chains spent its time, kept in case its draws are not."""

    places: list[Place]
    deciles: Named  # the first and the last, by chain

    @classmethod
    def of(cls, model: CheckedModel, draws: Draws) -> Visit:
        places = slowest_effects(model, draws)
        named = summary_parameters(model, draws) | effects_at(model, draws, places)
        deciles = np.quantile(list(named.values()), [0.1, 0.9], axis=2).swapaxes(0, 1)
        return cls(places, dict(zip(named, deciles, strict=True)))

    def beyond(self, model: CheckedModel, draws: Draws) -> str | None:
        """Say where a chain spent a tenth of its time, if that is well beyond all these draws."""
        named = summary_parameters(model, draws) | effects_at(model, draws, self.places)
        worst, found = _MARGIN, None
        for name, values in named.items():
            deciles = self.deciles[name].ravel()
            outside = np.maximum(values.min() - deciles, deciles - values.max())
            if outside.max() > worst * values.std() > 0:
                worst = outside.max() / values.std()
                there = deciles[outside.argmax()]
                found = f"{name} was near {there:.3g}, and is near {np.median(values):.3g} now"
        return found


def sample_with_retries(model: CheckedModel, spec: Spec, settings: Settings) -> Attempt:
    return best_attempt(model, Sampler(model, spec, settings), settings)


def best_attempt(model: CheckedModel, sampler: Sampler, settings: Settings) -> Attempt:
    """Return the best of up to three. Its diagnostics tell of the others."""
    run = partial(Attempt.run, model, sampler)
    best, best_number = run(settings), 1
    history: list[str] = []
    visits: dict[int, Visit] = {}
    latest, retries, promising = best.diagnostics, 0, True
    while retries < MOST_RETRIES and promising and best.diagnostics.worth_retrying:
        visits = visits or {1: Visit.of(model, best.draws)}
        settings, retries = settings.more_careful(mixed_well=latest.mixed_well), retries + 1
        history.append(
            f"Attempt {retries} had {latest.figures}, so it was retried with {settings.describe()}."
        )
        try:
            attempt = run(settings)
        except (SamplerError, MemoryError, OSError) as error:
            history.append(f"Attempt {retries + 1} failed: {error}")
            break
        visits[retries + 1] = Visit.of(model, attempt.draws)
        # Smaller steps go on helping with divergences, and longer chains with noise.
        found = attempt.diagnostics
        promising = found.divergences > 0 or not found.plainly_disagree
        promising |= found.min_ess > 1.5 * latest.min_ess
        latest = found
        if latest.badness < best.diagnostics.badness:
            best, best_number = attempt, retries + 1
        del attempt  # A large model's draws are too big to hold three of.
    else:
        if latest is not best.diagnostics:
            history.append(f"Attempt {retries + 1} had {latest.figures}.")
    if retries:
        history.append(f"The draws are those of attempt {best_number}.")
    elsewhere = [
        f"Attempt {number} may have found another mode: {where}."
        for number, visit in visits.items()
        if (where := visit.beyond(model, best.draws))
    ]
    modes = (*best.diagnostics.modes, *elsewhere)
    diagnostics = replace(best.diagnostics, retries=retries, history=tuple(history), modes=modes)
    return replace(best, diagnostics=diagnostics)
