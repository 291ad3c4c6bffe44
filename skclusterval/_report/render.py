"""Tables and paragraphs as aligned text, and as HTML."""

import textwrap
import unicodedata
from collections.abc import Sequence
from html import escape
from itertools import zip_longest
from typing import NamedTuple

from .._data.blocks import pack

_TEXT_WIDTH = 96


class Grid(NamedTuple):
    title: str
    alignments: str  # "<" or ">" for each column
    rows: Sequence[Sequence[str]]  # a cell may hold several lines
    header: Sequence[str] = ()
    footer: str = ""
    n_name_columns: int = 0  # if set, a wide table is split into blocks that repeat these columns


class Prose(NamedTuple):
    title: str
    paragraphs: Sequence[str]  # without any, the section is left out
    is_list: bool = False


def more_of(place: str, **counts: int) -> str:
    """A footer that says how many things of each kind are not shown, and where they are."""
    more = " and ".join(f"{n:,} more {of}{'s' * (n > 1)}" for of, n in counts.items() if n > 0)
    return more and f"... and {more}, in {place}"


def as_text(sections: Sequence[Grid | Prose]) -> str:
    blocks = []
    for each in sections:
        if isinstance(each, Grid):
            blocks.append([each.title, *_text_lines(each)])
        elif each.paragraphs:
            indents = ("  - ", "    ") if each.is_list else ("  ", "  ")
            wrapper = textwrap.TextWrapper(_TEXT_WIDTH, *indents, break_on_hyphens=False)
            blocks.append([each.title, *map(wrapper.fill, each.paragraphs)])
    return "\n\n".join("\n".join(lines) for lines in blocks)


def as_html(sections: Sequence[Grid | Prose]) -> str:
    parts = []
    for each in sections:
        if isinstance(each, Grid) or each.paragraphs:
            body = _html_table(each) if isinstance(each, Grid) else _html_prose(each)
            parts.append(f"<h4>{escape(each.title)}</h4>{body}")
    # Without these classes, notebooks would typeset whatever stands between two $ signs.
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *parts, "</div>"])


def _text_lines(grid: Grid) -> list[str]:
    lines = [
        line
        for row in ([grid.header, *grid.rows] if grid.header else grid.rows)
        for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
    ]
    widths = [max(map(_width, column)) for column in zip(*lines)]

    def pad(cell: str, alignment: str, width: int) -> str:
        return f"{cell:{alignment}{width + len(cell) - _width(cell)}}" if width else ""

    cells = [[*map(pad, line, grid.alignments, widths)] for line in lines]
    padded = [
        "  ".join(["", *line[: grid.n_name_columns], *line[block]]).rstrip()
        for block in _blocks(widths, grid.n_name_columns)
        for line in [[], *cells]
    ]
    return [*padded[1:], *([f"  {grid.footer}"] if grid.footer else [])]


def _blocks(widths: Sequence[int], n_name_columns: int) -> list[slice]:
    """Runs of the columns after the names, each as wide as a line has room for."""
    if not n_name_columns:
        return [slice(None)]
    room = _TEXT_WIDTH - sum(width + 2 for width in widths[:n_name_columns])
    spans = pack([width + 2 for width in widths[n_name_columns:]], sum, room)
    return [slice(span.start + n_name_columns, span.stop + n_name_columns) for span in spans]


def _width(text: str) -> int:
    """Columns in a terminal: two for East Asian characters, none for accents and vowel signs."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.category(c) == "Mn" for c in text)


def _html_table(grid: Grid) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        html = ""
        for cell, alignment in zip(cells, grid.alignments):
            style = f"text-align:{'left' if alignment == '<' else 'right'};vertical-align:top"
            content = escape(cell).replace("\n", "<br>")
            html += (
                f'<{tag} style="{style};padding:0.2em 0.6em;white-space:nowrap">{content}</{tag}>'
            )
        return f"<tr>{html}</tr>"

    head = f"<thead>{row(grid.header, 'th')}</thead>" if grid.header else ""
    body = "\n".join(row(cells, "td") for cells in grid.rows)
    footer = f"<p>{escape(grid.footer)}</p>" if grid.footer else ""
    table = f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>'
    return f'<div style="overflow-x:auto">{table}</div>{footer}'


def _html_prose(prose: Prose) -> str:
    tag = "li" if prose.is_list else "p"
    html = "".join(f"<{tag}>{escape(text)}</{tag}>" for text in prose.paragraphs)
    return f"<ul>{html}</ul>" if prose.is_list else html
