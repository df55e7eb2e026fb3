import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from bayeslogit.errors import BayesLogitError, StorageError
from bayeslogit.runner import Checkpoint, run_jobs
from tests.cluster import local_cluster
from tests.processes import ended


def draw(job, seed):
    return job + np.random.default_rng(seed).random()


def run(work=draw, count=6, **options):
    with ThreadPoolExecutor(1) as executor:
        options = {"seed": 1, "executor": executor, "progress": False} | options
        return run_jobs(work, range(count), **options)


def test_results_depend_on_the_seed_and_not_on_the_executor():
    threads = run()
    assert (
        run(lambda job, seed: job + np.random.default_rng(seed).random(), executor=None) == threads
    )
    assert len({value % 1 for value in threads.results.values()}) == 6
    assert run(seed=2).results[0] != threads.results[0]


def test_an_unseeded_run_reports_the_seed_that_repeats_it():
    first = run(seed=None)
    assert run(seed=first.seed) == first


def test_an_error_and_a_dead_worker_lose_only_their_own_jobs():
    def work(job, seed):
        if job == 1:
            os._exit(1)
        return 1 / (job - 3)

    outcome = run(work, executor=None)
    assert outcome.results == {0: -1 / 3, 2: -1, 4: 1, 5: 1 / 2}
    assert list(outcome.failures) == [1, 3]
    assert outcome.failures[3] == "ZeroDivisionError: division by zero"


def test_an_interrupted_run_resumes_with_its_own_seed(tmp_path):
    checkpoint, ran = Checkpoint(tmp_path / "my study (é)", "a"), []

    def interrupted(job, seed):
        if job == 3:
            while len(list(checkpoint.folder.glob("job-*.json"))) < 3:
                time.sleep(0.01)
            raise KeyboardInterrupt
        return draw(job, seed)

    with pytest.raises(KeyboardInterrupt):
        run(interrupted, 4, seed=None, checkpoint=checkpoint)
    (checkpoint.folder / "job-1.json").write_text('{"resu')

    def noted(job, seed):
        ran.append(job)
        return draw(job, seed)

    resumed = run(noted, seed=None, checkpoint=checkpoint)
    assert ran == [1, 3, 4, 5]
    assert resumed == run(seed=resumed.seed)


@pytest.mark.parametrize(("identity", "seed"), [("b", 1), ("a", 2)])
def test_a_folder_of_another_run_is_refused_and_left_alone(tmp_path, identity, seed):
    run(checkpoint=Checkpoint(tmp_path, "a"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(StorageError, match="other settings"):
        run(checkpoint=Checkpoint(tmp_path, identity), seed=seed)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("options", [{"executor": "dask"}, {"seed": -1}, {"seed": 1.5}])
def test_bad_options_are_named(options):
    with pytest.raises(BayesLogitError, match=next(iter(options))):
        run(**options)


def test_an_unguarded_script_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from bayeslogit.runner import run_jobs\n"
        "from tqdm import tqdm\n"
        "def double(job, seed): return sum(tqdm([job, job], disable=True))\n"
        "print(run_jobs(double, [1, 2], seed=1, progress=False).results)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("{0: 2, 1: 4}\n", "")


def test_stopping_early_ends_the_workers_and_removes_their_files(tmp_path):
    note = tmp_path / "note"

    def work(job, seed):
        if job == 1:
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
            (tmp_path / "part").write_text(f"{child.pid} {tempfile.mkdtemp()}")
            (tmp_path / "part").rename(note)
            child.wait()
        while not note.exists():
            time.sleep(0.01)

    class Interrupting(Checkpoint):
        def keep(self, index, result):
            raise KeyboardInterrupt

    if psutil.cpu_count() < 2:
        pytest.skip("needs two workers")
    with pytest.raises(KeyboardInterrupt):
        run(work, 2, executor=None, checkpoint=Interrupting(tmp_path / "kept", "a"))
    pid, folder = note.read_text().split(maxsplit=1)
    assert not os.path.exists(folder)
    assert ended(int(pid))


def test_a_dask_worker_killed_midway_changes_no_result(tmp_path):
    def work(job, seed):
        if job == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            psutil.Process().kill()
        return job + np.random.default_rng(seed).random()

    with local_cluster(tmp_path) as client:
        assert run(work, executor=client.get_executor()) == run()
    assert (tmp_path / "killed").exists()
