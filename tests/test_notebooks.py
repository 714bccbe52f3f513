import json
import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_stores_no_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])


@pytest.mark.proof
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient", reason="needs the notebooks extra")
    import nbformat

    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    plotting = [cell for cell in code if re.search(r"\bplot\w*\(", cell.source)]
    assert plotting
    for cell in plotting:
        assert any("image/png" in each.get("data", {}) for each in cell.outputs), cell.source
