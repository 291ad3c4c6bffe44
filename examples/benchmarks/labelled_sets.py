"""The labelled data on which the consensus rule is fitted and judged. Needs pandas.

A folder may hold `<group>__<name>.npz` files with `X` and either the classes `y` or, in `labels`,
a row for each reference labelling, where 0 marks noise. Sparse X is stored as by `save_npz`. It may
also hold raw tables as `<name>.csv`, with a column "class".
"""

from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from families import gaussians, generated_sets, labelled, mixed_shapes, moons, rings, unequal_sizes
from generated_tables import DESIGN_FAMILIES, HELD_OUT_FAMILIES, make_table
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from skclusterval import TableEncoder

# Sets whose names hold a word of one tuple share a source, and are held out together.
SHARED_SOURCES = [
    ("rice",), ("mnist",), ("digits",), ("usps", "phoneme"), ("zeisel", "cbmc"), ("clinc",),
    ("bbc", "m10"), ("tweet89", "googlenews"), ("r8", "r52"), ("wine",), ("iris",),
    ("leukemia", "allaml"), ("wdbc", "wisconsin"), ("duncan", "prestige"), ("hitters", "mlb"),
]  # fmt: skip


class LabelledSet(NamedTuple):
    name: str
    group: str
    source: str
    X: np.ndarray
    references: np.ndarray

    def grade(self, labels):
        """The best adjusted Rand index over the references, without their noise rows."""
        return max(adjusted_rand_score(y[y > 0], labels[y > 0]) for y in self.references)


def as_reference(classes):
    return pd.factorize(np.asarray(classes))[0][np.newaxis] + 1


def source_of(name):
    return next((words[0] for words in SHARED_SOURCES if any(w in name for w in words)), name)


def one_hot(table):
    """What users do without TableEncoder: medians, a scaler and a column for each level."""
    numbers = table.select_dtypes("number").astype(float).dropna(axis=1, how="all")
    others = table.select_dtypes(exclude=["number", "datetime"])
    parts = [scale(numbers.fillna(numbers.median()))] if numbers.shape[1] else []
    return np.hstack(parts + [pd.get_dummies(others[c]).to_numpy(float) for c in others])


def encode(table):
    return TableEncoder().fit_transform(table)


def some_rows(classes, rng):
    """Some of the classes, in uneven shares, and 250 to 1,300 rows of them."""
    names = np.unique(classes)
    count = round(np.exp(rng.uniform(np.log(max(2, len(names) / 8)), np.log(len(names) + 0.4))))
    shares = np.zeros(classes.max() + 1)
    shares[rng.choice(names, count, replace=False)] = rng.uniform(rng.choice([0.15, 1]), 1, count)
    rows = np.flatnonzero(rng.random(len(classes)) < shares[classes] / shares.max())
    return rng.permutation(rows)[: rng.integers(250, 1_300)]


def some_columns(count, rng):
    kept = max(min(count, 3), round(count * rng.choice([0.5, 0.75, 1])))
    return np.sort(rng.choice(count, kept, replace=False))


def read_folder(folder, n_variants=0):
    """Each set as it is, and then variants of it, whose names end in a number after "/"."""
    for path in sorted([*folder.rglob("*.npz"), *folder.glob("*.csv")]):
        rng = np.random.default_rng(crc32(path.stem.encode()))
        group, _, name = path.stem.rpartition("__")
        if path.suffix == ".csv":
            X = pd.read_csv(path, keep_default_na=False, na_values=[""])
            group, references = "raw table", as_reference(X.pop("class"))
        elif "labels" in (file := np.load(path)):
            yield LabelledSet(path.stem, "shapes", group, file["X"], file["labels"])
            continue
        else:
            X = file["X"] if "X" in file else sparse.load_npz(path).tocsr()
            X, references = X.astype(np.float32), as_reference(file["y"])
        source = source_of(name)
        yield LabelledSet(name, group, source, encode(X) if group == "raw table" else X, references)
        for number in range(n_variants):
            rows = some_rows(references[0], rng)
            if group == "raw table":
                part = X.iloc[rows, some_columns(X.shape[1], rng)]
                part = one_hot(part) if number % 2 else encode(part)
            else:
                part = X[rows][:, some_columns(X.shape[1], rng)] if group == "table" else X[rows]
            if len(rows) >= 40 and np.ptp(references[0, rows]):
                yield LabelledSet(f"{name}/{number}", group, source, part, references[:, rows])


