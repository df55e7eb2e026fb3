"""Whether counts vary more than a poisson, binomial or multinomial model allows.

The statistic is Pearson's, less the part that is linear in the residual. Rows are weighted by
1 / (variance + 1), so that one unlikely event is no alarm.
"""

import numpy as np
from scipy import special

from bayeslogit.model import CheckedModel
from bayeslogit.predict.rows import RowPredictions
from bayeslogit.util.chunks import map_chunks

_FALSE_ALARMS = 0.001
_NOTABLE = 1.3  # A ratio of variances at which a 95% interval covers 91%.


def has_fixed_variance(model: CheckedModel) -> bool:
    """Whether the mean settles the variance, in rows that could show otherwise."""
    trials = model.response.trials
    return model.family.counts_independent_events and (trials is None or bool((trials > 1).any()))


def overdispersion(model: CheckedModel, expected: np.ndarray, leverage: np.ndarray) -> list[str]:
    """Return a caution if the counts are overdispersed.

    `expected` is each count's fitted mean, and `leverage` the share of its variance that the fit
    takes up. Both are shaped as the response is.
    """
    response = model.response
    y, mean, leverage = (
        np.reshape(one, (len(response.y), -1)) for one in (response.y, expected, leverage)
    )
    # Poisson counts are the limit of many trials, each of which rarely succeeds.
    trials = np.inf if response.trials is None else np.maximum(response.trials, 1)[:, None]
    rate, free = mean / trials, (1 - 1 / trials) * np.clip(1 - leverage, 0, 1)
    variance, residual = mean * (1 - rate), y - mean
    weights = 1 if response.weights is None else response.weights[:, None]

    def total(values: np.ndarray, power: int = 1) -> float:
        return float((weights * values / (variance + 1) ** power).sum())

    excess = total(residual**2 - (1 - 2 * rate) * residual - variance / trials - free * variance)
    # One category's surplus is another's deficit, which at most doubles the evidence.
    repeats = min(y.shape[1], 2)
    spread = repeats * total(2 * variance**2 * free, 2)
    skew = repeats**2 * total((8 * variance + 4) * variance**2 * free, 3)
    if not (excess > 0 and spread > 1e-6):
        return []
    df = 8 * spread**3 / skew**2  # Of the chi-square with the same skewness.
    ratio = 1 + excess / total(variance * free)
    if (
        ratio < _NOTABLE
        or special.chdtrc(df, df + excess * np.sqrt(2 * df / spread)) > _FALSE_ALARMS
    ):
        return []
    remedy = (
        'Use family="negbinomial"'
        if response.trials is None
        else "In bl.brm, add group terms for what the rows share, or (1 | row) with a column that "
        "numbers them"
    )
    if model.family.response.has_success:
        remedy += ', or use family="beta_binomial"'
    return [
        f"The counts of {model.response_name} are overdispersed: they vary about {ratio:,.1f} "
        f"times as much as this {model.family.name} model allows, so its intervals are too "
        f"narrow. {remedy}; or add any term that is missing."
    ]


def cautions(predictions: RowPredictions) -> list[str]:
    """Return `overdispersion` of a Bayesian fit, from a few of its draws."""
    model = predictions.checked
    if not has_fixed_variance(model):
        return []

    def moments(rows: np.ndarray) -> np.ndarray:
        at = predictions.at(rows)
        means = model.family.mean(at)
        mean = means.mean(axis=0)
        rate = 0 if at.trials is None else (mean.T / np.maximum(at.trials, 1)).T
        return np.stack([mean, means.var(axis=0) / np.maximum(mean * (1 - rate), 1e-300)])

    with np.errstate(over="ignore", invalid="ignore"):  # Draws that failed may be anywhere.
        pieces = map_chunks(moments, len(predictions), predictions.count)
        return overdispersion(model, *np.concatenate(pieces, axis=1))
