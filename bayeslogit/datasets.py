"""The data of Barreda & Silbert (2023), and a simulated experiment of the same design."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from bayeslogit.errors import BayesLogitError

__all__ = ["load", "simulate_listeners"]

_SOURCE = (
    "https://raw.githubusercontent.com/santiagobarreda/bmmb/"
    "711eb1216344232c27f396800a4d00727bba9939/data/"
)
_SHA256 = {
    "exp_data": "fb4ab0a5c80108aff35fd7b39869b4fbabc3100ad7ca17da9e5ed8bc9972f3d6",
    "exp_ex": "1ba817be8ac858cf85ed3dca3e0ddb06e93d772fec13c85288e99d98c5753d85",
    "exp_data_all": "7ab2b01669356c7ef2b7ea90ad304f7cad075f8523831860a617c929a879ba85",
    "h95": "4a8632969b65b91e2c76607693caa50ca254d767e002efa4878bb222227bb638",
}


def load(name: str) -> pd.DataFrame:
    """Return one of the data sets of Barreda & Silbert (2023).

    The first call downloads it from the authors' `bmmb` package (MIT licence) into
    ``$BAYESLOGIT_DATA/book``, or into the user's cache. Its checksum is verified every time.

    Parameters
    ----------
    name : {"exp_data", "exp_ex", "exp_data_all", "h95"}
        The listening experiment of the chapters, that of the exercises, the two together, or
        the vowels of Hillenbrand, Getty, Clark and Wheeler (1995).

    Returns
    -------
    DataFrame
        Labels are text, and listeners (`L`) and speakers (`S`) are integers.
    """
    if not isinstance(name, str) or name not in _SHA256:
        raise BayesLogitError(
            f"There is no data set {name!r}. Choose one of: {', '.join(_SHA256)}. "
            "For data that need no download, call bl.datasets.simulate_listeners()."
        )
    import rdata

    frame = rdata.read_rda(_fetch(name))[name]
    # Through lists, so that R's factors and nullable integers become pandas's plain types.
    return pd.DataFrame({str(column): frame[column].tolist() for column in frame})


def _fetch(name: str) -> str:
    with warnings.catch_warnings():  # pooch imports a progress bar that asks notebooks for widgets.
        warnings.filterwarnings("ignore", "IProgress not found")
        import pooch

    folder = Path(os.environ.get("BAYESLOGIT_DATA") or pooch.os_cache("bayeslogit"))
    path = folder.expanduser() / "book" / f"{name}.rda"
    if path.is_file() and pooch.file_hash(path) != _SHA256[name]:
        # pooch would overwrite it, and it may be the user's own work.
        raise BayesLogitError(
            f"{path} is not the published file: its checksum differs. "
            "Move it away, and it will be downloaded again."
        )
    try:
        return pooch.retrieve(_SOURCE + path.name, _SHA256[name], path.name, path.parent)
    except (OSError, ValueError) as error:
        raise BayesLogitError(
            f"Could not download {name!r} ({error}). Save {_SOURCE}{path.name} as {path}, or "
            "use bl.datasets.simulate_listeners(), which needs no network."
        ) from error


# For boys, girls, men and women: the number of speakers, then the mean and SD of each measure.
_SPEAKERS = pd.DataFrame(
    [
        (27, 12.32, 0.46, 246, 28, 290, 44),
        (19, 11.78, 0.55, 246, 24, 308, 59),
        (45, 15.08, 0.44, 139, 25, 244, 42),
        (48, 13.00, 0.49, 227, 24, 307, 45),
    ],
    index=list("bgmw"),
    columns=["count", "vtl", "vtl_sd", "f0", "f0_sd", "dur", "dur_sd"],
)
_HEARD_AS_ADULT = {"b": 0.09, "g": 0.08, "m": 0.95, "w": 0.71}
_HEARD_HEIGHT = {"b": 146.9, "g": 145.0, "m": 174.5, "w": 165.6}
_LISTENERS = 15

# Chapter 10's posterior means for the intercept, centred vtl, A (adult +1, child -1) and vtl:A.
_EFFECTS = np.array([0.86, -3.59, 2.65, -1.76])
_LISTENER_SD = np.array([0.55, 1.04, 0.95, 0.43])
_LISTENER_COR = np.array(
    [
        [1.00, -0.06, -0.22, -0.26],
        [-0.06, 1.00, -0.46, 0.24],
        [-0.22, -0.46, 1.00, -0.26],
        [-0.26, 0.24, -0.26, 1.00],
    ]
)
_SPEAKER_SD = 1.2
_MEAN_VTL = 13.37482


def simulate_listeners(*, seed: int | None = 1) -> pd.DataFrame:
    """Return a simulated experiment in which 15 listeners each judge 139 speakers.

    No value in it was measured. Apparent gender `G` is drawn from the model that Barreda &
    Silbert estimate in chapter 10, ``Female ~ vtl*A + (vtl*A|L) + (1|S)``, whose boundaries are
    14.03 cm for apparent adults and 12.40 cm for apparent children. The voices, apparent age
    and apparent height only resemble those of the real experiment.

    Parameters
    ----------
    seed : int or None, default 1
        The same seed gives the same frame.

    Returns
    -------
    DataFrame
        The columns of ``load("exp_data")``. ``attrs["simulated"]`` is true.
    """
    rng = np.random.default_rng(seed)
    voices = _simulate_voices(rng)
    d = pd.DataFrame({"L": np.arange(1, _LISTENERS + 1)}).merge(voices, how="cross")
    listener, speaker = d["L"].to_numpy() - 1, d["S"].to_numpy() - 1

    adult = rng.random(len(d)) < d["C_v"].map(_HEARD_AS_ADULT).to_numpy()
    vtl, age = d["vtl"].to_numpy() - _MEAN_VTL, np.where(adult, 1, -1)
    spread = _LISTENER_SD[:, None] * np.linalg.cholesky(_LISTENER_COR)
    effects = _EFFECTS + rng.standard_normal((_LISTENERS, len(_EFFECTS))) @ spread.T
    logits = (np.column_stack([np.ones(len(d)), vtl, age, vtl * age]) * effects[listener]).sum(1)
    logits += rng.normal(0, _SPEAKER_SD, len(voices))[speaker]
    female = rng.random(len(d)) < special.expit(logits)

    d["G"], d["A"] = np.where(female, "f", "m"), np.where(adult, "a", "c")
    d["C"] = np.array(list("bgmw"))[2 * adult + female]
    deviation = rng.normal(0, 4, _LISTENERS)[listener] + rng.normal(0, 7, len(d))
    d["height"] = (d["C"].map(_HEARD_HEIGHT) + deviation).round(1)
    d["R"] = "a"
    d = d.reindex(
        columns=["L", "C", "height", "R", "S", "C_v", "vtl", "f0", "dur", "G", "A", "G_v", "A_v"]
    )
    d.attrs["simulated"] = True
    return d


def _simulate_voices(rng: np.random.Generator) -> pd.DataFrame:
    kinds = _SPEAKERS.loc[_SPEAKERS.index.repeat(_SPEAKERS["count"])]
    return pd.DataFrame(
        {
            "S": np.arange(1, len(kinds) + 1),
            "C_v": list(kinds.index),
            "vtl": rng.normal(kinds["vtl"], kinds["vtl_sd"]).round(1),
            "f0": rng.normal(kinds["f0"], kinds["f0_sd"]).round().astype(int),
            "dur": rng.normal(kinds["dur"], kinds["dur_sd"]).round().astype(int),
            "G_v": np.where(kinds.index.isin(["g", "w"]), "f", "m"),
            "A_v": np.where(kinds.index.isin(["m", "w"]), "a", "c"),
        }
    )
