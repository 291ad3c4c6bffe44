"""The default search beside a faiss loop, on shapes that are drawn from seeds.

    python random_shapes.py FIRST_SEED STOP_SEED [RESULTS.jsonl]

Each seed gives Gaussian clusters, and ten k in equal steps, one of which is the planted number.
faiss trains and labels for each k; the search also scores. With a file, seeds that it holds are
not run again, so a run can be stopped and continued.

The search was tuned on seeds below 190. The documented figures are for seeds 190 to 219.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from default_search import faiss_loop, inertias, search
from timing import duration, print_table, race, ratio

MAX_CELLS = 2**27  # larger draws are skipped: this is a gigabyte of float64


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    k_values: list[int]
    n_planted: int
    is_clear: bool
    dtype: str


def draw_shape(seed):
    rng = np.random.default_rng(seed)
    n_rows = n_columns = MAX_CELLS
    while n_rows * n_columns > MAX_CELLS:
        logs = rng.uniform(np.log([30_000, 8, 30]), np.log([2_000_000, 1_024, 200]))
        n_rows, n_columns, max_k = np.exp(logs).round().astype(int).tolist()
    k_values = [round(max_k * step / 10) for step in range(1, 11)]
    dtype = "float32" if rng.random() < 0.5 else "float64"
    return Shape(n_rows, n_columns, k_values, k_values[rng.integers(2, 9)], seed % 2 == 0, dtype)


def draw_rows(shape, seed):
    """Rows and their clusters, whose sizes differ by up to four times.

    Clear clusters have their centres in the box of `make_blobs`. Overlapping ones have the nearest
    other centre about four standard deviations away.
    """
    rng = np.random.default_rng([seed, 1])
    centres = rng.uniform(-10, 10, (shape.n_planted, shape.n_columns))
    if not shape.is_clear:
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
        centres *= 4 / np.median(np.sort(gaps)[:, 1])
    shares = rng.uniform(1, 4, shape.n_planted)
    truth = rng.choice(shape.n_planted, shape.n_rows, p=shares / shares.sum())
    X = rng.standard_normal((shape.n_rows, shape.n_columns), np.float32)
    X += centres.astype(np.float32)[truth]
    return X.astype(shape.dtype, copy=False), truth


def count_found(truth, labels):
    """The planted clusters that hold most of one cluster's rows, which holds most of theirs."""
    table = np.zeros((truth.max() + 1, int(labels.max()) + 1))
    np.add.at(table, (truth, labels), 1)
    return int((2 * table > np.maximum(table.sum(axis=0), table.sum(axis=1)[:, None])).sum())


def measure(seed):
    shape = draw_shape(seed)
    X, truth = draw_rows(shape, seed)
    times, labelings = race(
        ours=lambda: search(X, shape.k_values).candidate_labels_,
        faiss=lambda: faiss_loop(X, shape.k_values),
    )
    planted = shape.k_values.index(shape.n_planted)
    excess = inertias(X, labelings["ours"]) / inertias(X, labelings["faiss"]) - 1
    found = {name: count_found(truth, each[planted]) for name, each in labelings.items()}
    return {"seed": seed, "times": times, "excess": excess.tolist(), "found": found}


def describe(result):
    shape, times, excess = draw_shape(result["seed"]), result["times"], result["excess"]
    return [
        result["seed"],
        f"{shape.n_rows:,} x {shape.n_columns:,} {shape.dtype}",
        shape.k_values[-1],
        f"{shape.n_planted} {'clear' if shape.is_clear else 'overlapping'}",
        "{ours}, {faiss}".format(**result["found"]),
        duration(times["ours"]),
        ratio(times["faiss"], times["ours"]),
        f"{np.mean(excess):+.2%}, {max(excess):+.2%}",
    ]


def main(first=190, stop=220, path=None):
    lines = Path(path).read_text().splitlines() if path and Path(path).exists() else []
    results = {each["seed"]: each for each in map(json.loads, lines)}
    seeds = range(int(first), int(stop))

    def run(seed):
        if seed not in results:
            results[seed] = measure(seed)
            if path:
                with Path(path).open("a") as file:
                    print(json.dumps(results[seed]), file=file)
        return describe(results[seed])

    header = ["seed", "data", "largest k", "planted", "found by us, by faiss", "search"]
    print_table([*header, "vs faiss", "inertia above faiss"], map(run, seeds))
    ratios = [results[seed]["times"]["faiss"] / results[seed]["times"]["ours"] for seed in seeds]
    excess = np.mean([results[seed]["excess"] for seed in seeds])
    print(
        f"Geometric mean {np.exp(np.log(ratios).mean()):.2f}x, lowest {min(ratios):.2f}x, "
        f"inertia {excess:+.2%} on average."
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The best k")
    main(*sys.argv[1:])
