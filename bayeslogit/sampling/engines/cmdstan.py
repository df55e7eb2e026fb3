"""The same program compiled by the user's CmdStan, through cmdstanpy."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from bayeslogit.errors import SamplerError
from bayeslogit.sampling.engines.engine import (
    EXTREME_VALUES,
    FIRST_STEP_SIZE,
    VANISHING_STEP,
    Arrays,
    Data,
    Engine,
)
from bayeslogit.sampling.settings import Settings
from bayeslogit.util.progress import Bar
from bayeslogit.util.stopping import should_stop

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # tqdm's, in a notebook
    import cmdstanpy


_DIGITS = 17  # With these a double survives being written.
_LEAST_DISK = 2**24  # bytes
_EXECUTABLE = "model.exe" if sys.platform == "win32" else "model"
_COMPILE = "import sys, cmdstanpy; cmdstanpy.compile_stan_file(sys.argv[1])"
# Executables, by CmdStan and program. At a few megabytes each they can wait in memory.
_compiled: dict[tuple[str, str], bytes] = {}
_compiling = threading.Lock()


class CmdStan(Engine):
    def __init__(self, code: str, data: Data, *, progress: bool) -> None:
        try:
            key = cmdstanpy.cmdstan_path(), code
        except ValueError as error:
            raise SamplerError(
                "engine='cmdstan' found no CmdStan. Install version 2.37 or later with `conda "
                "install -c conda-forge cmdstan` or `python -m cmdstanpy.install_cmdstan`, or set "
                "the environment variable CMDSTAN to its folder. Or leave out `engine=`: the "
                f"default needs no CmdStan. cmdstanpy said: {error}"
            ) from None
        with _compiling:
            if key not in _compiled:
                _compiled[key] = _compile(code, progress=progress)
        self._executable, self._data = _compiled[key], data

    def values(self, points: np.ndarray, names: Sequence[str]) -> Arrays:
        with self._unpacked("Stan could not evaluate the model.") as (model, data):

            def at(number: int) -> Arrays:
                fit = model.sample(
                    data,
                    chains=1,
                    inits={"q": points[number]},
                    iter_warmup=0,
                    iter_sampling=1,
                    adapt_engaged=False,
                    step_size=VANISHING_STEP,
                    max_treedepth=1,
                    output_dir=data.parent / str(number),
                    sig_figs=_DIGITS,
                    show_progress=False,
                )
                found = {name: fit.stan_variable(name) for name in ("q", *names)}
                return found | {"lp__": fit.method_variables()["lp__"][0]}

            found = _interruptibly([partial(at, n) for n in range(len(points))], data.parent)
        return {name: np.concatenate([point[name] for point in found]) for name in found[0]}

    def log_density(self, q: np.ndarray) -> tuple[float, np.ndarray]:
        with self._unpacked("Stan could not evaluate the model.") as (model, data):
            row = model.log_prob({"q": q}, data, sig_figs=_DIGITS).to_numpy(float)[0]
        return float(row[0]), row[1:]

    def _run(
        self, settings: Settings, names: Sequence[str], cores: int, bar: Bar
    ) -> tuple[Arrays, Arrays]:
        with self._unpacked("A chain stopped early.") as (model, data):
            # A call for each chain, so that only its table is ever in memory whole.
            def chain(number: int) -> tuple[Arrays, Arrays]:
                fit = model.sample(
                    data,
                    chains=1,
                    chain_ids=[number + 1],
                    seed=settings.seed,
                    iter_warmup=settings.warmup_length,
                    iter_sampling=settings.iterations,
                    metric=settings.metric,
                    step_size=FIRST_STEP_SIZE,
                    adapt_delta=settings.target_acceptance,
                    max_treedepth=settings.max_treedepth,
                    save_warmup=True,  # for the bar
                    output_dir=data.parent / str(number),
                    sig_figs=_DIGITS,
                    show_progress=False,
                )
                kept = {name: fit.stan_variable(name)[:: settings.thin].copy() for name in names}
                record = fit.method_variables().items()
                return kept, {name: x[settings.warmup_length :, 0].copy() for name, x in record}

            read: dict[Path, int] = {}

            def show() -> None:
                if settings.progress:
                    bar.update(sum(_new_rows(path, read) for path in data.parent.glob("*/*.csv")))

            chains = [partial(chain, number) for number in range(settings.chains)]
            variables, records = zip(*_interruptibly(chains, data.parent, cores, show), strict=True)
        return _stacked(variables), _stacked(records)

    @contextmanager
    def _unpacked(self, fault: str) -> Iterator[tuple[cmdstanpy.CmdStanModel, Path]]:
        """Give the model and its data file, in a folder that lasts for one call."""
        with _workspace(f"{fault} {EXTREME_VALUES}") as folder:
            (folder / _EXECUTABLE).touch(0o700)
            (folder / _EXECUTABLE).write_bytes(self._executable)
            cmdstanpy.write_stan_json(str(folder / "data.json"), self._data)
            yield cmdstanpy.CmdStanModel(exe_file=folder / _EXECUTABLE), folder / "data.json"


def _new_rows(path: Path, read: dict[Path, int]) -> int:
    """Count the iterations that a chain has written since `read[path]`, and move that mark."""
    count = 0
    with path.open("rb") as file:
        file.seek(read.get(path, 0))
        while (line := file.readline()).endswith(b"\n"):
            read[path] = file.tell()
            if not line.startswith((b"#", b"lp__")):
                count += 1
    return count


def _stacked(chains: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([chain.pop(name) for chain in chains]) for name in list(chains[0])}


def _compile(code: str, *, progress: bool) -> bytes:
    fault = (
        "CmdStan could not compile the program. It needs make, a C++ compiler and some 4 GB of "
        "memory. Or leave out `engine=`: the default needs no compiler."
    )
    with (
        _workspace(fault) as folder,
        Bar(bar_format="Compiling with CmdStan: {elapsed}", disable=not progress) as bar,
    ):
        (folder / "model.stan").write_text(code, encoding="utf-8")
        # In a process of its own, since cmdstanpy changes the working directory while it compiles.
        run = partial(
            subprocess.run,
            [sys.executable, "-P", "-c", _COMPILE, folder / "model.stan"],
            env=os.environ | {"TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        (ended,) = _interruptibly([run], folder, tick=bar.refresh)
        if ended.returncode:
            raise RuntimeError(ended.stderr)
        return (folder / _EXECUTABLE).read_bytes()


@contextmanager
def _workspace(fault: str) -> Iterator[Path]:
    """Give a temporary folder, keep cmdstanpy quiet, and explain whatever fails."""
    temporary = tempfile.gettempdir()
    if re.search(r"[\s,]", temporary):
        raise SamplerError(
            f"CmdStan cannot use the temporary folder {temporary}, because its path has a space "
            "or a comma. Set the environment variable TMPDIR to another, or leave out `engine=`."
        )

    def refuse(record: logging.LogRecord) -> bool:  # One for each call, as calls may overlap.
        return False

    logger = logging.getLogger("cmdstanpy")
    logger.addFilter(refuse)
    try:
        with tempfile.TemporaryDirectory(prefix="bayeslogit-") as folder:
            try:
                yield Path(folder)
            except (OSError, RuntimeError, ValueError) as error:
                said, _, files = str(error).partition("Command and output files")
                if "bad_alloc" in said or "retcodes=[-9]" in files:
                    fault = "Stan was killed, as when memory runs out. Free some, or use cores=1."
                elif shutil.disk_usage(folder).free < _LEAST_DISK:
                    fault = f"The temporary folder {temporary} is full. Free it, or set TMPDIR."
                raise SamplerError(f"{fault} Stan said: {said.strip()[-1000:]}") from error
    finally:
        logger.removeFilter(refuse)


def _interruptibly[Result](
    calls: Sequence[Callable[[], Result]],
    folder: Path,
    cores: int = 1,
    tick: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Make the calls. On an error or an interrupt, kill the processes that work in the folder."""
    futures: list[Future[Result]] = []
    with ThreadPoolExecutor(cores) as pool:
        try:
            futures.extend(pool.submit(call) for call in calls)
            while True:
                done, running = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
                if should_stop():
                    raise KeyboardInterrupt
                tick()
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
        finally:
            # A notebook's interrupt reaches Python alone, and cmdstanpy leaves Stan running.
            pool.shutdown(wait=False, cancel_futures=True)
            while unfinished := [future for future in futures if not future.done()]:
                _kill_children_in(folder)
                wait(unfinished, timeout=0.1)


def _kill_children_in(folder: Path) -> None:
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            if any(folder.name in argument for argument in child.cmdline()):
                for process in [child, *child.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
