"""Refit the book's models, and print our results beside the published ones."""

import argparse
import sys
import time
from dataclasses import dataclass, field

import pandas as pd

import bayeslogit as bl
from models import CHAPTERS, EXAMPLES, published
from models.agreement import Check


@dataclass
class Tally:
    """What a run has found so far."""

    seconds: dict[str, float] = field(default_factory=dict)
    troubled: list[str] = field(default_factory=list)
    targets: dict[str, list[Check]] = field(default_factory=dict)
    derived: dict[str, list[Check]] = field(default_factory=dict)
    scores: dict[str, published.Score] = field(default_factory=dict)
    comparisons: list[list[published.Record]] = field(default_factory=list)


def refit(name: str, seed: int, tally: Tally) -> None:
    example, record = EXAMPLES[name], published.read(name)
    print(f"\n== {name}: {example.formula}", flush=True)
    start = time.perf_counter()
    try:
        fit = example.fit(seed)
    except bl.PriorError as refusal:
        if not example.unfittable:
            raise
        print(f"Refused, as it should be. {refusal}")
        return
    tally.seconds[name] = time.perf_counter() - start
    health = fit.diagnostics
    print(f"{tally.seconds[name]:.1f} s, {health.retries} retries. {health.figures}")
    if not health.ok:
        tally.troubled.append(name)
    if not record.get("numeric_target"):
        print(fit.fixef().table.round(2).to_string())
    else:
        tally.targets[name] = show(list(published.check_parameters(fit, record)))
    tally.derived[name] = show(list(published.check_derived(fit, record)))
    for table in record.get("derived", {}).get("loo_compare", []):
        if name not in tally.scores:
            tally.scores[name] = published.Score(fit)
        if table not in tally.comparisons:
            tally.comparisons.append(table)


def show(checks: list[Check]) -> list[Check]:
    if checks:
        table = pd.DataFrame(checks).set_index("quantity").rename_axis(None)
        table[""] = ["" if check.agrees else "DIFFERS" for check in checks]
        print(table.to_string(float_format="{:.5g}".format))
    return checks


def conclude(tally: Tally) -> bool:
    """Print the comparisons between models and the totals. Return whether everything agrees."""
    complete = [t for t in tally.comparisons if all(row["model"] in tally.scores for row in t)]
    checks = [
        check for table in complete for check in published.check_comparison(table, tally.scores)
    ]
    if checks:
        print("\n== Comparisons between the models refitted")
    tally.derived["comparisons"] = show(list(dict.fromkeys(checks)))

    print(f"\n== {len(tally.seconds)} models fitted in {sum(tally.seconds.values()):.0f} s")
    for name in sorted(tally.seconds, key=tally.seconds.__getitem__, reverse=True)[:5]:
        print(f"{tally.seconds[name]:6.1f} s  {name}")
    print(f"Diagnostics not passed: {', '.join(tally.troubled) or 'none'}")
    print(f"Numeric targets: {len(tally.targets)}")
    differing = []
    for heading, found in (("Parameters", tally.targets), ("Derived results", tally.derived)):
        pairs = [(name, check) for name, checks in found.items() for check in checks]
        print(f"{heading}: {sum(check.agrees for _, check in pairs)} of {len(pairs)} numbers agree")
        differing += [f"{name}: {check.quantity}" for name, check in pairs if not check.agrees]
    for line in differing:
        print(f"  differs: {line}")
    return not differing


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m models", description=__doc__)
    parser.add_argument("which", nargs="*", help="chapter numbers or model names; all by default")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    names = []
    for item in options.which or map(str, CHAPTERS):
        found = [name for name in EXAMPLES if item == name or name[2:4] == item.zfill(2)]
        if not found:
            parser.error(f"{item!r} is neither a chapter from 3 to 13 nor a model's name")
        names += found
    if not published.read(names[0]):
        print("The published values are not at hand, so only ours are printed.")
    tally = Tally()
    for name in dict.fromkeys(names):
        refit(name, options.seed, tally)
    return 0 if conclude(tally) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
