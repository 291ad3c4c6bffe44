"""The manual's code runs, and its generated table is current."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
CODE = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8")))
}


@pytest.mark.parametrize("page", CODE)
def test_code_runs(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(CODE[page]), page, "exec"), {"__name__": "manual"})
    from matplotlib import pyplot

    pyplot.close("all")


def test_the_index_table_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_index_table.py"))
    assert script["PAGE"].read_text("utf-8") == script["updated_page"]()


def test_the_first_example_prints_the_chosen_k(capsys):
    runpy.run_path(str(ROOT / "examples" / "wine.py"))
    assert capsys.readouterr().out.endswith("Chosen k = 3\n")
