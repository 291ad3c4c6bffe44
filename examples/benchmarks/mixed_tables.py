"""Both roads for mixed tables, beside their peers. Needs pandas, gower, kmedoids and kmodes.

`python mixed_tables.py` measures speed. `python mixed_tables.py quality` scores the segments on
the held-out families, which takes KPrototypes some minutes; add `design` for the other families.
"""

import sys
import warnings

import gower
import kmedoids
import numpy as np
import pandas as pd
from generated_tables import DESIGN_FAMILIES, HELD_OUT_FAMILIES, make_table
from kmodes.kprototypes import KPrototypes
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import duration, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch, TableEncoder, gower_distances

K_VALUES = range(2, 11)
N_ROWS = 600
SEEDS = range(100, 120)


def filled(frame):
    """What the peers can take: dates and ranks as numbers, medians in gaps, and plain text."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "M":
            column = (column - column.min()).dt.days
        elif isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.codes.where(column.notna())
        is_number = column.dtype.kind in "fiu"
        filler = column.median() if is_number else column.mode()[0]
        columns[name] = column.fillna(filler).astype(float if is_number else str)
    frame = pd.DataFrame(columns)
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), object))


def plain_transformer():
    return make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )


def fasterpam(D, k):
    # The transpose is the same matrix, in the memory order that suits the package.
    return kmedoids.fasterpam(D.T, k, random_state=0)


def fasterpam_loop(D):
    fits = [fasterpam(D, k) for k in K_VALUES]
    return fits, max(fits, key=lambda fit: silhouette_score(D, fit.labels, metric="precomputed"))


# Each method gives its labels at the true k, and at the k that it chooses.


def searched(X, k, **options):
    search = ClusterCountSearch(random_state=0, **options).fit(X)
    return search.candidate_labels_[K_VALUES.index(k)], search.labels_


def gower_and_fasterpam(frame, k):
    D = gower.gower_matrix(filled(frame)).astype(np.float64)
    fits, best = fasterpam_loop(D)
    return fits[K_VALUES.index(k)].labels, best.labels


def kprototypes(frame, k):
    frame = filled(frame)
    numbers = frame.select_dtypes("number").columns
    frame[numbers] = StandardScaler().fit_transform(frame[numbers])
    text = [position for position, name in enumerate(frame) if name not in numbers]
    return (KPrototypes(k, n_init=3, random_state=0).fit_predict(frame, categorical=text),)


METHODS = {
    "TableEncoder": lambda frame, k: searched(TableEncoder().fit_transform(frame), k),
    'metric="gower"': lambda frame, k: searched(frame, k, metric="gower"),
    "scaler, one-hot": lambda frame, k: searched(
        plain_transformer().fit_transform(filled(frame)), k
    ),
    "gower, FasterPAM": gower_and_fasterpam,
    "KPrototypes": kprototypes,
}


def quality(families):
    """Mean ARI at the true k, and after a slash at the chosen k."""
    by_family = []
    for family in families:
        tables = [make_table(family, N_ROWS, seed) for seed in SEEDS]
        by_family.append([mean_scores(method, tables) for method in METHODS.values()])
        yield [family, *map(show, by_family[-1])]
    yield ["mean", *(show(np.mean(scores, axis=0)) for scores in zip(*by_family))]


def mean_scores(method, tables):
    scores = [
        [adjusted_rand_score(truth, labels) for labels in method(frame, truth.max() + 1)]
        for frame, truth in tables
    ]
    return np.mean(scores, axis=0)


def show(scores):
    return " / ".join(f"{score:.2f}" for score in scores)


def speed():
    frame, _ = make_table("wide", 1_000_000, 0)
    frame = filled(frame).assign(one_more=np.random.default_rng(0).normal(size=len(frame)))
    for n_rows in (1_000, 100_000, 1_000_000):
        yield encoder_speed(frame[:n_rows])

    for family in HELD_OUT_FAMILIES:
        yield medoid_speed(family)

    frame, _ = make_table("wide", 100_000, 0)
    (ours,) = side_by_side(lambda: ClusterCountSearch(metric="gower", random_state=0).fit(frame))
    yield "Gower search, 100,000 x 19", duration(ours), "", "", ""


def encoder_speed(frame):
    ours, theirs = side_by_side(
        lambda: TableEncoder().fit_transform(frame),
        lambda: plain_transformer().fit_transform(frame),
    )
    task = f"TableEncoder, {len(frame):,} x {frame.shape[1]}; scaler and one-hot"
    return task, duration(ours), duration(theirs), ratio(theirs, ours), ""


def medoid_speed(family):
    D = gower_distances(filled(make_table(family, 5_000, 0)[0]))
    search = ClusterCountSearch(metric="precomputed", random_state=0)
    ours, theirs = side_by_side(lambda: search.fit(D), lambda: fasterpam_loop(D))
    excess = [
        least_loss(D, labels) / fasterpam(D, k).loss - 1
        for k, labels in zip(K_VALUES, search.candidate_labels_)
    ]
    task = f"Search on 5,000 x 5,000 distances, {family}; FasterPAM and silhouette"
    loss = f"{np.mean(excess):+.2%}, at worst {max(excess):+.2%}"
    return task, duration(ours), duration(theirs), ratio(theirs, ours), loss


def least_loss(D, labels):
    """The summed distance from each cluster's rows to its medoid."""
    members = (labels == label for label in np.unique(labels))
    return sum(D[np.ix_(own, own)].sum(axis=0).min() for own in members)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", category=UserWarning)  # the searches' remarks on each table
    if "quality" in sys.argv:
        families = DESIGN_FAMILIES if "design" in sys.argv else HELD_OUT_FAMILIES
        print_table(["family", *METHODS], quality(families))
    else:
        print_table(["task; peer", "ours", "peer", "speed-up", "loss beside the peer's"], speed())
