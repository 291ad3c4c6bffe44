"""ClusterSearch against single methods on labelled data, with its constants cross-validated.

    python examples/benchmarks/battery.py FOLDER [--seeds 30 31 32]
    python examples/benchmarks/battery.py --time

FOLDER holds one `<group>__<name>.npz` per data set, with `X` and `labels`: one row per reference
labelling, in which 0 marks noise. A result scores its best adjusted Rand index (ARI) over the
references, without their noise rows. Its k is right if some reference has that many clusters.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from families import generated_sets, real_sets
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from timing import duration, peak_megabytes, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch, ClusterSearch, Consensus
from skclusterval._criteria.consensus import criterion, scales

K_VALUES = range(2, 21)
GRID = [
    scales.Scales(*values)
    for values in product(
        [0.3, 0.38, 0.46],
        [2, 4, 8],
        [0.6, 1, 1.4],
        [1, 2, 3],
        [0.008, 0.015, 0.03],
        [-1.5, -0.9, -0.3],
    )
]


class Outcome(NamedTuple):
    """All grades of one data set. A grade is the ARI, and whether k is right."""

    name: str
    methods: dict[str, tuple[float, bool]]
    grid: np.ndarray  # the grade of ClusterSearch under each setting in GRID


class RecordingConsensus(Consensus):
    """Keeps its findings, so that other constants can be tried without fitting again."""

    def measure(self, trial):
        landscape = trial.data.compute(criterion.Landscape, trial.seed)
        sampled = [criterion.labels_on(landscape, labeling) for labeling in trial.labelings]
        self.findings = criterion.examine(landscape, sampled)
        return super().measure(trial)


def grade(labels, references):
    ari = max(adjusted_rand_score(each[each > 0], labels[each > 0]) for each in references)
    return ari, len(np.unique(labels[labels >= 0])) in references.max(axis=1)


def single_methods(X):
    def search(estimator, scoring):
        return ClusterCountSearch(estimator, k_values=K_VALUES, scoring=scoring, random_state=0)

    return {
        "KMeans, Davies-Bouldin": search(None, "davies_bouldin"),
        "KMeans, silhouette": search(None, "silhouette"),
        "KMeans, consensus": search(None, "consensus"),
        "GaussianMixture, BIC": search(GaussianMixture(), "bic"),
        "HDBSCAN": HDBSCAN(min_cluster_size=max(5, len(X) // 50), copy=True),
    }


def evaluate(name, X, references):
    methods = {m: grade(each.fit_predict(X), references) for m, each in single_methods(X).items()}
    rule = RecordingConsensus()
    search = ClusterSearch(scoring=rule, random_state=0).fit(X)
    grades = np.array([grade(labels, references) for labels in search.candidate_labels_])
    methods["`ClusterSearch()`"] = grades[search.best_index_]
    methods["ceiling: its best candidate"] = max(grades, key=tuple)

    scored = np.isfinite(search.results_["consensus"])
    silhouettes = search.results_["consensus_silhouette"][scored]
    winners = [
        scales.choose(sum(scales.weigh(rule.findings, setting).values()), silhouettes, setting)
        for setting in GRID
    ]
    return Outcome(name, methods, grades[scored][winners])


def cross_validate(outcomes):
    """Grade each set with the constants that do best on the sets of all other groups."""
    groups = np.array([outcome.name.split("__")[0] for outcome in outcomes])
    grids = np.array([outcome.grid for outcome in outcomes])
    for outcome, group in zip(outcomes, groups):
        best = grids[groups != group, :, 0].mean(axis=0).argmax()
        outcome.methods["`ClusterSearch()`, cross-validated"] = outcome.grid[best]


def summarise(outcomes, method):
    aris, right = np.array([outcome.methods[method] for outcome in outcomes]).T
    return f"{aris.mean():.3f} ({right.sum():.0f}/{len(outcomes)})"


def compare_quality(folder, seeds):
    files = ((path.stem, np.load(path)) for path in sorted(folder.glob("*.npz")))
    sources = {
        "battery": [(name, file["X"], file["labels"]) for name, file in files],
        "generated": generated_sets(seeds),
        "scikit-learn's": real_sets(),
    }
    if not sources["battery"]:
        raise SystemExit(f"{folder} holds no .npz files.")
    with warnings.catch_warnings(action="ignore"):  # many searches end at the largest k
        results = {source: [evaluate(*each) for each in sets] for source, sets in sources.items()}
    everything = [outcome for outcomes in results.values() for outcome in outcomes]
    cross_validate(everything)

    print("Mean ARI (sets with the right k):\n")
    print_table(
        ["method", *results],
        ([m, *(summarise(each, m) for each in results.values())] for m in everything[0].methods),
    )
    aris = np.mean([outcome.grid[:, 0] for outcome in results["battery"]], axis=0)
    low, middle, high = np.percentile(aris, [10, 50, 90])
    print(f"Battery, all {len(GRID)} settings: median {middle:.3f}, 80% in {low:.3f}-{high:.3f}.\n")
    print("Sets on which the rule loses more than 0.2 against its best candidate:\n")
    pairs = [
        (
            each.name,
            each.methods["`ClusterSearch()`"][0],
            each.methods["ceiling: its best candidate"][0],
        )
        for each in everything
    ]
    print_table(
        ["set", "ARI", "ceiling"],
        ([name, f"{ari:.2f}", f"{best:.2f}"] for name, ari, best in pairs if best - ari > 0.2),
    )


def silhouette_loop(X):
    return [silhouette_score(X, KMeans(k, n_init=10).fit_predict(X)) for k in K_VALUES]


def time_one(n_rows, n_columns):
    X, _ = make_blobs(n_rows, n_columns, centers=8, cluster_std=1.5, random_state=0)
    search = partial(ClusterSearch().fit, X)
    if n_rows > 10_000:  # the loop's time grows with the square of the rows
        (ours,), loop = side_by_side(search), ["", ""]
    else:
        ours, theirs = side_by_side(search, partial(silhouette_loop, X))
        loop = [duration(theirs), ratio(theirs, ours, target=1)]
    return f"{n_rows:,} x {n_columns}", duration(ours), *loop, f"{peak_megabytes(search):.0f} MB"


def compare_time():
    shapes = [(5_000, 2), (5_000, 10), (5_000, 100), (10_000, 2), (1_000_000, 2), (1_000_000, 20)]
    header = ["X", "`ClusterSearch()`", "loop", "times as fast", "peak memory"]
    print_table(header, (time_one(*shape) for shape in shapes))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=[30, 31, 32])
    parser.add_argument("--time", action="store_true", help="time it against scikit-learn's loop")
    arguments = parser.parse_args()
    if arguments.folder:
        compare_quality(arguments.folder, arguments.seeds)
    if arguments.time or not arguments.folder:
        compare_time()


if __name__ == "__main__":
    main()
