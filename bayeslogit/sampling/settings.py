"""How to run the chains."""

from dataclasses import dataclass, replace

# The pre-fit leaves little to learn but the step size.
SHORT_WARMUP = 100
# Scales estimated from a shorter warm-up than this are noisier than the pre-fit's.
METRIC_WARMUP = 300
USUAL_ADAPT_DELTA = 0.8


@dataclass(frozen=True)
class Settings:
    """The options of one run. None means the sampler's own choice."""

    chains: int = 4
    draws: int = 1000
    warmup: int | None = None
    cores: int | None = None
    seed: int = 0
    adapt_delta: float | None = None
    max_treedepth: int = 10
    engine: str = "embedded"
    prior_only: bool = False
    progress: bool = True
    thin: int = 1  # iterations for each draw that is kept

    @property
    def warmup_length(self) -> int:
        return SHORT_WARMUP if self.warmup is None else self.warmup

    @property
    def adapts_metric(self) -> bool:
        return self.warmup_length >= METRIC_WARMUP

    @property
    def metric(self) -> str:
        return "diag_e" if self.adapts_metric else "unit_e"

    @property
    def iterations(self) -> int:
        """The length of a chain after its warm-up."""
        return self.draws * self.thin

    @property
    def target_acceptance(self) -> float:
        return USUAL_ADAPT_DELTA if self.adapt_delta is None else self.adapt_delta

    def more_careful(self, *, mixed_well: bool) -> Settings:
        """Return settings for another try: a longer warm-up and smaller steps.

        If the chains mixed well and only diverged, the pre-fit's scales are kept. The steps then
        shrink a long way at once, since a second retry costs more than they do. Otherwise the
        chains also run twice as long, for as many draws.
        """
        warmup = 2 * SHORT_WARMUP if mixed_well else min(1000, max(500, 2 * self.warmup_length))
        shortfall = 1 - self.target_acceptance
        shortfall = min(shortfall / 4, 0.02) if mixed_well else shortfall / 4
        return replace(
            self,
            warmup=max(self.warmup_length, warmup),
            adapt_delta=round(1 - shortfall, 9),
            thin=self.thin if mixed_well else 2 * self.thin,
        )

    def describe(self) -> str:
        text = f"warmup={self.warmup_length}, adapt_delta={self.target_acceptance:g}"
        return text if self.thin == 1 else f"{text}, keeping one iteration in {self.thin}"
