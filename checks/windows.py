"""Run the package on Windows Python, under wine, as a user named `Łukasz, 山田`.

The working folder, Python, the home folder and the temporary folder all have that name in their
paths. It needs Linux on x86-64 with wine (on Debian, the packages `wine` and `wine64`).
"""

import argparse
import os
import pty
import shutil
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from rattler import Subdir

from checks import PYTHON, ROOT, conda

USER = "Łukasz, 山田"
SECONDS = 300  # for each run, in case an interrupt goes unheeded


def install(folder: Path) -> Path:
    """Put Windows Python, the package and its dependencies in the folder."""
    python = folder / "python"
    source = conda.environment(f"windows-python-{PYTHON}", [f"python={PYTHON}"], Subdir("win-64"))
    shutil.copytree(source, python)
    (python / "DLLs/_wmi.pyd").unlink()  # wine 8 cannot serve it, and Python does without.
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", "--wheel", "--out-dir", python, ROOT], check=True)
    target = [f"--target={python}/Lib/site-packages", "--only-binary=:all:", "--link-mode=copy"]
    target += ["--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON}"]
    subprocess.run([*uv, "pip", "install", *target, *python.glob("*.whl")], check=True)
    return python / "python.exe"


def in_pipe(command: list[str | Path], **options) -> tuple[int, str]:
    ended = subprocess.run(
        command, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    return ended.returncode, ended.stdout.decode("cp1252", errors="replace")


def in_console(command: list[str | Path], **options) -> tuple[int, str]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 130))
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, **options) as child:
        os.close(theirs)
        with suppress(OSError):  # Reading fails once the other end has closed.
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    return child.returncode, shown.decode(errors="replace")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not shutil.which("wine"):
        sys.exit("This needs wine: on Debian, `apt-get install wine wine64`.")
    jobs = {
        "The main job": (["-m", "bayeslogit"], ["Sampling", "100%", "posterior_check.png"]),
        "A session": ([Path(__file__).with_name("windows_session.py"), USER], ["Folds", "Passed"]),
    }
    failures = 0
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, USER)
        python = install(folder)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": root,
            "USER": USER,  # wine names the home folder after it, with the temporary one inside.
            "LANG": "C.UTF-8",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",  # Microsoft's C library; no add-ons
        }
        try:
            in_pipe(["wine", "winecfg", "-v", "win10"], env=environment, check=True)
            for job, (arguments, expected) in jobs.items():
                for place, run in [("a pipe", in_pipe), ("a console", in_console)]:
                    command = ["timeout", "--foreground", str(SECONDS), "wine", python, *arguments]
                    code, shown = run(command, cwd=folder, env=environment)
                    passed = code == 0 and all(text in shown for text in expected)
                    if passed and "Traceback" not in shown and "Chain [" not in shown:
                        print(f"{job}, writing to {place}: passed", flush=True)
                    else:
                        failures += 1
                        print(f"{job}, writing to {place}: FAILED\n{shown[-4000:]}", flush=True)
        finally:
            subprocess.run(["wineserver", "--kill"], env=environment)  # Only this folder's server.
    if failures:
        sys.exit(f"{failures} failed.")


if __name__ == "__main__":
    main()
