"""Execute the notebooks: `python -m notebooks [--write] [NAME ...]`."""

import argparse
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent


def execute(path: Path) -> nbformat.NotebookNode:
    """Run a notebook in an empty folder, as a user without the repository would."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        NotebookClient(
            notebook, resources=resources, record_timing=False, coalesce_streams=True
        ).execute()
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m notebooks", description="Run the notebooks.")
    parser.add_argument("names", nargs="*", help="how the files' names begin; all by default")
    parser.add_argument("--write", action="store_true", help="store the outputs in the files")
    options = parser.parse_args()
    beginnings = tuple(options.names) or ("",)
    paths = [path for path in sorted(FOLDER.glob("*.ipynb")) if path.name.startswith(beginnings)]
    if not paths:
        parser.error("no notebook's name begins that way")
    for path in paths:
        start = time.perf_counter()
        notebook = execute(path)
        if options.write:
            nbformat.write(notebook, path)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
