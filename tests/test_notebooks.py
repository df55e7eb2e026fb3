"""What is stored in the notebooks is fit to read. `python -m notebooks` executes them."""

import json
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).resolve().parents[1] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_stored_outputs_have_every_figure_and_no_warning(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        source, outputs = "".join(cell["source"]), cell["outputs"]
        assert cell["execution_count"], source
        assert not any(output.get("name") == "stderr" for output in outputs), source
        if ".plot" in source or ".check(" in source:
            assert any("image/png" in output.get("data", {}) for output in outputs), source
