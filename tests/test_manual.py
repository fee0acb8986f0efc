"""The manual's code and the examples run as they stand, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from matplotlib.image import imread
from nbclient import NotebookClient

import brian_dendmem
from brian_dendmem import Protocol

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"(?<!not run -->\n)^```{language}\n(.*?)^```", page.read_text(), re.M | re.S
    )


def python(script, folder):
    (folder / "brian_preferences").write_text("codegen.target = 'numpy'")  # spares compiling
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
def test_a_pages_code_runs(page, tmp_path):
    for text in blocks(page, "yaml"):
        if re.search(r"^(epochs|task):", text, re.M):
            name = re.match(r"# (\S+\.yaml)", text)
            path = tmp_path / (name[1] if name else "unnamed.yaml")
            path.write_text(text)
            assert Protocol.from_yaml(path, {"trials": 1}).run(progress=False).data_vars
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    python("page.py", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings
            ], link


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in brian_dendmem.__all__ if f"`{name}`" not in text] == []
    assert all(getattr(brian_dendmem, name) for name in brian_dendmem.__all__)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_and_draws(example, tmp_path):
    assert python(example, tmp_path)
    assert imread(tmp_path / f"{example.stem}.png").std() > 0.05


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("image/png" in each for each in shown) == 3
