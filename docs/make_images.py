"""Draw the pictures in docs/images:  python docs/make_images.py"""

import re
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterDisplay,
    ClustergramDisplay,
    ProfileDisplay,
    RivalDisplay,
    SearchDisplay,
    SilhouetteDisplay,
)

DOCS = Path(__file__).parent


def save(figure, name):
    """As a PNG with a palette, to keep it small."""
    buffer = BytesIO()
    figure.savefig(buffer, dpi=100)
    image = Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(DOCS / "images" / name, optimize=True)


def draw_wine():
    X = load_wine(as_frame=True).data
    model = make_pipeline(StandardScaler(), KMeans(n_init=10))
    search = ClusterCountSearch(model, random_state=0).fit(X)

    figure, (left, right) = plt.subplots(1, 2, figsize=(9.6, 4), layout="constrained")
    SearchDisplay.from_estimator(search, ax=left)
    ClusterDisplay.from_estimator(search, X, ax=right)
    save(figure, "readme.png")

    figure, axes = plt.subplots(3, 2, figsize=(11.5, 12.6), layout="constrained")
    SearchDisplay.from_estimator(search, ax=axes[0, 0])
    kinds = [ClustergramDisplay, SilhouetteDisplay, RivalDisplay, ClusterDisplay]
    for kind, ax in zip(kinds, axes.flat[1:]):
        kind.from_estimator(search, X, ax=ax)
    ProfileDisplay.from_estimator(search, X, max_columns=8, ax=axes[2, 1])
    save(figure, "displays.png")


def run_page(name):
    """The variables of a page's own code, so that its pictures and figures agree."""
    page, namespace = (DOCS / name).read_text("utf-8"), {}
    with TemporaryDirectory() as folder, chdir(folder):
        exec("\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page)), namespace)
    return namespace


def draw_plots_page():
    namespace = run_page("plots.md")
    save(namespace["by_eps"].figure_, "search-by-eps.png")
    save(namespace["on_layout"].figure_, "own-coordinates.png")


def draw_four_clusterings():
    namespace = run_page("davies-bouldin.md")
    figure, axes = plt.subplots(2, 2, figsize=(8.4, 5.2), layout="constrained")
    for ax, (name, example) in zip(axes.flat, namespace["examples"].items()):
        ClusterDisplay.from_labels(*example, ax=ax)
        ax.set(title=name, xlabel="", ylabel="")
    save(figure, "four-clusterings.png")


if __name__ == "__main__":
    draw_wine()
    draw_plots_page()
    draw_four_clusterings()
