"""ClusterSearch against its peers on labelled data, with its constants cross-validated.

    python examples/benchmarks/battery.py REAL SHAPES [--seeds 30 31 32] [--no-peers]
    python examples/benchmarks/battery.py --time

Both folders hold one `<group>__<name>.npz` per data set, with `X`. In REAL, `y` holds the classes.
In SHAPES, `labels` has one row per reference labelling, in which 0 marks noise. A result scores
its best adjusted Rand index (ARI) over the references, without their noise rows. The peers' noise
rows get the nearest cluster, which helps them.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from families import generated_sets
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin
from timing import duration, peak_megabytes, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch, ClusterSearch, Consensus
from skclusterval._clusterers.portfolio.landscape import Landscape
from skclusterval._criteria.consensus.criterion import labels_on
from skclusterval._criteria.consensus.panel import Panel
from skclusterval._criteria.consensus.rule import RULE, Rule

WEIGHT_CHOICES = [[weight / 2, weight, weight * 1.5] for weight in RULE[:-1]]
GRID = [Rule(*values) for values in product(*WEIGHT_CHOICES, [3, RULE.border, 4.5])]
# Real sets whose names hold words of one tuple share a source, and are held out together.
SHARED_SOURCES = [
    ("rice",), ("mnist",), ("digits",), ("usps", "phoneme"), ("zeisel", "cbmc"), ("clinc",),
    ("bbc", "m10"),
]  # fmt: skip
HELD_OUT, CEILING = "`ClusterSearch()`, each source held out", "ceiling: its best candidate"


class LabelledSet(NamedTuple):
    name: str
    columns: list[str]  # of the printed table
    source: str
    X: np.ndarray
    references: np.ndarray

    def grade(self, labels):
        return max(adjusted_rand_score(y[y > 0], labels[y > 0]) for y in self.references)


def read_sets(real, shapes, seeds):
    for path in sorted(real.glob("*.npz")):
        file, (family, name) = np.load(path), path.stem.split("__")
        source = next((s[0] for s in SHARED_SOURCES if any(word in name for word in s)), name)
        classes = np.unique(file["y"], return_inverse=True)[1][np.newaxis] + 1
        yield LabelledSet(name, ["real", family], source, file["X"].astype(np.float32), classes)
    for path in sorted(shapes.glob("*.npz")):
        file, (group, name) = np.load(path), path.stem.split("__")
        yield LabelledSet(f"{group} {name}", ["shapes"], group, file["X"], file["labels"])
    for family, X, references in generated_sets(seeds):
        yield LabelledSet(family, ["generated"], family, X, references)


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
    "KMeans, silhouette": partial(kmeans, scoring="silhouette"),
    "HDBSCAN": hdbscan,
    "Leiden, resolution 1": leiden,
    "UMAP, then HDBSCAN": umap_hdbscan,
    "EVoC": evoc,
}


class RecordingConsensus(Consensus):
    """Notes the winner under each rule in GRID, so that they are tried without fitting again."""

    def measure(self, trial):
        landscape = trial.data.compute(Landscape)
        sampled = [labels_on(landscape, labeling) for labeling in trial.labelings]
        judged = [position for position, labels in enumerate(sampled) if labels.any()]
        panel = Panel(trial.data, [sampled[position] for position in judged], trial.seed)
        kept_shares = [1 - trial.labelings[position].penalty for position in judged]
        scores = np.array([panel.beliefs(rule) for rule in GRID]) @ panel.similarities()
        self.winners = np.array(trial.places)[judged][(scores * kept_shares).argmax(axis=1)]
        return super().measure(trial)


def evaluate(labelled, peers):
    """The ARI of each method, and that of ClusterSearch under each rule in GRID."""
    methods = {name: labelled.grade(method(labelled.X)) for name, method in peers.items()}
    methods["KMeans, consensus"] = labelled.grade(kmeans(labelled.X, "consensus"))
    criterion = RecordingConsensus()
    search = ClusterSearch(scoring=criterion, random_state=0).fit(labelled.X)
    grades = np.array([labelled.grade(labels) for labels in search.candidate_labels_])
    methods[HELD_OUT] = np.nan
    methods["`ClusterSearch()`"] = grades[search.best_index_]
    methods["the best of its `alternatives_`"] = grades[search.alternatives_].max()
    methods[CEILING] = grades.max()
    return methods, grades[criterion.winners]


def cross_validate(sets, grids):
    """Each set's ARI under the rule that does best on the sets of all other sources."""
    sources = np.array([each.source for each in sets])
    _, battery, sizes = np.unique(
        [each.columns[0] for each in sets], return_inverse=True, return_counts=True
    )
    weights = 1 / sizes[battery]  # real, shapes and generated count alike
    return [
        grid[((weights * (sources != each.source)) @ grids).argmax()]
        for each, grid in zip(sets, grids)
    ]


def compare_quality(sets, peers):
    results, grids = zip(*(evaluate(each, peers) for each in sets))
    for methods, grade in zip(results, cross_validate(sets, np.array(grids))):
        methods[HELD_OUT] = grade
    columns = {
        column: [column in each.columns for each in sets] for s in sets for column in s.columns
    }

    def means(method):
        grades = np.array([methods[method] for methods in results])
        return [f"{grades[members].mean():.3f}" for members in columns.values()]

    print("Mean ARI:\n")
    header = [f"{column} ({sum(members)})" for column, members in columns.items()]
    print_table(["method", *header], ([method, *means(method)] for method in results[0]))
    for column, members in columns.items():
        low, high = np.percentile(np.array(grids)[members].mean(axis=0), [10, 90])
        print(f"{column}: 80% of the {len(GRID):,} rules score {low:.3f} to {high:.3f}.")
    print("\nSets on which the rule loses more than 0.2 against its best candidate:\n")
    losses = [(s.name, r["`ClusterSearch()`"], r[CEILING]) for s, r in zip(sets, results)]
    print_table(
        ["set", "ARI", "ceiling"],
        ([name, f"{ari:.2f}", f"{best:.2f}"] for name, ari, best in losses if best - ari > 0.2),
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
    parser.add_argument("real", type=Path, nargs="?")
    parser.add_argument("shapes", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="*", default=[30, 31, 32])
    parser.add_argument("--no-peers", action="store_true", help="they take most of the time")
    parser.add_argument("--time", action="store_true", help="time it against UMAP and EVoC")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of strays, and of searches that end at their largest k
    if arguments.real:
        for folder in (arguments.real, arguments.shapes):
            if not (folder and any(folder.glob("*.npz"))):
                parser.error("REAL and SHAPES must both be folders with .npz files.")
        sets = list(read_sets(arguments.real, arguments.shapes, arguments.seeds))
        compare_quality(sets, {} if arguments.no_peers else PEERS)
    if arguments.time or not arguments.real:
        compare_time()


if __name__ == "__main__":
    main()
