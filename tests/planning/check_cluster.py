"""A study on a Dask cluster whose workers each start with an empty cache of their own.

Each worker installs Stan and compiles, which takes minutes, so pytest collects this file only when
it is named: `pytest tests/planning/check_cluster.py`.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
from distributed import WorkerPlugin

import bayeslogit as bl
from tests.cluster import local_cluster
from tests.processes import soon


class OwnCache(WorkerPlugin):
    def __init__(self, folder):
        self.folder = folder

    def setup(self, worker):
        os.environ.pop("CMDSTAN", None)
        os.environ["BAYESLOGIT_CACHE"] = str(self.folder / f"nœud ({worker.name})")


def test_separate_caches_and_a_killed_worker_change_no_result(tmp_path):
    rows = pd.MultiIndex.from_product([range(10), np.linspace(-2, 2, 40)], names=["L", "x"])
    truth = {"b_Intercept": -1, "b_x": 2, "sd_L__Intercept": 0.5}
    study = bl.Study("y ~ x + (1 | L)", rows.to_frame(index=False), truth, family="bernoulli")

    def run(**options):
        return study.power(
            lambda fit: bl.boundary(fit, "x"), replications=40, seed=1, progress=False, **options
        )

    with local_cluster(tmp_path) as client, ThreadPoolExecutor(1) as background:
        client.register_plugin(OwnCache(tmp_path))
        victim = next(iter(client.run(os.getpid).values()))
        running = background.submit(run, executor=client.get_executor(), folder=tmp_path / "run")
        assert soon(lambda: len(list(tmp_path.glob("run/job-*.json"))) >= 5 or running.done(), 900)
        assert not running.done()
        psutil.Process(victim).kill()
        on_cluster = running.result()

    assert len(list(tmp_path.glob("nœud*/programs/*/main.o"))) == 2
    assert on_cluster.failures.empty
    assert on_cluster.replications.equals(run().replications)
