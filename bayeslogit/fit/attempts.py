"""Sampling, with a bounded retry when the draws cannot be trusted."""

from dataclasses import dataclass, replace

from bayeslogit.errors import SamplerError
from bayeslogit.model import Layout
from bayeslogit.model.draws import Draws
from bayeslogit.model.spec import Spec
from bayeslogit.posterior.diagnostics import Diagnostics, diagnose
from bayeslogit.sampler import Settings, sample

MOST_RETRIES = 2


@dataclass(frozen=True)
class Attempt:
    draws: Draws
    diagnostics: Diagnostics


def sample_with_retries(layout: Layout, spec: Spec, settings: Settings) -> Attempt:
    """Return the best attempt. Its diagnostics tell of the others."""

    def run(settings: Settings) -> Attempt:
        draws = sample(spec, settings)
        return Attempt(draws, diagnose(layout, draws))

    best, best_number = run(settings), 1
    history: list[str] = []
    latest, retries, promising = best.diagnostics, 0, True
    while retries < MOST_RETRIES and promising and best.diagnostics.worth_retrying:
        settings, retries = settings.more_careful(mixed_well=latest.mixed_well), retries + 1
        history.append(
            f"Attempt {retries} had {latest.figures}, so it was retried with {settings.describe()}."
        )
        try:
            attempt = run(settings)
        except (SamplerError, MemoryError, OSError) as error:
            history.append(f"Attempt {retries + 1} failed: {error}")
            break
        # Smaller steps go on helping with divergences; for the rest, only if they just did.
        promising = (
            attempt.diagnostics.divergences > 0
            or attempt.diagnostics.min_ess > 1.5 * latest.min_ess
        )
        latest = attempt.diagnostics
        if latest.badness < best.diagnostics.badness:
            best, best_number = attempt, retries + 1
        del attempt  # A large model's draws are too big to hold three of.
    else:
        if latest is not best.diagnostics:
            history.append(f"Attempt {retries + 1} had {latest.figures}.")
    if retries:
        history.append(f"The draws are those of attempt {best_number}.")
    return Attempt(best.draws, replace(best.diagnostics, retries=retries, history=tuple(history)))
