"""Check that every dependency, and each of theirs, has a wheel for every platform we name.

uv resolves as the platform itself would, environment markers included, and installs nothing.
"""

import argparse
import subprocess
import sys

from checks import PYTHON, ROOT

PROJECT = ROOT / "pyproject.toml"
PLATFORMS = {
    "macOS, Apple silicon": "aarch64-apple-darwin",
    "macOS, Intel": "x86_64-apple-darwin",
    "Windows": "x86_64-pc-windows-msvc",
    "Linux, Arm": "aarch64-manylinux_2_28",
    "Linux, x86-64": "x86_64-manylinux_2_28",
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    failures = 0
    for name, platform in PLATFORMS.items():
        command = [sys.executable, "-m", "uv", "pip", "compile", PROJECT, "--extra=cluster"]
        command += ["--only-binary=:all:", "--no-header", "--no-annotate"]
        command += [f"--python-platform={platform}", f"--python-version={PYTHON}"]
        resolved = subprocess.run(command, capture_output=True, text=True)
        if resolved.returncode:
            failures += 1
            print(f"{name}: FAILED\n{resolved.stderr}")
        else:
            print(f"{name}: {len(resolved.stdout.splitlines())} wheels")
    if failures:
        sys.exit(f"{failures} did not resolve.")


if __name__ == "__main__":
    main()
