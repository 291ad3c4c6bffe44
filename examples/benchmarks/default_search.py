"""The default search beside the loop that people write, and beside faiss's k-means.

The loop fits `KMeans(k, n_init=...)` for k = 2..10 and calls `davies_bouldin_score`. On sparse
rows, which that function refuses, it only fits. faiss fits and labels, but does not score.
"Excess" is inertia above that of `n_init=10`: the mean and the worst over the nine k.

Arguments select the cases whose name contains one of them; "growth", "predict" and "hashed" select
the last tables. `random_shapes.py` has the sweeps to many clusters.
"""

import sys
import warnings
from functools import partial

import faiss
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import davies_bouldin_score
from sklearn.preprocessing import scale
from timing import duration, peak_megabytes, print_table, race, ratio, side_by_side

from skclusterval import ClusterCountSearch

K_VALUES = range(2, 11)


def blobs(n_rows, n_columns, n_blobs, dtype=np.float64):
    X, _ = datasets.make_blobs(n_rows, n_columns, centers=n_blobs, random_state=1)
    return X.astype(dtype)


def noise(n_rows, n_columns):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def photo(name, dtype):
    return (datasets.load_sample_image(name).reshape(-1, 3) / 255).astype(dtype)


def documents(n_rows, n_words):
    """TF-IDF of 30 words a row: half common to all rows, half from one of eight topics."""
    rng = np.random.default_rng(0)
    topic = rng.integers(8, size=(n_rows, 1)) * (n_words // 8)
    words = (rng.zipf(1.2, (n_rows, 30)) + topic * (np.arange(30) % 2)) % n_words
    entries = (np.arange(n_rows).repeat(30), words.ravel())
    return TfidfTransformer().fit_transform(sparse.csr_matrix((np.ones(words.size), entries)))


CASES = {
    "small: iris": lambda: datasets.load_iris().data,
    "small: wine, standardised": lambda: scale(datasets.load_wine().data),
    "small: digits": lambda: datasets.load_digits().data,
    "small: 3 blobs": partial(blobs, 1_000, 2, 3),
    "small: 15 blobs, DataFrame": lambda: pd.DataFrame(blobs(5_000, 16, 15)),
    "small: noise": partial(noise, 5_000, 8),
    "small: 6 wide blobs": partial(blobs, 5_000, 768, 6, np.float32),
    "medium: 5 blobs": partial(blobs, 200_000, 2, 5),
    "medium: 8 blobs, DataFrame": lambda: pd.DataFrame(blobs(200_000, 16, 8)),
    "medium: 20 blobs": partial(blobs, 200_000, 32, 20, np.float32),
    "medium: china.jpg": partial(photo, "china.jpg", np.float64),
    "medium: noise": partial(noise, 100_000, 8),
    "wide: 10 blobs": partial(blobs, 100_000, 128, 10, np.float32),
    "large: 5 blobs": partial(blobs, 1_000_000, 2, 5),
    "large: 12 blobs": partial(blobs, 1_000_000, 16, 12, np.float32),
    "large: 7 blobs": partial(blobs, 1_000_000, 64, 7, np.float32),
    "sparse: TF-IDF": partial(documents, 40_000, 200_000),
}


def search(X, k_values=K_VALUES):
    return ClusterCountSearch(k_values=k_values, random_state=0).fit(X)


def loop(X, n_init):
    labelings = []
    for k in K_VALUES:
        labelings.append(KMeans(k, n_init=n_init, random_state=0).fit(X).labels_)
        if not sparse.issparse(X):
            davies_bouldin_score(X, labelings[-1])
    return labelings


def faiss_loop(X, k_values=K_VALUES):
    X = np.ascontiguousarray(X, dtype=np.float32)
    labelings = []
    for k in k_values:
        model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1)
        model.train(X)
        labelings.append(model.assign(X)[1])
    return labelings


