"""A search around a user's own estimator, beside the loop that it replaces."""

import warnings
from collections.abc import Iterator
from functools import partial

from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering, Birch, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import davies_bouldin_score
from sklearn.mixture import GaussianMixture
from timing import duration, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch


def blobs(n, d):
    return make_blobs(n, d, centers=6, cluster_std=2, random_state=0)[0]


def loop(estimator, X, score=None):
    name = "n_clusters" if hasattr(estimator, "n_clusters") else "n_components"
    for k in range(2, 11):
        labels = clone(estimator).set_params(**{name: k}).fit_predict(X)
        if score:
            score(X, labels)


def search(estimator, X, n_jobs=None):
    ClusterCountSearch(estimator, n_jobs=n_jobs).fit(X)


def races() -> Iterator[tuple]:
    for estimator, n, d in [
        (KMeans(random_state=0), 10_000, 2),
        (KMeans(random_state=0), 10_000, 32),
        (KMeans(random_state=0), 200_000, 16),
        (KMeans(n_init=10, random_state=0), 10_000, 16),
        (GaussianMixture(random_state=0), 10_000, 16),
    ]:
        X = blobs(n, d)
        ours, bare = side_by_side(
            partial(search, estimator, X), partial(loop, estimator, X), budget=5
        )
        overhead = f"{ours / bare - 1:+.0%}"
        name = repr(estimator).replace(", random_state=0", "").replace("random_state=0", "")
        yield name, f"{n:,} x {d}", duration(ours), f"bare fits, {duration(bare)}", overhead

    X = blobs(20_000, 2)
    search(Birch(), X[:100], n_jobs=2)  # starts the workers
    two, one = side_by_side(partial(search, Birch(), X, 2), partial(search, Birch(), X), budget=6)
    against = f"n_jobs=1, {duration(one)}"
    yield "Birch(), n_jobs=2", "20,000 x 2", duration(two), against, ratio(one, two)

    X, ward = blobs(5_000, 16), AgglomerativeClustering()
    ours, theirs = side_by_side(
        partial(search, ward, X), partial(loop, ward, X, davies_bouldin_score), budget=6
    )
    against = f"the loop, {duration(theirs)}"
    yield repr(ward), "5,000 x 16", duration(ours), against, ratio(theirs, ours)


def main() -> None:
    warnings.filterwarnings("ignore", "The best k")
    print_table(["estimator", "data", "search", "against", "result"], races())


if __name__ == "__main__":
    main()
