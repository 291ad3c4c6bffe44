"""Fit the weights of the consensus rule, and judge them on sources that they have not seen.

    python examples/benchmarks/fit_rule.py FOLDER... [--cache FOLDER] [--write]

The folders hold labelled sets, as labelled_sets.py describes; generated sets join them. The
package's weights come from the real sets, raw tables and shapes that the manual credits, and from
the folder that more_sets.py writes.
"""

import argparse
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from joblib import Memory
from labelled_sets import generate, read_folder
from scipy.optimize import minimize
from scipy.special import softmax
from timing import print_table

from skclusterval._clusterers.portfolio.algorithms import PortfolioFit
from skclusterval._clusterers.portfolio.graph import SampleGraph
from skclusterval._criteria.consensus import rule
from skclusterval._data.dataset import Dataset
from skclusterval._geometry.cross_table import adjusted_rand_index, cross_table

SEEDS, N_VARIANTS, N_FOLDS = range(5), 5, 5
LEAST_CEILING = 0.3  # below this, the classes are no clusters, and there is nothing to learn
TEMPERATURE = 0.05  # of the softmax that stands in for picking the best score
DIRECT_SHARE = 0.3  # of the objective, which rewards the probabilities themselves
RIDGE = np.array([1.5e-3, 1.5e-3, 3e-4])  # per view, on standardised terms
# Shapes and embeddings come from few sources, so the ridge pulls towards a rule of thumb, not 0.
THUMB = {
    "log_agreement": (2.8, 8.4, 1.4),
    "log_repeats": (0.7, 0.6, 0.1),
    "log_modularity": (0, 3.6, 0.6),
    "isolation": (5.6, 4.8, 0.8),
    "valleys": (4.9, 0, 0),
    "log_balance": (0, 7.2, 1.2),
    "gaussian": (8.4, 1.5, 0.25),
}
# A weight keeps the sign that its term's meaning gives it, so that it is safe on unlike data.
NEVER_FOR, EITHER = ("leakage", "discreteness", "ties"), ("explained", "gap")
GROUP_WEIGHTS = {"shapes": 2, "generated": 1.5, "planted": 1, "unrelated, encoded": 0.5}
GENERATED = (*GROUP_WEIGHTS, "unrelated, one-hot", "customers")


class Task(NamedTuple):
    name: str
    group: str
    source: str
    n_classes: int
    evidence: dict
    views: np.ndarray
    similarities: np.ndarray
    grades: np.ndarray  # each labelling's adjusted Rand index with the classes

    @property
    def weight(self):
        """Most real sets have few classes, so those with many count more."""
        if self.group in GENERATED:
            return GROUP_WEIGHTS.get(self.group, 1)
        is_whole, is_words = "/" not in self.name, self.group == "words"
        return (1 + is_whole) * (1 + is_words) * np.clip(self.n_classes / 4, 0.7, 4) ** 0.5


def examine(X, references):
    """Run the portfolio, and grade its clusterings. None if the silhouette would decide."""
    graph = SampleGraph(Dataset.of(X))
    if len(graph) < 20:
        return None
    comparison = rule.Comparison(PortfolioFit(graph, seed=0))

    def grade(labels):
        return max(
            adjusted_rand_index(cross_table(y[y > 0], labels[y > 0], graph.counts[y > 0]))
            for y in references[:, graph.positions]
        )

    grades = np.array([*map(grade, comparison.labelings)])
    return comparison.evidence, comparison.views, comparison.similarities.astype("f4"), grades


def read_tasks(folders, cache):
    cached = Memory(cache, verbose=0).cache(examine)
    for each in chain(*(read_folder(folder, N_VARIANTS) for folder in folders), generate(SEEDS)):
        if found := cached(each.X, each.references):
            yield Task(each.name, each.group, each.source, len(set(each.references[0])), *found)


def centred_terms(task):
    terms = np.column_stack([*rule.terms_of(task.evidence).values()])
    return terms - terms.mean(axis=0)


def fit(tasks):
    """The weights, a line per term, that maximise the mean grade of the chosen labellings."""
    tasks = [task for task in tasks if task.grades.max() >= LEAST_CEILING]
    terms, shares = [*map(centred_terms, tasks)], np.array([task.weight for task in tasks])
    scales = np.vstack(terms).std(axis=0)[:, None]
    names = list(rule.terms_of(tasks[0].evidence))
    start = scales * [THUMB.get(name, (0, 0, 0)) for name in names]
    lows = np.where(np.isin(names, NEVER_FOR + EITHER), -np.inf, 0)
    highs = np.where(np.isin(names, NEVER_FOR), 0, np.inf)
    bounds = np.c_[lows, highs].repeat(len(rule.VIEWS), axis=0)

    def loss(flat):
        weights = flat.reshape(start.shape)
        value, slope = np.sum(RIDGE * (weights - start) ** 2), 2 * RIDGE * (weights - start)
        for task, own, share in zip(tasks, terms, shares / shares.sum()):
            probabilities = softmax(own @ (weights / scales @ task.views))
            picks = softmax(task.similarities @ probabilities / TEMPERATURE)
            grades, picked = task.grades, picks @ task.grades
            value -= share * (DIRECT_SHARE * probabilities @ grades + (1 - DIRECT_SHARE) * picked)
            gains = task.similarities @ (picks * (grades - picked)) / TEMPERATURE
            gains = DIRECT_SHARE * grades + (1 - DIRECT_SHARE) * gains
            by_term = (probabilities * (gains - probabilities @ gains)) @ own
            slope -= share * np.outer(by_term, task.views) / scales
        return value, slope.ravel()

    found = minimize(loss, start.ravel(), jac=True, bounds=bounds, options={"ftol": 1e-5})
    return found.x.reshape(start.shape) / scales


def chosen_grade(task, weights):
    probabilities = softmax(centred_terms(task) @ (weights @ task.views))
    return task.grades[(task.similarities @ probabilities).argmax()]


def cross_validate(tasks):
    """Each task's grade under weights that were fitted without its source."""
    folds = [crc32(task.source.encode()) % N_FOLDS for task in tasks]
    weights = [fit([t for t, f in zip(tasks, folds) if f != fold]) for fold in range(N_FOLDS)]
    return [chosen_grade(task, weights[fold]) for task, fold in zip(tasks, folds)]


def write(names, weights):
    lines = ["# Written by examples/benchmarks/fit_rule.py.", f"{'# term':24}"]
    lines[1] += "".join(f"{view:>12}" for view in rule.VIEWS)
    lines += [f"{n:24}" + "".join(f"{w:12.2f}" for w in line) for n, line in zip(names, weights)]
    Path(rule.__file__).with_name("weights.txt").write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--cache", help="keeps the evidence; empty it when the package changes")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    arguments = parser.parse_args()
    tasks = list(read_tasks(arguments.folders, arguments.cache))
    weights = fit(tasks)
    if arguments.write:
        write(rule.terms_of(tasks[0].evidence), weights)
    in_sample = [chosen_grade(task, weights) for task in tasks]
    grades = np.c_[cross_validate(tasks), in_sample, [task.grades.max() for task in tasks]]
    groups = np.array(["variants" if "/" in task.name else task.group for task in tasks])
    print_table(
        ["sets", "count", "source held out", "fitted on all", "ceiling"],
        (
            [group, sum(groups == group), *(f"{x:.3f}" for x in grades[groups == group].mean(0))]
            for group in dict.fromkeys(groups)
        ),
    )


if __name__ == "__main__":
    main()
