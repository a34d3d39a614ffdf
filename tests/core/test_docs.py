"""The manual's examples run, and it names everything that is public."""

import re
from pathlib import Path

import matplotlib
import pytest

import napari_scf as scf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")  # The examples plot, and there may be no screen.
    names = {}
    exec(compile("\n".join(examples(page)), page.name, "exec"), names)
    assert names["scf"] is scf


def test_the_api_page_lists_exactly_the_public_names():
    rows = re.findall(r"^\| (.*?) \|", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert set(re.findall(r"`(\w+)", " ".join(rows))) == set(scf.__all__)
