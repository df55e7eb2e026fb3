"""How often `glm` warns of overdispersion: `python -m benchmarks.dispersion`."""

import itertools
import warnings

import numpy as np
import pandas as pd

import bayeslogit as bl

RUNS = 500


def simulate(rng: np.random.Generator, family: str, rows: int, size: float, ratio: float) -> dict:
    """Return counts of that mean or number of trials, with `ratio` times the usual variance."""
    x = np.linspace(-2, 2, rows)
    if family == "poisson":
        mean = size * np.exp(x / 2)
        return {"x": x, "y": rng.poisson(rng.gamma(mean / (ratio - 1), ratio - 1))}
    rate, spread = bl.inv_logit(1.5 * x), (size - 1) / (ratio - 1) - 1
    shares = rng.beta(rate * spread, (1 - rate) * spread)
    return {"x": x, "n": size, "y": rng.binomial(int(size), shares)}


def main() -> None:
    rng, shares = np.random.default_rng(1), {}
    cases = [("poisson", 0.5), ("poisson", 50), ("binomial", 5), ("binomial", 100)]
    warnings.simplefilter("ignore", bl.DataWarning)
    for (family, size), rows, ratio in itertools.product(cases, (12, 50, 500), (1 + 1e-9, 2, 4)):
        formula, alarms = "y ~ x" if family == "poisson" else "y | trials(n) ~ x", []
        for _ in range(RUNS):
            data = pd.DataFrame(simulate(rng, family, rows, size, ratio))
            try:
                alarms.append("overdispersed" in str(bl.glm(formula, data, family=family).cautions))
            except bl.DataError:  # Separated.
                continue
        shares[family, size, rows, round(ratio)] = 100 * np.mean(alarms)
    print(pd.Series(shares).rename_axis(["family", "size", "rows", "ratio"]).unstack().round(1))


if __name__ == "__main__":
    main()
