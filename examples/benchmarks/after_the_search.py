"""What the criteria and each step after a search cost, as the rows grow. These have no peer.

Numbers of rows may be given as arguments.
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs
from timing import duration, print_table, side_by_side

import skclusterval as scv

SIZES = (2_000, 200_000, 1_000_000)


def search(X, scoring="davies_bouldin", **options):
    with warnings.catch_warnings(action="ignore"):  # of strays
        return scv.ClusterCountSearch(scoring=scoring, random_state=0, **options).fit(X)


def timings(n_rows):
    both, _ = make_blobs(2 * n_rows, 12, centers=6, cluster_std=2, random_state=3)
    X, later = both[:n_rows], both[n_rows:]
    fitted, refitted = search(X), search(later)
    with_far_rows = np.vstack([X, np.random.default_rng(0).normal(0, 1e3, (n_rows // 100, 12))])
    labelings = list(fitted.candidate_labels_)
    work = {
        "the default search": partial(search, X),
        "with 1% of far rows": partial(search, with_far_rows),
        "with `preprocessor=TableEncoder()`": partial(search, X, preprocessor=scv.TableEncoder()),
        **{
            f'`scoring="{name}"`': partial(search, X, name)
            for name in ("gap", "stability", "prediction_strength")
        },
        "`report`": partial(fitted.report, X),
        "`report`, then `to_html`": lambda: fitted.report(X).to_html(),
        "`compare`": partial(fitted.compare, X, outcomes=X[:, 0] > 0),
        "`predict`": partial(fitted.predict, later),
        "`predict_proba`": partial(fitted.predict_proba, later),
        "`score_samples`": partial(fitted.score_samples, later),
        "`choose`": partial(fitted.choose, X, k=4),
        "`cluster_stability`": partial(scv.cluster_stability, fitted, X),
        "`compare_labelings`, nine of them": partial(scv.compare_labelings, X, labelings),
        "`match_clusters`": partial(scv.match_clusters, fitted.predict(later), refitted.labels_),
        "`cluster_drift`": partial(scv.cluster_drift, fitted, X, later),
    }
    return dict(zip(work, map(duration, side_by_side(*work.values()))))


if __name__ == "__main__":
    sizes = [*map(int, sys.argv[1:])] or SIZES
    columns = [timings(n_rows) for n_rows in sizes]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(["6 blobs in 12 columns", *(f"{n:,} rows" for n in sizes)], rows)
