import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import lowdeg as ld

ROOT = Path(__file__).parents[2]
NOTEBOOKS = pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.slow
@NOTEBOOKS
def test_notebook_runs_at_small_size_and_displays_figures(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    size_cell = get_code_cells(notebook)[0]
    assert size_cell.source.startswith("SMALL = False")
    size_cell.source = "SMALL = True"
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in get_code_cells(notebook):
        assert not [output.text for output in cell.outputs if output.get("name") == "stderr"]
        assert sum("image/png" in output.get("data", ()) for output in cell.outputs) == cell.source.count("ax = plot.")


@NOTEBOOKS
def test_notebook_uses_public_names_and_has_no_outputs(path):
    cells = get_code_cells(nbformat.read(path, as_version=4))
    assert not any(cell.outputs for cell in cells)
    code = "\n".join(cell.source for cell in cells)
    assert "from lowdeg." not in code
    for package, name in re.findall(r"\b(ld|plot|report|simulate|subspace|tensor)\.(\w+)", code):
        assert name in (ld if package == "ld" else __import__(f"lowdeg.{package}", fromlist=[name])).__all__
