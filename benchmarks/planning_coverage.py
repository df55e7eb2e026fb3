"""Coverage in notebook 8's study, with its group SDs estimated and with them known.

python -m benchmarks.planning_coverage [--replications 400] [--folder runs]
"""

import argparse
from pathlib import Path

import pandas as pd

import bayeslogit as bl

FORMULA = "heard_p ~ vot + rate + (rate | listener)"
SDS = {"Intercept": 0.6, "rateslow": 0.4}
TRUTH = {"b_Intercept": 0.3, "b_vot": 0.3, "b_rateslow": -0.6}
TRUTH |= {f"sd_listener__{name}": sd for name, sd in SDS.items()}
KNOWN = [bl.prior(f"normal({sd}, 0.01)", "sd", group="listener", coef=c) for c, sd in SDS.items()]


def design(listeners: int) -> pd.DataFrame:
    levels = [range(listeners), ["fast", "slow"], range(-15, 20, 5), range(4)]
    names = ["listener", "rate", "vot", "repeat"]
    return pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=400)
    parser.add_argument("--folder", type=Path, help="where to keep replications, to resume")
    arguments = parser.parse_args()
    for name, sizes, prior in [("estimated", (6, 12, 24), []), ("known", (6,), KNOWN)]:
        study = bl.Study(
            FORMULA, {n: design(n) for n in sizes}, TRUTH, family="bernoulli", prior=prior
        )
        result = study.power(
            lambda fit: bl.boundary(fit, "vot", by="rate").contrast("slow", "fast"),
            replications=arguments.replications,
            folder=arguments.folder and arguments.folder / name,
            chains=2,
            draws=500,
            seed=1,
            progress=False,
        )
        medians = result.replications["median"].groupby("design").agg(["mean", "std"])
        print(f"SDs {name}\n{result}\nThe estimates:\n{medians}\n")


if __name__ == "__main__":
    main()
