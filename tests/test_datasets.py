import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

from bayeslogit import datasets
from bayeslogit.errors import BayesLogitError


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A folder that a local server offers in place of the authors' repository."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(datasets, "_SOURCE", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("BAYESLOGIT_DATA", str(tmp_path / "kept"))
        yield folder
        server.shutdown()


@pytest.mark.parametrize("name", ["exp_data", "exp_ex", "exp_data_all", "h95"])
def test_files_already_there_are_read_as_plain_frames(name, shared, monkeypatch):
    monkeypatch.setenv("BAYESLOGIT_DATA", str(shared / "data"))
    expected = pd.read_csv(shared / "data" / "book" / f"{name}.csv")
    pd.testing.assert_frame_equal(datasets.load(name), expected)


def test_a_download_is_kept(shared, served):
    original = served / "exp_data.rda"
    original.write_bytes((shared / "data" / "book" / "exp_data.rda").read_bytes())
    first = datasets.load("exp_data")
    original.unlink()
    pd.testing.assert_frame_equal(datasets.load("exp_data"), first)


@pytest.mark.parametrize("content", [None, b"a login page"])
def test_a_failed_or_wrong_download_is_refused_and_leaves_nothing(content, served, tmp_path):
    if content:
        (served / "h95.rda").write_bytes(content)
    with pytest.raises(BayesLogitError, match=r"Could not download 'h95'.*simulate_listeners"):
        datasets.load("h95")
    assert not list((tmp_path / "kept" / "book").iterdir())


def test_a_users_own_file_is_not_overwritten(tmp_path):
    own = tmp_path / "kept" / "book" / "h95.rda"
    own.parent.mkdir(parents=True)
    own.write_bytes(b"mine")
    with pytest.raises(BayesLogitError, match="checksum"):
        datasets.load("h95")
    assert own.read_bytes() == b"mine"


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(BayesLogitError, match=r"'expdata'.*exp_data"):
        datasets.load("expdata")


def test_simulated_listeners_have_the_books_design(shared):
    real = pd.read_csv(shared / "data" / "book" / "exp_data.csv")
    simulated = datasets.simulate_listeners()
    assert simulated.attrs["simulated"]
    assert simulated.dtypes.equals(real.dtypes)
    design = ["L", "S", "C_v", "G_v", "A_v", "R"]
    ordered = real.sort_values(["L", "S"], ignore_index=True)
    pd.testing.assert_frame_equal(simulated[design], ordered[design])
    for frame in (real, simulated):
        assert set(frame.C + frame.G + frame.A) == {"bmc", "gfc", "mma", "wfa"}


def test_simulated_listeners_are_undecided_at_the_books_boundaries():
    experiments = [datasets.simulate_listeners(seed=seed) for seed in range(40)]
    for age, boundary in [("a", 14.0), ("c", 12.4)]:
        near = [d.G[(age == d.A) & ((d.vtl - boundary).abs() < 0.15)] == "f" for d in experiments]
        shares = np.array([heard.mean() for heard in near if len(heard)])
        assert shares.mean() == pytest.approx(0.5, abs=4 * shares.std() / np.sqrt(len(shares)))
