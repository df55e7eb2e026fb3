"""Effective draws a CPU second, ours beside brms's, and whether the two posteriors agree."""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from bayeslogit.plots import style
from benchmarks import brms, measure
from benchmarks.cases import CASES, Case

SETS = {
    "first": ("first",),
    "tuning": ("tuning",),
    "held-out": ("held out",),
    "second": ("tuning", "held out"),
}


def compare(case: Case, seeds: range, *, reuse: bool) -> dict[str, object]:
    """Run both samplers, seed by seed, and return the case's row of the table."""
    measure.warm_up(case.formula, case.frame(), **case.options)
    ours, theirs = [], []
    for seed in seeds:
        ours.append(measure.ours(case, seed))
        # While developing, one stored run is enough to tune against.
        if not (reuse and theirs):
            theirs.append(brms.baseline(case, seed, reuse=reuse))
    labels = {"model": case.name, "part": case.part, "about": case.about}
    return labels | measure.side_by_side(ours, theirs, "brms")


def report(table: pd.DataFrame) -> None:
    measure.show(table)
    print(measure.LEGEND, end="\n\n")
    groups = {name: table.part.isin(parts) for name, parts in SETS.items()}
    groups["chapter 10"] = table.model.isin(["gender_vtl", "gender_sdt"])
    for name, chosen in groups.items():
        chosen &= table.bulk.notna()
        if chosen.any():
            bulk, tail = table.bulk[chosen], table["tail"][chosen]
            print(
                f"{name} ({chosen.sum()} ratios): bulk {gmean(bulk):.1f} times brms in geometric "
                f"mean, least {bulk.min():.1f}; tail {gmean(tail):.1f}, least {tail.min():.1f}"
            )


@style.styled
def chart(table: pd.DataFrame, path: Path) -> None:
    """Draw each model's two ratios."""
    table = table.assign(first=table.part == "first").sort_values(["first", "bulk"])
    labels = [f"{row.model} ({row.about})" for row in table.itertuples()]
    ax = style.axes(None)
    ax.figure.set_size_inches(5.5, 4.4)
    for i, ess in enumerate(["bulk", "tail"]):
        ax.plot(table[ess], labels, style.marker(i), color=style.colour(i), label=ess)
    ax.axhline((~table["first"]).sum() - 0.5, color=style.GREY, linewidth=0.8)
    ax.set(xscale="log", xlim=(1, None), xlabel="effective draws a CPU second, over brms's")
    ax.xaxis.set_major_formatter("{x:,.0f}×")
    ax.grid(axis="x", color="0.9")
    ax.legend(loc="lower right", title="least ESS")
    ax.figure.savefig(path, dpi=150, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"models, or sets: {', '.join([*SETS, *CASES])}")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--reuse", action="store_true", help="for development: a stored brms run")
    parser.add_argument("--csv", type=Path, help="also write the table here, after each model")
    parser.add_argument("--chart", type=Path, help="also draw the ratios, as a PNG")
    options = parser.parse_args()
    asked = options.models or ["first", "second"]
    if unknown := set(asked) - {*SETS, *CASES}:
        parser.error(f"no such model or set: {', '.join(sorted(unknown))}")
    parts = {part for name in asked for part in SETS.get(name, ())}
    print(measure.machine())
    if options.reuse:
        print("brms's figures are from an earlier run: these ratios are not for publication.")
    rows = []
    for case in CASES.values():
        if case.name in asked or case.part in parts:
            rows.append(compare(case, range(1, options.seeds + 1), reuse=options.reuse))
            print(f"{case.name}: {rows[-1]['bulk']:.1f} times brms", flush=True)
            if options.csv:
                pd.DataFrame(rows).to_csv(options.csv, index=False)
    report(pd.DataFrame(rows))
    if options.chart:
        chart(pd.DataFrame(rows), options.chart)


if __name__ == "__main__":
    main()
