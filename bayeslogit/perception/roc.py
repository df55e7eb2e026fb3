"""Signal detection theory on plain arrays. Rates arrive on the link scale, (..., criteria)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayeslogit.families.links import ProbabilityLink

# False-alarm rates as normal quantiles, with the weights that integrate over them.
_QUANTILES = np.linspace(-6, 6, 49)
_WEIGHTS = np.exp(-0.5 * _QUANTILES**2) / np.exp(-0.5 * _QUANTILES**2).sum()


def probit(link: ProbabilityLink, rate: np.ndarray) -> np.ndarray:
    """Return z(P), which stays finite where P rounds to 0 or 1."""
    yes, no = link.log_cdf(rate), link.log_survival(rate)
    return np.sign(no - yes) * special.ndtri_exp(np.minimum(yes, no))


def yes_no_measures(link: ProbabilityLink, hit: np.ndarray, alarm: np.ndarray) -> dict:
    z_hit, z_alarm = probit(link, hit), probit(link, alarm)
    return {
        "bias": (hit + alarm) / 2,
        "sensitivity": hit - alarm,
        "hit_rate": link.inverse(hit),
        "false_alarm_rate": link.inverse(alarm),
        "d_prime": z_hit - z_alarm,
        "criterion": -(z_hit + z_alarm) / 2,
    }


@dataclass(frozen=True)
class Roc:
    """Curves that are straight on the link scale: hit = intercept + slope * false alarm."""

    link: ProbabilityLink
    intercept: np.ndarray
    slope: np.ndarray

    @classmethod
    def through(cls, link: ProbabilityLink, hits: np.ndarray, alarms: np.ndarray) -> Roc:
        """Join the criteria's points. With one criterion, the variances are taken as equal."""
        slope = np.ones(hits.shape[:-1])
        if hits.shape[-1] > 1:
            slope = (hits[..., -1] - hits[..., 0]) / (alarms[..., -1] - alarms[..., 0])
        return cls(link, hits.mean(axis=-1) - slope * alarms.mean(axis=-1), slope)

    def hit_rates(self, alarm_rates: np.ndarray) -> np.ndarray:
        alarms = self.link.apply(alarm_rates)
        return self.link.inverse(self.intercept[..., None] + self.slope[..., None] * alarms)

    def area(self) -> np.ndarray:
        rates = special.ndtr(_QUANTILES)
        return np.asarray(sum(w * self.hit_rates(f) for f, w in zip(rates, _WEIGHTS, strict=True)))[
            ..., 0
        ]

    def rating_measures(self) -> dict[str, np.ndarray]:
        area = self.area()
        d_a = np.sqrt(2) * special.ndtri(np.clip(area, 1e-16, 1 - 1e-16))
        separation = d_a * np.sqrt((1 + self.slope**-2) / 2)
        return {"separation": separation, "sd_ratio": 1 / self.slope, "d_a": d_a, "auc": area}
