"""Sphinx settings."""

project = "skclusterval"
author = "the skclusterval developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False


def skip_choose_of_criteria(app, what, name, member, skip, options):
    """A search's `choose` is public. A criterion's is not."""
    return True if name == "choose" and "Search" not in member.__qualname__ else None


def setup(app):
    app.connect("autodoc-skip-member", skip_choose_of_criteria)
