"""Published analyses, each from its file to its result under the defaults, with their times."""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayeslogit as bl
from benchmarks import measure
from benchmarks.cases import read
from benchmarks.family_cases import keystrokes, stroop, word_learning
from checks import conda

DIFFUSION = [
    "rt | dec(acc) ~ diff + (diff | subj)",
    "bs ~ emphasis + (emphasis | subj)",
    "ndt ~ 1 + (1 | subj)",
    "bias = 0.5",
]


def _fit(formula: str | list[str], data: pd.DataFrame, **options: object) -> bl.Fit:
    with measure.timed() as clock:
        fit = bl.brm(formula, data, **options, seed=1, progress=False)
    found = fit.diagnostics
    print(
        f"{fit.checked.family.name}, {len(data):,} rows: {clock.cpu:.1f} CPU s, least ESS "
        f"{found.min_ess:.0f}, {found.divergences} divergences, {found.retries} retries"
    )
    return fit


def run_stroop() -> object:
    families = "shifted_lognormal", "lognormal", "exgaussian"
    fits = {name: _fit("RT ~ c + (c | subj)", stroop(), family=name) for name in families}
    print(fits["shifted_lognormal"].summary().loc[["b_c", "ndt"]])
    return bl.compare(fits)


def run_dots() -> object:
    return _fit(DIFFUSION, read("studies/dots"), family="wiener").summary()


def run_word_learning() -> object:
    right = "task * variety_exposure * word_type + (1 | p | participant)"
    formulas = [f"{name} ~ {right}" for name in ("error", "phi", "zoi", "coi")]
    options = {"family": "zero_one_inflated_beta", "contrasts": {"word_type": "helmert"}}
    return _fit(formulas, word_learning(), **options).means(["task", "word_type"], scale="response")


def run_keystrokes() -> object:
    formulas = ["IKI ~ 1 + (1 | writer)", "theta2 ~ 1 + (1 | writer)"]
    return _fit(formulas, keystrokes(), family=bl.mixture("lognormal", "lognormal")).summary()


def run_meta_analysis() -> object:
    return _fit("d | se(se) ~ 1 + (1 | study_id)", read("studies/naming_studies")).summary()


def beside_hssm(every: int) -> None:
    """One model and one set of priors, on a part of the dots. HSSM's compiling is left out."""
    python = conda.environment("hssm", ["python=3.12", "pip"]) / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", "hssm==0.5.*", "nutpie"], check=True)
    dots = read("studies/dots").assign(rt=lambda d: d.rt / 1000)
    some = dots[dots.rt > 0.25][::every]
    formulas = ["rt | dec(acc) ~ 1 + (1 | subj)", "bs ~ (1 | subj)", "ndt ~ (1 | subj)"]
    priors = [bl.prior("normal(1, 2)", "Intercept"), bl.prior("normal(0, 1)", "sd")]
    for dpar, centre in ("bs", 0.4), ("ndt", -1.5):
        priors.append(bl.prior(f"normal({centre}, 1)", "Intercept", dpar=dpar))
        priors.append(bl.prior("normal(0, 0.5)", "sd", dpar=dpar))
    options = {"family": "wiener", "prior": priors}
    measure.warm_up(formulas, some, **options)
    with measure.timed() as clock:
        fit = bl.brm(formulas, some, **options, seed=1, progress=False)
    draws = {name: x.to_numpy().reshape(4, -1) for name, x in fit.draws().items()}
    ours = measure.Run(clock.cpu, fit.diagnostics.divergences, 0, measure.summarise(draws))
    with tempfile.TemporaryDirectory() as folder:
        some.to_csv(Path(folder, "some.csv"))
        dots.to_csv(Path(folder, "all.csv"))
        subprocess.run([python, Path(__file__).with_name("hssm_worker.py"), folder], check=True)
        found = json.loads(Path(folder, "found.json").read_text())
    draws = {name: np.array(values) for name, values in found["draws"].items()}
    theirs = measure.Run(found["cpu"], found["divergences"], 0, measure.summarise(draws))
    measure.show(
        pd.DataFrame([{"rows": len(some)} | measure.side_by_side([ours], [theirs], "hssm")])
    )
    print(measure.LEGEND)
    print(
        f"HSSM took {found['gradients']:,} gradients. On all {len(dots):,} rows each takes "
        f"{1000 * found['gradient_on_all']:.0f} ms."
    )


STUDIES = {
    "stroop": run_stroop,
    "dots": run_dots,
    "word-learning": run_word_learning,
    "keystrokes": run_keystrokes,
    "meta-analysis": run_meta_analysis,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join([*STUDIES, "hssm"]))
    parser.add_argument("--every", type=int, default=50, help="for hssm: keep one row in this many")
    options = parser.parse_args()
    warnings.formatwarning = lambda message, category, *_: f"{category.__name__}: {message}\n"
    print(measure.machine())
    for name in options.studies or STUDIES:
        print(f"\n{name}")
        if name == "hssm":
            beside_hssm(options.every)
            continue
        with measure.timed() as clock:
            print(STUDIES[name]())
        print(f"From the file to the result: {clock.cpu:.1f} CPU s, {clock.wall:.1f} s", flush=True)


if __name__ == "__main__":
    main()
