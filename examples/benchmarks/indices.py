"""The indices beside scikit-learn, genieclust and hdbscan. "centroid" prints only its rows.

GENIECLUST_PYTHON must name a Python that has genieclust and pandas.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hdbscan import validity_index
from scipy import sparse
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from timing import duration, peak_megabytes, print_table, ratio, side_by_side, warm_the_allocator

import skclusterval as scv

PEERS = {
    "davies_bouldin": {"scikit-learn": metrics.davies_bouldin_score},
    "calinski_harabasz": {"scikit-learn": metrics.calinski_harabasz_score},
    "silhouette": {"scikit-learn": metrics.silhouette_score},
    "dunn": {},
    "dbcv": {"hdbscan": validity_index},
}
BUDGET = 0.15  # seconds for each contender
HEADER = ["index", "data", "ours", "fastest peer", "ratio"]


def blobs(n, d, k, form="float64"):
    X, labels = datasets.make_blobs(n, d, centers=k, cluster_std=2, random_state=n + d + k)
    X = pd.DataFrame(X) if form == "frame" else X.astype(form)
    return f"{n:,} x {d}, k = {k:,}" + ("" if form == "float64" else f", {form}"), X, labels


def digits():
    X, labels = datasets.load_digits(return_X_y=True)
    return "digits, 1,797 x 64", X, labels


def photo(n=None):
    pixels = np.reshape(datasets.load_sample_images().images, (-1, 3)) / 255
    X = np.random.default_rng(0).permutation(pixels)[:n] if n else pixels
    return f"photos, {len(X):,} x 3", X, KMeans(8, random_state=0).fit_predict(X).astype(int)


def time_genieclust(index, X, labels):
    script = Path(__file__).with_name("genieclust_timer.py")
    command = [os.environ["GENIECLUST_PYTHON"], script, index, str(BUDGET)]
    return float(subprocess.check_output(command, input=pickle.dumps((X, labels))))


def race(index, case, peers=None, **options):
    name, X, labels = case
    meets_genieclust = peers is None and index != "dbcv"
    peers = peers or PEERS[index]
    functions = [getattr(scv, f"{index}_score"), *peers.values()]
    calls = [partial(function, X, labels, **options) for function in functions]
    ours, *theirs = side_by_side(*calls, budget=BUDGET)
    times = [*zip(theirs, peers)]
    if meets_genieclust:
        times.append((time_genieclust(index, X, labels), "genieclust"))
    best, peer = min(times)
    title = ", ".join([index, *options.values()])
    return title, name, duration(ours), f"{peer}, {duration(best)}", ratio(best, ours)


def centroid() -> Iterator[tuple]:
    for index in ("davies_bouldin", "calinski_harabasz"):
        yield race(index, blobs(200, 4, 3), PEERS[index])
        for shape in [
            *[(100_000, 3, 8), (500_000, 2, 2), (62_500, 16, 8)],
            *[(8_000, 128, 8), (20_000, 768, 20)],
            *[(1_000_000, 16, 8), (100_000, 20, 400), (200_000, 32, 1_000)],
            *[(200_000, 32, 8, "float32"), (200_000, 32, 8, "frame")],
        ]:
            yield race(index, blobs(*shape))
        yield race(index, photo())


def silhouette() -> Iterator[tuple]:
    for shape in [
        (10_000, 2, 2),
        (10_000, 16, 1_000),
        (10_000, 32, 8, "float32"),
        (6_000, 128, 8, "frame"),
    ]:
        yield race("silhouette", blobs(*shape))
    yield race("silhouette", digits())
    yield race("silhouette", photo(10_000))
    for form in ("float64", "float32"):
        yield race("silhouette", blobs(3_000, 768, 8, form))
    peers = {"scikit-learn": metrics.silhouette_score}
    yield race("silhouette", blobs(20_000, 256, 20, "float32"), peers, metric="cosine")
    _, X, labels = blobs(10_000, 16, 8)
    case = "10,000 rows, k = 8", metrics.pairwise_distances(X), labels
    yield race("silhouette", case, peers, metric="precomputed")


def dunn() -> Iterator[tuple]:
    for shape in [
        (20_000, 2, 8),
        (20_000, 8, 20),
        (20_000, 16, 8),
        (20_000, 2, 1_000),
        (20_000, 16, 1_000),
    ]:
        yield race("dunn", blobs(*shape))
    yield race("dunn", photo(20_000))
    for case in (digits(), blobs(8_000, 128, 8), blobs(3_000, 768, 8)):
        yield race("dunn", case)


def dbcv() -> Iterator[tuple]:
    moons = ("two moons, 6,000 x 2", *datasets.make_moons(6_000, noise=0.05, random_state=0))
    for case in (moons, blobs(10_000, 10, 8), digits()):
        yield race("dbcv", case)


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
    for way, ours, theirs in [
        ("nine silhouettes, `evaluate_many`", many, loop),
        ("nine silhouettes, search (with its fits)", search, loop),
        ("silhouette scorer in GridSearchCV", our_grid, their_grid),
    ]:
        peer = f"scikit-learn, {duration(theirs)}"
        yield way, name, duration(ours), peer, ratio(theirs, ours)

    own_pass = ("c_index", "baker_hubert_gamma", "dbcv", "neighbor_agreement")
    names = [each for each in scv.get_index_names() if each not in own_pass]
    together, alone = side_by_side(
        lambda: scv.evaluate(X, labels, names), lambda: scv.silhouette_score(X, labels)
    )
    peer = f"our silhouette, {duration(alone)}"
    yield f"{len(names)} indices at once", name, duration(together), peer, ratio(alone, together)


def without_a_peer() -> Iterator[tuple]:
    """What a search pays for its scores, and inputs that could make an index slow."""
    rng = np.random.default_rng(0)
    _, embeddings, _ = blobs(100_000, 384, 80, "float32")
    _, small, _ = blobs(5_000, 16, 30)
    documents = sparse.random_array((2_000, 2**20), density=30 / 2**20, rng=0, format="csr")
    _, numbers, _ = blobs(100_000, 6, 5)
    table = pd.DataFrame(numbers).join(pd.DataFrame(numbers > 0).add_prefix("flag"))
    table.columns = table.columns.astype(str)
    distances = metrics.pairwise_distances(small)

    def cut(X, ks):
        return [metrics.pairwise_distances_argmin(X, X[:k]) for k in ks]

    for name, X, labelings, metric in [
        ("100,000 x 384, float32", embeddings, cut(embeddings, range(10, 201, 10)), "euclidean"),
        ("5,000 x 16", small, cut(small, range(2, 101)), "euclidean"),
        ("sparse, 2,000 x 2^20", documents, [np.arange(2_000) % k for k in range(2, 31)], "cosine"),
        ("100,000 x 12, Gower", table, cut(numbers, range(2, 11)), "gower"),
        ("5,000 rows, precomputed", distances, cut(small, range(2, 11)), "precomputed"),
    ]:
        call = partial(scv.evaluate_many, X, labelings, "davies_bouldin", metric=metric)
        yield f"davies_bouldin, {len(labelings)} labellings", name, time_and_memory(call)
    for name, X in (
        ("flags", rng.integers(2, size=(10_000, 3))),
        ("uniform", rng.random((10_000, 3))),
    ):
        call = partial(scv.neighbor_agreement_score, X, X[:, 0] > 0.5)
        yield "neighbor_agreement", f"10,000 x 3, {name}", time_and_memory(call)


def time_and_memory(call) -> str:
    return f"{duration(*side_by_side(call))}, {peak_megabytes(call):.0f} MB"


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
            cells += [name, time_and_memory(partial(scv.evaluate, X, labels, index))]
        yield index, *cells


def main(only: str | None = None) -> None:
    warm_the_allocator()
    if only == "centroid":
        return print_table(HEADER, centroid())
    tables = (centroid, silhouette, dunn, dbcv, shared_work)
    print_table(HEADER, (row for table in tables for row in table()))
    print_table(["index", "data", "time, peak memory"], without_a_peer())
    print_table(
        ["index", "data", "time, peak memory", "ten times the rows", "time, peak memory"], growth()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
