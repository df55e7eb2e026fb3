"""The book's frames, and the columns and subsets that its chapters make."""

from pathlib import Path

import numpy as np
import pandas as pd

import bayeslogit as bl

SHARED = Path(__file__).resolve().parents[2] / "shared"


def load(name: str) -> pd.DataFrame:
    """Return the frame that the published fit used, if it is at hand; else its nearest like."""
    path = SHARED / "data" / "book" / f"{name}.csv"
    if path.is_file():
        return pd.read_csv(path)
    d = bl.datasets.load("exp_ex" if name == "exp_ex" else "exp_data")
    # The book drew these two columns with R's generator, so ours have other values.
    rng = np.random.default_rng(1)
    if name == "ch06_notmen_useless":
        return not_men(d).assign(useless=lambda rows: rng.choice([-1, 1], len(rows)))
    if name == "ch08_vtl_noise":
        return d.assign(vtl_m_noise=(d.vtl + rng.normal(0, d.vtl.std() / 10, len(d))) / 100)
    return d


def men(d: pd.DataFrame) -> pd.DataFrame:
    return d[d.C_v == "m"]


def not_men(d: pd.DataFrame) -> pd.DataFrame:
    return d[(d.C_v != "m") & (d.C != "m")].reset_index(drop=True)


def centred_vtl(d: pd.DataFrame) -> pd.DataFrame:
    return d.assign(vtl=d.vtl - d.vtl.mean())


def centred_cues(d: pd.DataFrame) -> pd.DataFrame:
    """Centre both cues, put f0 in hundreds of Hz, and code apparent gender as 0 or 1."""
    return centred_vtl(d).assign(f0=(d.f0 - d.f0.mean()) / 100, Female=(d.G == "f").astype(int))
