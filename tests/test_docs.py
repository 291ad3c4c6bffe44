"""The manual's code runs and prints what the pages show, and its lists are complete."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest

import skclusterval

matplotlib.use("agg")
ROOT = Path(__file__).parents[1]
manual = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "refresh.py")))
PAGES_WITH_CODE = [page for page in manual.PAGES if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize(
    "page", PAGES_WITH_CODE, ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_a_page_shows_what_its_code_prints(page):
    for block, printed in manual.run_blocks(page):
        assert manual.is_shown(printed, block), f"{block[0]}\nprints\n{printed}"


def test_the_index_table_is_current():
    text = manual.INDEX_PAGE.read_text("utf-8")
    assert "| `davies_bouldin` |" in text
    assert text == manual.with_index_table(text)


def test_the_api_reference_lists_each_public_name_once():
    listed = re.findall(r"(?m)^   (\w+)$", (ROOT / "docs" / "api.rst").read_text("utf-8"))
    assert sorted(listed) == sorted(skclusterval.__all__)


def test_the_readme_links_to_files_that_exist():
    for target in re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8")):
        assert (ROOT / target).exists()


def test_the_first_example_prints_the_chosen_k(capsys):
    runpy.run_path(str(ROOT / "examples" / "wine.py"))
    assert capsys.readouterr().out.endswith("Chosen k = 3\n")