def segments_with_unrelated_categories(rng, gaps=(4, 8)):
    """Clear segments in a few numeric columns, beside up to three categories drawn at random."""
    k, columns = rng.integers(2, 8), rng.integers(2, 9)
    sizes = rng.dirichlet(np.full(k, 6)) * rng.integers(200, 1_200) + 10
    X, references = labelled(gaussians(rng, k, columns, rng.uniform(*gaps), sizes.astype(int)))
    table = pd.DataFrame(X).add_prefix("x")
    for number in range(rng.integers(4)):
        levels = list("abcdef"[: rng.choice([2, 2, 3, 4, 6])])
        table[f"c{number}"] = rng.choice(levels, len(X), p=rng.dirichlet(np.full(len(levels), 8)))
    return table, references


def many_clusters(rng):
    k, columns = round(np.exp(rng.uniform(np.log(15), np.log(120)))), rng.choice([2, 5, 20, 100])
    sizes = rng.integers(12, max(1_800 // k, 20) + 1, k)
    gap = rng.uniform(6, 10) + np.sqrt(columns) / 3
    return labelled(gaussians(rng, k, columns, gap, sizes))


def groups_within_groups(rng):
    """The finest clusters that stand clearly apart count; `alternatives_` holds the coarser."""
    columns, size = rng.choice([2, 3, 8, 30]), rng.integers(30, 120)
    gap = rng.uniform(7, 10) + np.sqrt(columns) / 3
    groups = gaussians(rng, rng.integers(2, 5), columns, gap * rng.uniform(3.5, 10), 1)
    parts = [(group, gaussians(rng, rng.integers(2, 5), columns, gap, size)) for group in groups]
    return labelled([group + blob for group, blobs in parts for blob in blobs])


def shapes_in_noisy_columns(rng):
    X, references = labelled([moons, rings, mixed_shapes, unequal_sizes][rng.integers(4)](rng))
    noise = rng.normal(0, rng.uniform(0.02, 0.06), (len(X), rng.choice([3, 8, 20])))
    return np.c_[X, noise], references


def generate(seeds):
    """Generated sets. Each family is a source."""
    for seed in seeds:
        for family, X, references in generated_sets([seed]):
            yield LabelledSet(f"{family} {seed}", "generated", source_of(family), X, references)
        rng = np.random.default_rng([seed, 1_000])
        for number in range(4):
            for family in (many_clusters, groups_within_groups, shapes_in_noisy_columns):
                name = f"{family.__name__} {seed} {number}"
                yield LabelledSet(name, "planted", name, *family(rng))
        for number in range(8):
            table, references = segments_with_unrelated_categories(rng)
            name = f"segments {seed} {number}"
            yield LabelledSet(name, "unrelated, encoded", name, encode(table), references)
            yield LabelledSet(name, "unrelated, one-hot", name, one_hot(table), references)
        rng = np.random.default_rng([seed, 1_001])
        for number in range(6):  # so tight that each segment's categories stand apart too
            table, references = segments_with_unrelated_categories(rng, gaps=(8, 20))
            name = f"tight segments {seed} {number}"
            yield LabelledSet(name, "unrelated, one-hot", name, one_hot(table), references)
        for family in DESIGN_FAMILIES | HELD_OUT_FAMILIES:
            table, segments = make_table(family, rng.integers(300, 1_200), seed)
            X, name = encode(table), f"{family} {seed}"
            yield LabelledSet(name, "customers", family, X, as_reference(segments))
