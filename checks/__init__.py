"""Checks that are too slow or need too much for CI. Each is a command of its own."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = (ROOT / ".python-version").read_text().strip()
