"""One model's program, loaded and checked once, to be sampled as often as its draws need."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from bayeslogit.errors import SamplerError
from bayeslogit.model import CheckedModel
from bayeslogit.model.draws import Draws
from bayeslogit.model.spec import Spec
from bayeslogit.program.assembly import Program, write_program
from bayeslogit.program.rows import collapse
from bayeslogit.program.unknowns import Unknowns
from bayeslogit.sampling import engines
from bayeslogit.sampling.check import check_engine
from bayeslogit.sampling.engines.engine import RECORD
from bayeslogit.sampling.prefit.coordinates import coordinates
from bayeslogit.sampling.prefit.likelihood import Likelihood
from bayeslogit.sampling.prefit.modes import Modes, find_modes
from bayeslogit.sampling.rivals import rivals_of
from bayeslogit.sampling.settings import Settings
from bayeslogit.sampling.values import as_draws, read_values, variables

# Threads gain nothing on these sizes, and make the rounding depend on how many there are.
one_thread = partial(ThreadpoolController().limit, limits=1)


def program_of(spec: Spec, *, prior_only: bool = False) -> Program:
    """Run the pre-fit, and return the program with its data."""
    return prepare(spec, prior_only)[1]


def prepare(spec: Spec, prior_only: bool) -> tuple[Modes, Program]:
    with one_thread():
        rows = collapse(spec, prior_only=prior_only)
        try:
            modes = find_modes(Unknowns.of(spec, prior_only=prior_only), rows)
            fit, chosen = modes.best, coordinates(modes.best)
        except np.linalg.LinAlgError as error:
            raise SamplerError(
                "The model cannot be evaluated at typical values, because its numbers overflow or "
                "lose all their digits. Bring the response, the predictors and any offset to "
                "moderate sizes, centre the predictors, and check that the priors suit them."
            ) from error
        estimate = Likelihood(fit.unknowns, rows).estimate(fit.linear)
        return modes, write_program(fit.unknowns, chosen, rows, estimate)


class Sampler:
    """`spec` is the model's own, or that with another response or prior.

    With `keeps_q`, the sampler's record also holds where in q each draw stands.
    """

    def __init__(
        self, model: CheckedModel, spec: Spec, settings: Settings, *, keeps_q: bool = False
    ) -> None:
        self.modes, program = prepare(spec, settings.prior_only)
        self.unknowns, self.program = self.modes.best.unknowns, program
        self._extra = ["q"] if keeps_q else []
        self.engine = engines.load(
            settings.engine, program.code, program.data, progress=settings.progress
        )
        check_engine(self.engine, program.dimension, model, self.unknowns)

    def sample(self, settings: Settings) -> Draws:
        """Sample the model's posterior, or its prior."""
        output = self.engine.sample(settings, [*variables(self.unknowns), *self._extra])
        stats = {name: output.pop(name) for name in [*RECORD, *self._extra]}
        theta, components = read_values(self.unknowns, output)
        rivals = rivals_of(self.modes, theta, components)
        return replace(as_draws(self.unknowns, theta, components), stats=stats, rivals=rivals)
