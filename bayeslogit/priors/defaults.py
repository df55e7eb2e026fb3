"""The two sets of default priors."""

from dataclasses import dataclass

import numpy as np

from bayeslogit.families import Family, Parameter
from bayeslogit.priors.distribution import FLAT, Distribution
from bayeslogit.priors.text import read_distribution

_WIDE = 2.5  # A large effect: in logits or log counts, or in SDs of a real response.
_MAD_TO_SD = 1.4826


def _student(location: float, scale: float) -> Distribution:
    return Distribution("student_t", (3.0, float(location), float(scale)))


def _moved(shape: Distribution, location: float, scale: float) -> Distribution:
    return Distribution(shape.name, (*shape.arguments[:-2], float(location), float(scale)))


@dataclass(frozen=True)
class PredictorDefaults:
    """One linear predictor's defaults, before any column is taken into account."""

    level: Distribution  # for the intercept
    effect: float  # the scale of a standardised column's coefficient
    variation: float  # the scale of its SD over groups


class ScaledDefaults:
    """Proper priors that follow the units of the response and of each column."""

    cor = Distribution("lkj", (2.0,))

    def __init__(self, family: Family, y: np.ndarray, offset: np.ndarray) -> None:
        self._location, self._spread = 0.0 - float(offset.mean()), None
        if family.to_link_scale is not None:
            linear = family.to_link_scale(y) - offset
            self._location = float(np.median(linear))
            if family.kind == "real":
                varies = np.ptp(linear) > 0
                self._spread = float(linear.std(ddof=1)) if varies else abs(self._location) or 1.0

    def of(self, parameter: Parameter | None) -> PredictorDefaults:
        """Return the defaults for a parameter's formula, or for the main one."""
        if parameter is None:
            effect = _WIDE * (self._spread or 1.0)
            return PredictorDefaults(
                _student(self._location, effect), effect, self._spread or _WIDE
            )
        if parameter.intercept_prior is not None:
            return PredictorDefaults(read_distribution(parameter.intercept_prior), 1.0, 1.0)
        location = parameter.link.apply(np.array(self._spread))
        return PredictorDefaults(_student(float(location), _WIDE), 1.0, 1.0)

    def coefficients(
        self, base: PredictorDefaults, sizes: np.ndarray, is_level: np.ndarray, *, centred: bool
    ) -> list[Distribution]:
        *_, location, scale = base.level.arguments
        # With no column to stand for the level, the slopes have to reach it.
        effect = base.effect if is_level.any() or centred else np.hypot(base.effect, location)
        return [
            _moved(base.level, location, scale * size)
            if level
            else _moved(base.level, 0, effect * size)
            for size, level in zip(sizes, is_level, strict=True)
        ]

    def sds(self, base: PredictorDefaults, sizes: np.ndarray) -> list[Distribution]:
        return [_moved(base.level, 0, base.variation * size) for size in sizes]

    def constant(self, parameter: Parameter) -> Distribution:
        if parameter.prior is not None:
            return read_distribution(parameter.prior)
        return _student(0, self.of(None).variation)


class BrmsDefaults(ScaledDefaults):
    """brms's defaults, which are flat for slopes and depend on the response's unit."""

    cor = Distribution("lkj", (1.0,))

    def __init__(self, family: Family, y: np.ndarray, offset: np.ndarray) -> None:
        self._location, self._scale = 0.0, _WIDE
        if family.to_link_scale is not None:
            linear = family.to_link_scale(y)
            median = float(np.median(linear))
            self._location = round(median, 1) - float(offset.mean())
            deviation = float(np.median(np.abs(linear - median)))
            self._scale = max(_WIDE, round(_MAD_TO_SD * deviation, 1))

    def of(self, parameter: Parameter | None) -> PredictorDefaults:
        level = _student(self._location, self._scale)
        if parameter is not None:
            text = parameter.intercept_prior
            level = _student(0, _WIDE) if text is None else read_distribution(text)
        return PredictorDefaults(level, np.inf, self._scale)

    def coefficients(
        self, base: PredictorDefaults, sizes: np.ndarray, is_level: np.ndarray, *, centred: bool
    ) -> list[Distribution]:
        return [base.level if level and centred else FLAT for level in is_level]

    def sds(self, base: PredictorDefaults, sizes: np.ndarray) -> list[Distribution]:
        return [_student(0, base.variation)] * len(sizes)


DEFAULT_SETS = {"scaled": ScaledDefaults, "brms": BrmsDefaults}
