"""The indices beside scikit-learn, genieclust and hdbscan."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from genieclust import cluster_validity as genie
from hdbscan import validity_index
from scipy import sparse
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from timing import duration, peak_megabytes, print_table, ratio, side_by_side

import skclusterval as scv

PEERS = {
    "davies_bouldin": {
        "scikit-learn": metrics.davies_bouldin_score,
        "genieclust": genie.negated_davies_bouldin_index,
    },
    "calinski_harabasz": {
        "scikit-learn": metrics.calinski_harabasz_score,
        "genieclust": genie.calinski_harabasz_index,
    },
    "silhouette": {"scikit-learn": metrics.silhouette_score, "genieclust": genie.silhouette_index},
    "dunn": {"genieclust": partial(genie.generalised_dunn_index, lowercase_d=1, uppercase_d=1)},
    "dbcv": {"hdbscan": validity_index},
}
HEADER = ["index", "data", "ours", "fastest peer", "ratio", "target"]


def blobs(n, d, k, form="float64"):
    X, labels = datasets.make_blobs(n, d, centers=k, cluster_std=2, random_state=n + d + k)
    X = pd.DataFrame(X) if form == "frame" else X.astype(form)
    return f"{n:,} x {d}, k = {k:,}" + ("" if form == "float64" else f", {form}"), X, labels


def digits():
    X, labels = datasets.load_digits(return_X_y=True)
    return "digits, 1,797 x 64", X, labels


def photo(n=None):
    pixels = np.reshape(datasets.load_sample_images().images, (-1, 3)) / 255
    X = np.random.default_rng(0).permutation(pixels)[:n]
    return f"photos, {len(X):,} x 3", X, KMeans(8, random_state=0).fit_predict(X).astype(int)


def race(index, case, target, peers=None):
    name, X, labels = case
    peers = peers or PEERS[index]
    functions = [getattr(scv, f"{index}_score"), *peers.values()]
    ours, *theirs = side_by_side(*(partial(f, X, labels) for f in functions), budget=0.15)
    best, peer = min(zip(theirs, peers))
    return (
        index,
        name,
        duration(ours),
        f"{peer}, {duration(best)}",
        ratio(best, ours, target),
        f"{target}x",
    )


def centroid() -> Iterator[tuple]:
    for index in ("davies_bouldin", "calinski_harabasz"):
        yield race(index, blobs(200, 4, 3), 5, {"scikit-learn": PEERS[index]["scikit-learn"]})
        for shape in [
            *[(500_000, 2, 2), (62_500, 16, 8), (8_000, 128, 8), (20_000, 768, 20)],
            *[(1_000_000, 16, 8), (200_000, 32, 1_000)],
            *[(200_000, 32, 8, "float32"), (200_000, 32, 8, "frame")],
        ]:
            yield race(index, blobs(*shape), 2)
        yield race(index, photo(), 2)


def silhouette() -> Iterator[tuple]:
    for shape in [
        (10_000, 2, 2),
        (10_000, 16, 1_000),
        (10_000, 32, 8, "float32"),
        (6_000, 128, 8, "frame"),
    ]:
        yield race("silhouette", blobs(*shape), 2)
    yield race("silhouette", digits(), 2)
    yield race("silhouette", photo(10_000), 2)
    for form in ("float64", "float32"):
        yield race("silhouette", blobs(3_000, 768, 8, form), 1.5)


def dunn() -> Iterator[tuple]:
    for shape in [
        (20_000, 2, 8),
        (20_000, 8, 20),
        (20_000, 16, 8),
        (20_000, 2, 1_000),
        (20_000, 16, 1_000),
    ]:
        yield race("dunn", blobs(*shape), 50)
    yield race("dunn", photo(20_000), 50)
    for case in (digits(), blobs(8_000, 128, 8), blobs(3_000, 768, 8)):
        yield race("dunn", case, 10)


def dbcv() -> Iterator[tuple]:
    moons = ("two moons, 6,000 x 2", *datasets.make_moons(6_000, noise=0.05, random_state=0))
    for case in (moons, blobs(10_000, 10, 8), digits()):
        yield race("dbcv", case, 5)


def shared_work() -> Iterator[tuple]:
    name, X, labels = blobs(10_000, 16, 6)
    labelings = scv.ClusterCountSearch(random_state=0).fit(X).candidate_labels_
    model, grid = KMeans(n_init=1, random_state=0), {"n_clusters": range(2, 11)}

    def grid_search(score):
        scorer = scv.make_cluster_scorer(score)
        GridSearchCV(model, grid, scoring=scorer, cv=scv.FullDataSplit(), refit=False).fit(X)

    loop, many, search, our_grid, their_grid = side_by_side(
        lambda: [metrics.silhouette_score(X, each) for each in labelings],
        lambda: scv.evaluate_many(X, labelings, "silhouette"),
        lambda: scv.ClusterCountSearch(model, scoring="silhouette").fit(X),
        lambda: grid_search(scv.silhouette_score),
        lambda: grid_search(metrics.silhouette_score),
    )
    for way, ours, theirs, target in [
        ("nine silhouettes, `evaluate_many`", many, loop, 25),
        ("nine silhouettes, search (with its fits)", search, loop, 25),
        ("silhouette scorer in GridSearchCV", our_grid, their_grid, 2),
    ]:
        peer = f"scikit-learn, {duration(theirs)}"
        yield way, name, duration(ours), peer, ratio(theirs, ours, target), f"{target}x"

    own_pass = ("c_index", "baker_hubert_gamma", "dbcv", "neighbor_agreement")
    names = [each for each in scv.get_index_names() if each not in own_pass]
    together, alone = side_by_side(
        lambda: scv.evaluate(X, labels, names), lambda: scv.silhouette_score(X, labels)
    )
    peer = f"our silhouette, {duration(alone)}"
    yield (
        f"{len(names)} indices at once",
        name,
        duration(together),
        peer,
        ratio(alone, together, 0.5),
        "0.5x",
    )


def growth() -> Iterator[tuple]:
    def text(n):
        X = sparse.random_array((n, 200_000), density=30 / 200_000, rng=0, format="csr")
        return f"sparse, {n:,} x 200,000", X, np.arange(n) % 10

    for index, make, n in [
        ("davies_bouldin", partial(blobs, d=16, k=8), 500_000),
        ("davies_bouldin", text, 100_000),
        ("simplified_silhouette", partial(blobs, d=16, k=8), 500_000),
        ("dunn", partial(blobs, d=2, k=8), 100_000),
        ("silhouette", partial(blobs, d=16, k=6), 5_000),
        ("silhouette", lambda n: blobs(n, 16, n * 3 // 10), 5_000),
        ("dbcv", partial(blobs, d=2, k=6), 5_000),
    ]:
        cells = []
        for name, X, labels in (make(n), make(10 * n)):
            call = partial(scv.evaluate, X, labels, index)
            cells += [name, f"{duration(*side_by_side(call))}, {peak_megabytes(call):.0f} MB"]
        yield index, *cells


def main() -> None:
    tables = (centroid, silhouette, dunn, dbcv, shared_work)
    print_table(HEADER, (row for table in tables for row in table()))
    print_table(
        ["index", "data", "time, peak memory", "ten times the rows", "time, peak memory"], growth()
    )


if __name__ == "__main__":
    main()
