"""Rewrite what the manual takes from the code: python docs/refresh.py [PAGE ...]

A ``python`` block may be followed by a ``text`` block, which is what it prints, and by a picture,
which is the figure that it draws. In a ``text`` block, ``...`` stands for any text.
"""

import doctest
import re
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

from matplotlib import pyplot

from skclusterval import get_index_names
from skclusterval._data.metrics import Metric
from skclusterval._indices.registry import INDICES

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(\n```text\n(?P<shown>.*?)^```\n)?"
    r"(\n!\[[^]]*\]\((?P<picture>[^)]*)\))?",
    re.MULTILINE | re.DOTALL,
)
FOLDERS = [ROOT / "docs" / "guide", ROOT / "docs" / "methods"]
PAGES = [ROOT / "README.md", *sorted(page for folder in FOLDERS for page in folder.glob("*.md"))]
INDEX_PAGE = ROOT / "docs" / "methods" / "indices.md"


def run_blocks(page):
    """Run a page's code as a reader would, in the clone. Yield each block and what it prints."""
    namespace = {"__name__": "manual"}
    for block in BLOCK.finditer(page.read_text("utf-8")):
        with chdir(ROOT), redirect_stdout(StringIO()) as printed:
            exec(compile(block["code"], str(page), "exec"), namespace)
        yield block, printed.getvalue()
        pyplot.close("all")


def is_shown(printed, block):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(block["shown"] or "", printed, flags)


def with_index_table(text):
    lines = [
        "| index | better | range | cost | inputs | when to use it |",
        "|---|---|---|---|---|---|",
    ]
    for index in map(INDICES.get, get_index_names()):
        better = "knee" if index.has_knee else "higher" if index.greater_is_better else "lower"
        inputs = "any metric" if index.suits(Metric("manhattan")) else "Euclidean, cosine"
        cost = index.cost + ("; [linear](#linear-time) for cosine" if index.linear_formula else "")
        cells = [f"`{index.name}`", better, index.value_range, cost, inputs, index.use]
        lines.append(f"| {' | '.join(cells)} |")
    table = "\n".join(lines) + "\n"
    return re.sub(r"(?m)^\| index \| better \| range .*\n(\|.*\n)*", table, text)


def refresh(page):
    text, outdated = page.read_text("utf-8"), []
    for block, printed in run_blocks(page):
        if block["picture"]:
            pyplot.savefig(page.parent / block["picture"], dpi=100)
        if block["shown"] is not None and not is_shown(printed, block):
            outdated.append((*block.span("shown"), printed))
    for start, end, printed in reversed(outdated):
        text = text[:start] + printed + text[end:]
    page.write_text(with_index_table(text), "utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
