"""Seconds that a user waits for a usable fit, from starting Python: R-hat under 1.01, ESS over 400.

The first step installs Stan into a new cache, so it depends on the network. That cache's path has
spaces, a comma and an accent, as users' paths do.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import measure

FIT = """
import sys
import bayeslogit as bl
data = bl.datasets.simulate_listeners().assign(Female=lambda d: d.G == "f")
fit = bl.brm(sys.argv[1], data, family=sys.argv[2], contrasts="sum", seed=1, progress=False)
print(fit.diagnostics.max_rhat, fit.diagnostics.min_ess)
"""
CHAPTER_10 = "Female ~ center(vtl)*A + (center(vtl)*A|L) + (1|S)"
STEPS = {
    "empty cache": (CHAPTER_10, "bernoulli"),
    "refit": (CHAPTER_10, "bernoulli"),
    "new formula": ("Female ~ scale(vtl) + scale(f0) + (scale(f0)|L) + (1|S)", "bernoulli"),
    "new family": ("height ~ center(vtl) + (center(vtl)|L) + (1|S)", "gaussian"),
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(measure.machine())
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "my étude (2), new")
        environment = os.environ | {"BAYESLOGIT_CACHE": str(cache), "CMDSTAN": ""}
        for step, model in STEPS.items():
            with measure.timed() as clock:
                said = subprocess.check_output([sys.executable, "-c", FIT, *model], env=environment)
            rhat, ess = map(float, said.split())
            times = {"step": step, "seconds": clock.wall, "cpu": clock.cpu}
            rows.append(times | {"rhat": rhat, "ess": ess, "usable": rhat < 1.01 and ess > 400})
            print(f"{step}: {clock.wall:.1f} s", flush=True)
    measure.show(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
