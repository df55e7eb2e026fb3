"""What in the data spoils a fit, however well it was sampled."""

from bayeslogit.assess import dispersion, separated
from bayeslogit.predict.fitted import Fitted


def cautions(fit: Fitted) -> list[str]:
    if fit.prior_only:
        return []
    return [*separated.cautions(fit.checked), *dispersion.cautions(fit)]