def inertias(X, labelings):
    """Each labelling's sum of squares around its own means, in float64."""
    X = X if sparse.issparse(X) else np.asarray(X, dtype=np.float64)
    values = X.data if sparse.issparse(X) else X.ravel("K")
    between = []
    for labels in labelings:
        shares = np.bincount(labels)[labels] ** -0.5
        sums = sparse.csc_array((shares, labels, np.arange(len(labels) + 1))) @ X
        between.append((sums * sums).sum())
    return values @ values - np.array(between)


def excess(X, labelings, reference):
    shares = inertias(X, labelings) / reference - 1
    return f"{shares.mean():+.2%}, {shares.max():+.2%}"


def describe(name, X):
    dtype = X.dtypes.iloc[0] if isinstance(X, pd.DataFrame) else X.dtype
    return [name.partition(": ")[2], f"{X.shape[0]:,} x {X.shape[1]:,} {dtype}"]


def compare(name, X):
    contenders = {"search": search, "ten": partial(loop, n_init=10), "one": partial(loop, n_init=1)}
    if not sparse.issparse(X):
        contenders["faiss"] = faiss_loop
    times, results = race(**{name: partial(each, X) for name, each in contenders.items()})
    reference = inertias(X, results["ten"])
    return [
        *describe(name, X),
        duration(times["search"]),
        *(ratio(times[n], times["search"]) if n in times else "" for n in ("ten", "one", "faiss")),
        excess(X, results["search"].candidate_labels_, reference),
        *(excess(X, results[n], reference) if n in results else "" for n in ("one", "faiss")),
        f"{peak_megabytes(partial(search, X)):.0f}",
    ]


def predict_one_row(name, X):
    fitted = search(X)
    models, row = (fitted, KMeans(fitted.best_k_).fit(X)), X[:1]
    ours, theirs = side_by_side(*(partial(model.predict, row) for model in models), budget=0.2)
    return [name, f"{ours * 1e6:.0f} µs", ratio(theirs, ours)]


def hashed_documents():
    X = documents(2_000, 2**20)
    fit = partial(search, X, range(2, 31))
    (seconds,), peak, centres = (
        side_by_side(fit),
        peak_megabytes(fit),
        fit().cluster_centers_.nbytes / 1e6,
    )
    return ["2,000 x 1,048,576", duration(seconds), f"{centres:.0f}", f"{peak:.0f}"]


def growth(n_rows):
    X = blobs(n_rows, 16, 8, np.float32)
    (seconds,) = side_by_side(partial(search, X))
    peak = peak_megabytes(partial(search, X))
    return [f"{n_rows:,} x 16 float32", f"{X.nbytes / 1e6:.0f}", duration(seconds), f"{peak:.0f}"]


def main(patterns=()):
    def is_selected(name):
        return not patterns or any(pattern in name for pattern in patterns)

    header = ["data", "shape", "search", "vs `n_init=10`", "vs `n_init=1`", "vs faiss"]
    header += ["excess", "`n_init=1` excess", "faiss excess", "peak MB"]
    print_table(
        header, (compare(name, make()) for name, make in CASES.items() if is_selected(name))
    )
    if is_selected("predict"):
        X = blobs(2_000, 16, 8)
        tables = {
            "array": X,
            "DataFrame": pd.DataFrame(X).add_prefix("x"),
            "sparse": documents(2_000, 5_000),
        }
        header = ["one row", "`search.predict`", "vs `KMeans.predict`"]
        print_table(header, (predict_one_row(*each) for each in tables.items()))
    if is_selected("hashed"):
        header = ["hashed documents, k = 2..30", "search", "the winner's centres, MB", "peak MB"]
        print_table(header, [hashed_documents()])
    if is_selected("growth"):
        sizes = (50_000, 500_000, 5_000_000)
        print_table(["8 blobs", "input MB", "search", "peak MB"], map(growth, sizes))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The best k")  # some cases have more than ten blobs
    main(sys.argv[1:])
