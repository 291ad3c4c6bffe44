"""ClusterSearch against its peers on labelled data.

    python examples/benchmarks/battery.py FOLDER... [--seeds 30 31 32] [--no-peers]
    python examples/benchmarks/battery.py --time

The folders hold labelled sets, as labelled_sets.py describes. A result scores its adjusted Rand
index (ARI) with the classes. The peers' noise rows get the nearest cluster, which helps them. For
sets that the rule was fitted on, fit_rule.py gives the figures with each source held out.
"""

import argparse
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from labelled_sets import generate, read_folder
from scipy import sparse
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin
from timing import duration, peak_megabytes, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch, ClusterSearch


def without_noise(X, labels):
    is_noise = labels < 0
    if is_noise.any() and not is_noise.all():
        labels[is_noise] = labels[~is_noise][pairwise_distances_argmin(X[is_noise], X[~is_noise])]
    return labels


def kmeans(X, scoring):
    ks = {*range(2, 21), *np.geomspace(20, max(len(X) // 12, 20), 12).astype(int).tolist()}
    return ClusterCountSearch(k_values=sorted(ks), scoring=scoring, random_state=0).fit_predict(X)


def hdbscan(X):
    return without_noise(X, HDBSCAN(max(5, len(X) // 50), copy=True).fit_predict(X))


def leiden(X):
    from graspologic_native import leiden_csr
    from sklearn.neighbors import kneighbors_graph

    graph = kneighbors_graph(X, 15)
    graph = graph.maximum(graph.T).astype(float)
    _, found = leiden_csr(graph.indptr.astype(np.int64), graph.indices, graph.data, len(X), seed=0)
    return np.array([found[row] for row in range(len(X))])


def umap_hdbscan(X, seed=0):
    from umap import UMAP

    layout = UMAP(n_components=5, random_state=seed).fit_transform(X)
    return without_noise(layout, HDBSCAN(10, copy=True).fit_predict(layout))


def evoc(X):
    from evoc import EVoC

    if X.shape[1] <= 3:  # it fails on these, which scores 0
        return np.zeros(len(X), int)
    return without_noise(X, EVoC(random_state=0).fit_predict(X.astype(np.float32)))


PEERS = {
    "KMeans, consensus": partial(kmeans, scoring="consensus"),
    "KMeans, silhouette": partial(kmeans, scoring="silhouette"),
    "HDBSCAN": hdbscan,
    "Leiden, resolution 1": leiden,
    "UMAP, then HDBSCAN": umap_hdbscan,
    "EVoC": evoc,
}


def evaluate(labelled, peers):
    """The ARI of each method."""
    search = ClusterSearch(random_state=0).fit(labelled.X)
    grades = np.array([labelled.grade(labels) for labels in search.candidate_labels_])
    X = labelled.X.toarray() if peers and sparse.issparse(labelled.X) else labelled.X
    return {
        "`ClusterSearch()`": grades[search.best_index_],
        "the best of its `alternatives_`": grades[search.alternatives_].max(),
        "ceiling: its best candidate": grades.max(),
        **{name: labelled.grade(method(X)) for name, method in peers.items()},
    }


def compare_quality(sets, peers):
    results = [evaluate(each, peers) for each in sets]
    grades, groups = np.array([[*r.values()] for r in results]), np.array([s.group for s in sets])
    means = {
        f"{g} ({sum(groups == g)})": grades[groups == g].mean(0) for g in dict.fromkeys(groups)
    }
    print("Mean ARI:\n")
    print_table(
        ["method", *means],
        ([name, *(f"{m[i]:.3f}" for m in means.values())] for i, name in enumerate(results[0])),
    )
    print("\nSets on which the rule loses more than 0.2 against its best candidate:\n")
    print_table(
        ["set", "ARI", "ceiling"],
        ([s.name, f"{g[0]:.2f}", f"{g[2]:.2f}"] for s, g in zip(sets, grades) if g[2] - g[0] > 0.2),
    )


def time_one(n_rows, n_columns, k, peer):
    X, _ = make_blobs(n_rows, n_columns, centers=k, center_box=(-3, 3), random_state=0)
    X = X.astype(np.float32)
    search = ClusterSearch(random_state=0)
    fit, versus = partial(search.fit, X), ["", "", ""]
    if peer:
        method = partial(umap_hdbscan, seed=None) if peer.startswith("UMAP") else PEERS[peer]
        method(X[:5_000])  # compiles it
        ours, theirs = side_by_side(fit, partial(method, X))
        versus = [peer, duration(theirs), ratio(theirs, ours)]
    else:
        (ours,) = side_by_side(fit)
    shape = f"{n_rows:,} x {n_columns}, k = {k}"
    return shape, search.best_k_, duration(ours), f"{peak_megabytes(fit):.0f} MB", *versus


def compare_time():
    umap = "UMAP, then HDBSCAN"
    cases = [
        (200, 10, 3, umap),
        (1_000, 20, 8, umap),
        (5_000, 20, 8, umap),
        (100_000, 384, 80, "EVoC"),
        (1_000_000, 20, 8, None),
    ]
    header = ["X", "k found", "`ClusterSearch()`", "memory", "peer", "its time", "times as fast"]
    print_table(header, (time_one(*case) for case in cases))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--seeds", type=int, nargs="*", default=[30, 31, 32])
    parser.add_argument("--no-peers", action="store_true", help="they take most of the time")
    parser.add_argument("--time", action="store_true", help="time it against UMAP and EVoC")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of strays, and of searches that end at their largest k
    if arguments.folders:
        if not all(folder.is_dir() for folder in arguments.folders):
            parser.error("Each FOLDER must be a folder of labelled sets.")
        sets = list(chain(*map(read_folder, arguments.folders), generate(arguments.seeds)))
        compare_quality(sets, {} if arguments.no_peers else PEERS)
    if arguments.time or not arguments.folders:
        compare_time()


if __name__ == "__main__":
    main()
