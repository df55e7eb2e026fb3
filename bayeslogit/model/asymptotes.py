"""Default priors for a psychometric curve's asymptotes, which have to suit the design.

No one prior serves. A staircase seldom reaches the asymptotes, so a wide prior there passes
ordinary errors off as lapses and steepens the curve. Constant stimuli measure them, and a narrow
prior flattens it. In a forced choice, one asymptote is nowhere near its limit.
"""

from dataclasses import replace

import numpy as np

from bayeslogit.families import FamilyParameter
from bayeslogit.model.checked import CheckedModel

# As a constant, and as the intercept of a formula.
_UNMEASURED = "student_t(3, 0, 0.01)", "normal(-4.6, 1)"
_LEFT_OPEN = "beta(0.5, 1)", "normal(-1.5, 1.5)"

_END = 0.2  # the share of the trials that make up each end of the curve
_HIGH = 0.17  # Below the chance of one in five, and above what lapses leave.
_OUTER = 1 / 8  # of the stimulus's range, at each end
_SELDOM = 0.1  # of the trials in those two parts. An even spread puts a quarter there.
_REPEATS = 3  # trials a level
_BY_OBSERVER = 0.1  # of the stimulus's variance. Items account for all of it.


def suited_parameters(model: CheckedModel) -> list[FamilyParameter]:
    """Return the family's parameters, with any asymptote's priors chosen for these data."""
    parameters = list(model.family.auxiliary)
    if not (model.family.asymptotes and model.family.response.has_success):
        return parameters
    high, is_unmeasured = high_end(model), _looks_adaptive(model)
    for place, one in enumerate(parameters):
        is_high = high is not None and high[0] == one.name
        if one.is_asymptote and (is_high or is_unmeasured):
            prior, intercept_prior = _LEFT_OPEN if is_high else _UNMEASURED
            parameters[place] = replace(one, prior=prior, intercept_prior=intercept_prior)
    return parameters


def high_end(model: CheckedModel) -> tuple[str, str] | None:
    """Name an estimated asymptote that may be far from its limit, and say what to do about it."""
    asymptotes = [one.name for one in model.family.asymptotes]
    weights = model.response.frequencies
    if not (asymptotes and model.family.response.has_success and weights.any()):
        return None
    if np.ptp(_rates(model)[weights > 0]) == 0:
        return None
    X = np.column_stack([model.encoded.X["mu"], model.encoded.offset["mu"]])
    rates, fitted = _rates(model), _least_squares(model, X)

    def gap(end: int, share: float) -> tuple[float, float]:
        """Return how far the responses at one end fall short of its limit, with the error."""
        order, short = (-fitted, 1 - rates) if end else (fitted, rates)
        limit = np.quantile(order, share, weights=weights, method="inverted_cdf")
        at_end = weights * (order <= limit + 1e-7)
        mean = np.average(short, weights=at_end)
        return mean, np.sqrt((mean * (1 - mean) + 1 / at_end.sum()) / at_end.sum())

    gaps, errors = zip(gap(0, _END), gap(1, _END), strict=True)
    far = int(np.argmax(gaps))
    name, other = asymptotes[far], gaps[1 - far]
    # In a yes/no task neither end falls much shorter than the other, or its very tip gets there.
    is_lopsided = gaps[far] > max(_HIGH, 2 * other, other + 2 * np.hypot(*errors))
    if (
        name in {*model.fixed, *model.response_model.tied}
        or not is_lopsided
        or sum(gap(far, _END / 4)) < _HIGH
    ):
        return None
    reach = f"rise only to {1 - gaps[1]:.0%}" if far else f"fall only to {gaps[0]:.0%}"
    return name, (
        f"The successes {reach} or so, as in a forced choice. So `{name}` has a wide prior, which "
        f"leaves thresholds uncertain. If chance is known, add it to the formulas: '{name} = 0.5' "
        f"for two alternatives. For a yes/no task that stops short, add '{name} = 0'."
    )


def _looks_adaptive(model: CheckedModel) -> bool:
    """Whether the stimulus seldom reaches its ends, and moves in steps or differs by observer.

    The stimulus is the number that the response follows most closely. The rows' order is no guide.
    """
    weights, coded = model.design_weights, {}
    for part in (part for term in model.predictors["mu"].parts for part in term):
        if not part.levels:
            coded[part.node] = part.matrix(model.training)[:, :1]
    if not coded or model.response.frequencies[model.catch_trials].any():
        return False
    fits = [_least_squares(model, values) for values in coded.values()]
    stimulus = max(fits, key=lambda fitted: weights @ fitted**2)
    low, high = stimulus[weights > 0].min(), stimulus[weights > 0].max()
    is_outer = np.abs(stimulus - (low + high) / 2) >= (0.5 - _OUTER - 1e-9) * (high - low)
    if np.average(is_outer, weights=weights) >= _SELDOM:
        return False
    if _REPEATS * len(np.unique(stimulus[weights > 0].round(12))) <= weights.sum():
        return True
    for block in model.encoded.groups.values():
        sums, sizes = (np.bincount(block.codes, weights * one) for one in (stimulus, 1))
        between = np.sum(sums[sizes > 0] ** 2 / sizes[sizes > 0]) / (weights @ stimulus**2)
        if between - np.count_nonzero(sizes) / weights.sum() > _BY_OBSERVER and between < 0.99:
            return True
    return False


def _rates(model: CheckedModel) -> np.ndarray:
    response = model.response
    return response.y / (1 if response.trials is None else np.maximum(response.trials, 1))


def _least_squares(model: CheckedModel, X: np.ndarray) -> np.ndarray:
    """Return the fitted rates less their mean, which rank the rows well enough."""
    weights = model.design_weights
    X, root = X[:, np.ptp(X[weights > 0], axis=0) > 0], np.sqrt(weights)
    X = X - np.average(X, axis=0, weights=weights)
    X /= np.linalg.norm(root[:, None] * X, axis=0)
    return X @ np.linalg.lstsq(root[:, None] * X, root * _rates(model), rcond=1e-10)[0]
