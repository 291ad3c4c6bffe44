"""Rewrite the table in indices.md from the registry: python docs/make_index_table.py"""

import re
from pathlib import Path

from skclusterval import get_index_names
from skclusterval._data.metrics import Metric
from skclusterval._indices.registry import INDICES, Index

PAGE = Path(__file__).with_name("indices.md")


def describe(index: Index) -> str:
    better = "knee" if index.has_knee else "higher" if index.greater_is_better else "lower"
    inputs = "any metric" if index.suits(Metric("manhattan")) else "Euclidean, cosine"
    cost = index.cost + ("; [linear](#linear-time) for cosine" if index.linear_formula else "")
    cells = [f"`{index.name}`", better, index.value_range, cost, inputs, index.use]
    return f"| {' | '.join(cells)} |\n"


def updated_page() -> str:
    header = (
        "| index | better | range | cost | inputs | when to use it |\n|---|---|---|---|---|---|\n"
    )
    table = header + "".join(describe(INDICES[name]) for name in get_index_names())
    return re.sub(r"(?m)^\| index \| better .*\n(\|.*\n)*", table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
