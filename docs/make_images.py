"""Draw the pictures in docs/images:  python docs/make_images.py"""

import re
from io import BytesIO
from pathlib import Path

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
    X = load_wine().data
    model = make_pipeline(StandardScaler(), KMeans(n_init=10))
    search = ClusterCountSearch(model, random_state=0).fit(X)

    figure, (left, right) = plt.subplots(1, 2, figsize=(9.6, 4), layout="constrained")
    SearchDisplay.from_estimator(search, ax=left)
    ClusterDisplay.from_estimator(search, X, ax=right)
    save(figure, "readme.png")

    figure = plt.figure(figsize=(12, 8.4), layout="constrained")
    top, bottom = figure.subfigures(2)
    first, *others = *top.subplots(1, 2), *bottom.subplots(1, 3)
    SearchDisplay.from_estimator(search, ax=first)
    for kind, ax in zip(
        [ClustergramDisplay, SilhouetteDisplay, RivalDisplay, ClusterDisplay], others
    ):
        kind.from_estimator(search, X, ax=ax)
    save(figure, "displays.png")


def draw_four_clusterings():
    """The data comes from the page's own code, so that picture and figures agree."""
    page, namespace = (DOCS / "davies-bouldin.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page)), namespace)
    figure, axes = plt.subplots(2, 2, figsize=(8.4, 5.2), layout="constrained")
    for ax, (name, example) in zip(axes.flat, namespace["examples"].items()):
        ClusterDisplay.from_labels(*example, ax=ax)
        ax.set(title=name, xlabel="", ylabel="")
    save(figure, "four-clusterings.png")


if __name__ == "__main__":
    draw_wine()
    draw_four_clusterings()
