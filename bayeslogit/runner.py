"""Run many independent, seeded jobs on any executor, losing none to another's failure."""

import json
import secrets
import tempfile
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayeslogit.errors import BayesLogitError, StorageError
from bayeslogit.util.files import replace_file
from bayeslogit.util.progress import Bar
from bayeslogit.util.stopping import stoppable

Calls = Mapping[int, Callable[[], object]]


@dataclass(frozen=True)
class Outcome[Result]:
    """What became of each job, by its position. Every job is in one of the two."""

    results: dict[int, Result]
    failures: dict[int, str]
    seed: int


@dataclass(frozen=True)
class Checkpoint:
    """A folder that keeps each finished job's result, as JSON, so that a run can resume."""

    folder: Path
    identity: str  # Stands for all that the results depend on, apart from the seed.

    def open(self, seed: int | None) -> int:
        """Claim the folder, or check that it holds this very run. Return the run's seed."""
        manifest = self.folder / "run.json"
        if not manifest.exists():
            if any(self.folder.glob("job-*.json")):
                raise self._refusal("holds results that have lost their run.json")
            self._write(manifest, {"identity": self.identity, "seed": _chosen(seed)})
        match self._read(manifest):
            case {"identity": self.identity, "seed": int(stored)} if seed in (None, stored):
                return stored
        raise self._refusal("holds a run with other settings, data or seed")

    def results(self, count: int) -> dict[int, Any]:
        stored = {index: self._read(self._file(index)) for index in range(count)}
        return {index: item["result"] for index, item in stored.items() if "result" in item}

    def keep(self, index: int, result: object) -> None:
        self._write(self._file(index), {"result": result})

    def _file(self, index: int) -> Path:
        return self.folder / f"job-{index}.json"

    def _refusal(self, fault: str) -> StorageError:
        return StorageError(f"The folder {self.folder} {fault}. Choose another folder.")

    def _read(self, path: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(path.read_bytes()))
        except OSError, ValueError, TypeError:
            return {}  # A missing or damaged result is computed again.

    def _write(self, path: Path, content: object) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            replace_file(path, json.dumps(content).encode())
        except OSError as error:
            raise self._refusal(f"cannot be written to ({error})") from None


def run_jobs[Job, Result](
    work: Callable[[Job, int], Result],
    jobs: Sequence[Job],
    *,
    seed: int | None,
    executor: Executor | None = None,
    checkpoint: Checkpoint | None = None,
    progress: bool = True,
    description: str = "Fitting",
) -> Outcome[Result]:
    """Call `work(job, job_seed)` for each job.

    A job's seed depends only on `seed` and the job's position, so every executor gives the same
    results. The default is one local process for each core, so a job should use one core. With a
    checkpoint, results must be JSON-able; finished jobs are not run again, and failed ones are.
    """
    if executor is not None and not isinstance(executor, Executor):
        raise BayesLogitError(
            f"`executor` must be a concurrent.futures.Executor, not a {type(executor).__name__}. "
            "For a Dask client, pass `client.get_executor()`."
        )
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise BayesLogitError(f"`seed` must be a whole number, zero or more, not {seed!r}.")
    seed = checkpoint.open(seed) if checkpoint else _chosen(seed)
    results = checkpoint.results(len(jobs)) if checkpoint else {}
    failures = {}
    calls = {
        index: partial(_attempt, work, job, _job_seed(seed, index))
        for index, job in enumerate(jobs)
        if index not in results
    }
    with (
        Bar(desc=description, total=len(jobs), initial=len(results), disable=not progress) as bar,
        closing(_locally(calls) if executor is None else _on(executor, calls)) as finished,
    ):
        for index, future in finished:
            try:
                result, failure = future.result()
            except Exception as error:  # The worker died, or could not receive the job.
                result, failure = None, _describe(error)
            if failure:
                failures[index] = failure
            else:
                results[index] = result
                if checkpoint:
                    checkpoint.keep(index, result)
            bar.update()
    return Outcome(dict(sorted(results.items())), dict(sorted(failures.items())), seed)


def _chosen(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else int(seed)


def _job_seed(seed: int, index: int) -> int:
    state = np.random.SeedSequence(seed, spawn_key=(index,)).generate_state(1)
    return int(state[0]) >> 1  # Stan's seeds are signed 32-bit numbers.


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _attempt[Job, Result](
    work: Callable[[Job, int], Result], job: Job, seed: int
) -> tuple[Result | None, str]:
    try:
        # The number of BLAS threads changes rounding, and executors differ in it.
        with threadpool_limits(1):
            return work(job, seed), ""
    except Exception as error:
        return None, _describe(error)


def _on(executor: Executor, calls: Calls) -> Generator[tuple[int, Future]]:
    futures: dict[Future, int] = {}
    try:
        with stoppable() as make:
            for index, call in calls.items():
                futures[_submit(executor, partial(make, call))] = index
            while futures:
                for future in _finished(futures):
                    yield futures.pop(future), future
    finally:
        for future in futures:
            future.cancel()


def _finished(futures: Iterable[Future]) -> set[Future]:
    # On Windows an interrupt cannot end a wait, so each is short.
    return wait(futures, timeout=0.2, return_when=FIRST_COMPLETED).done


def _submit(executor: Executor, call: Callable[[], object]) -> Future:
    try:
        return executor.submit(call)
    except BrokenExecutor as error:
        refused: Future = Future()
        refused.set_exception(error)
        return refused


def _locally(calls: Calls) -> Generator[tuple[int, Future]]:
    # Unlike the standard pool, loky never re-imports the user's script, and can send a function
    # that was defined in a notebook. Each worker is a pool of its own, since a crash breaks a pool.
    import loky

    waiting, cores = sorted(calls, reverse=True), loky.cpu_count()
    idle: list[loky.ProcessPoolExecutor] = []
    busy: dict[Future, tuple[int, loky.ProcessPoolExecutor]] = {}
    # A killed worker cannot remove its temporary files, so they go where we can.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            while waiting or busy:
                while waiting and len(busy) < cores:
                    index = waiting.pop()
                    pool = (
                        idle.pop() if idle else loky.ProcessPoolExecutor(1, env={"TMPDIR": scratch})
                    )
                    busy[_submit(pool, calls[index])] = index, pool
                for future in _finished(busy):
                    index, pool = busy.pop(future)
                    if not isinstance(future.exception(), BrokenExecutor):
                        idle.append(pool)
                    yield index, future
        finally:
            for _, pool in busy.values():
                pool.shutdown(kill_workers=True)
            for pool in idle:
                pool.shutdown()
