"""Whether two models can have a Bayes factor."""

import numpy as np

from bayeslogit.assess import elpd, pairing
from bayeslogit.errors import BayesLogitError
from bayeslogit.evidence.tested import require_stated
from bayeslogit.model import CheckedModel
from bayeslogit.predict.fitted import Fitted


def require_comparable(first: Fitted, second: Fitted) -> None:
    models = first.checked, second.checked
    if len({model.family.response.is_continuous for model in models}) > 1:
        raise BayesLogitError(
            "One fit gives densities and the other probabilities, so they are not on one scale. "
            "Compare two families for real numbers, or two for counts or categories."
        )
    # Whole rows, since counts have binomial coefficients that their single trials lack.
    mine, theirs = (elpd.scores_of(fit, elpd.units_of(fit, "row")) for fit in (first, second))
    pairing.differences(mine, theirs, "The two models")
    shared = _shared_defaults(*models)
    for model, where in zip(models, (" in the first fit", " in the second fit"), strict=True):
        model.prior.require_proper("A Bayes factor between two fits")
        require_stated(model.prior, set(model.priors.index) - shared, where)


def _shared_defaults(first: CheckedModel, second: CheckedModel) -> set[str]:
    """Return the parameters that mean the same in both, and have the same default prior."""
    kinds = {
        (one.family.linear_scale(one.link).name, one.prior.default_priors)
        for one in (first, second)
    }
    if len(kinds) > 1:
        return set()
    mine, theirs = (set(one.priors.index[one.priors["default"]]) for one in (first, second))
    columns, others = _columns(first), _columns(second)
    return {
        name
        for name in mine & theirs
        if name not in columns or np.allclose(np.sort(columns[name]), np.sort(others[name]))
    }


def _columns(model: CheckedModel) -> dict[str, np.ndarray]:
    """Return the column that each coefficient and SD is for, in the rows that hold trials."""
    encoded, rows = model.encoded, model.response.frequencies > 0
    parts = [(model.coefficient_names(name), X) for name, X in encoded.X.items()]
    parts += [(block.sd.listed, coded.matrix) for block, coded in encoded.groups.items()]
    return {name: X[rows, at] for names, X in parts for at, name in enumerate(names)}
