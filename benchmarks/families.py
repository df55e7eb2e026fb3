"""Each family and wrapper beside brms's program on stanli: its speed, and whether they agree.

The measure is the lesser of bulk and tail ESS, over every parameter, for each CPU second.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from scipy.stats import gmean, norm

import bayeslogit as bl
from benchmarks import brms, measure
from benchmarks.cases import Case
from benchmarks.family_cases import CASES

FALSE_ALARM = 0.01  # for all means and SDs together


def compare(case: Case, seed: int) -> dict[str, object]:
    measure.warm_up(case.formula, case.frame(), **case.options)
    ours, theirs = measure.ours(case, seed), brms.embedded_baseline(case, seed)
    row = measure.side_by_side([ours], [theirs], "brms")
    speeds = [min(run.speed("ess_bulk"), run.speed("ess_tail")) for run in (theirs, ours)]
    row |= {"brms": speeds[0], "ours": speeds[1]}
    del row["bulk"], row["tail"]
    size = len(case.frame()), len(ours.parameters)
    return {
        "model": case.name,
        "rows": size[0],
        "parameters": size[1],
        "ratio": speeds[1] / speeds[0],
    } | row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--csv", type=Path, help="also write the table here, after each model")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bl.DataWarning)
    print(measure.machine())
    rows = []
    for name in options.models or CASES:
        rows.append(compare(CASES[name], options.seed))
        print(f"{name}: {rows[-1]['ratio']:.1f} times brms", flush=True)
        if options.csv:
            pd.DataFrame(rows).to_csv(options.csv, index=False)
    measure.show(table := pd.DataFrame(rows))
    limit = norm.isf(FALSE_ALARM / 2 / (2 * table.parameters.sum()))
    apart = table.model[table[["z_mean", "z_sd"]].max(axis=1) > limit].tolist()
    print(
        f"{gmean(table.ratio):.1f} times brms in geometric mean, and {table.ratio.min():.1f} at "
        f"least. Means or SDs over {limit:.1f} Monte Carlo errors apart: {apart or 'none'}."
    )
    raise SystemExit(bool(apart))


if __name__ == "__main__":
    main()
