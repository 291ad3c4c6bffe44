"""Sphinx settings."""

from pathlib import Path

from sphinx_gallery.sorting import ExplicitOrder

import skclusterval

project = "skclusterval"
author = "the skclusterval developers"
release = skclusterval.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "templates"]
templates_path = ["templates"]
html_theme = "furo"
html_theme_options = {"light_css_variables": {"code-font-size": "74%"}}  # 100 characters fit
html_show_copyright = False
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False

EXAMPLES = [
    "wine.py",
    "explain_wine.py",
    "no_clusters.py",
    "customers.py",
    "unknown_algorithm.py",
    "topics.py",
    "tune_dbscan.py",
    "published_figures.py",
    "parquet_with_dask.py",
]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": ExplicitOrder(EXAMPLES),
    # Dask's workers import the running script, so that example runs only on its own.
    "filename_pattern": r"^(?!.*parquet_with_dask)",
    "default_thumb_file": str(Path(__file__).with_name("images") / "wine.png"),
    "capture_repr": (),
    "notebook_extensions": set(),
    "download_all_examples": False,
    "remove_config_comments": True,
    "write_computation_times": False,
}


def skip_private_members(app, what, name, member, skip, options):
    """Of a criterion, only the two methods that users write are public."""
    is_hook = name in vars(skclusterval.Criterion) and name not in ("score", "choose")
    is_plumbing = name.startswith(("set_", "get_metadata_routing", "record_", "score_labels"))
    return True if is_hook or is_plumbing else None


def setup(app):
    app.connect("autodoc-skip-member", skip_private_members)
