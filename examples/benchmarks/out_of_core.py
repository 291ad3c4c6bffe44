"""The default search on rows that stay on disk: a memory map, and Dask beside dask-ml.

Dask runs on two local worker processes of one thread and 1 GB each. The dask-ml loop fits
`KMeans(k)` for k = 2..10 and scores nothing; it runs at the smaller size only. The files take
3.8 GB in the temporary directory. An argument, "memmap" or "dask", selects one table.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from timing import duration, peak_megabytes, print_table, ratio, side_by_side

from skclusterval import ClusterCountSearch

N_COLUMNS = 24
CHUNK_ROWS = 250_000
K_VALUES = range(2, 11)
BLOB_CENTRES = np.random.default_rng(0).uniform(-3, 3, (6, N_COLUMNS))


def make_chunk(number):
    rng = np.random.default_rng(number + 1)
    return rng.choice(BLOB_CENTRES, CHUNK_ROWS) + rng.normal(size=(CHUNK_ROWS, N_COLUMNS))


def search(X):
    return ClusterCountSearch(random_state=0).fit(X)


def on_memory_map(folder, n_rows):
    path = folder / f"{n_rows}.npy"
    X = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, N_COLUMNS))
    for number, start in enumerate(range(0, n_rows, CHUNK_ROWS)):
        X[start : start + CHUNK_ROWS] = make_chunk(number)
    X = np.load(path, mmap_mode="r")
    (seconds,) = side_by_side(lambda: search(X))
    peak = peak_megabytes(lambda: search(X))
    return [f"{n_rows:,} x 24 float32", f"{X.nbytes / 1e6:.0f}", duration(seconds), f"{peak:.0f}"]


def chunks_on_disk(folder, n_rows):
    paths = [folder / f"chunk{number}.npy" for number in range(n_rows // CHUNK_ROWS)]
    for number, path in enumerate(paths):
        if not path.exists():
            np.save(path, make_chunk(number))
    shape = (CHUNK_ROWS, N_COLUMNS)
    return da.concatenate([da.from_delayed(dask.delayed(np.load)(p), shape, float) for p in paths])


def resident_peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def timed(function, *arguments):
    began = time.perf_counter()
    return function(*arguments), time.perf_counter() - began


def dask_ml_loop(X):
    from dask_ml.cluster import KMeans

    return [KMeans(k, random_state=0).fit(X).labels_ for k in K_VALUES]


def inertias(X, labelings):
    """Each labelling's sum of squares around its own means."""
    between = []
    for labels, k in zip(labelings, K_VALUES):
        members = (labels[:, None] == np.arange(k)).astype(float)
        between.append((((members.T @ X) ** 2).sum(axis=1) / members.sum(axis=0).clip(1)).sum())
    return np.array(((X**2).sum() - da.stack(between)).compute())


def on_dask(folder, n_rows, with_dask_ml):
    X = chunks_on_disk(folder, n_rows)
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        search(X.blocks[:2, :][::100])  # the workers import their libraries
        ours, seconds = timed(search, X)
        peak = max(client.run(resident_peak_megabytes).values())
        row = [
            f"{n_rows:,} x 24 float64",
            f"{X.nbytes / 1e6:.0f}",
            duration(seconds),
            f"{peak:.0f}",
        ]
        if not with_dask_ml:
            return [*row, "", ""]
        theirs, their_seconds = timed(dask_ml_loop, X)
        excess = inertias(X, ours.candidate_labels_) / inertias(X, theirs) - 1
        return [
            *row,
            ratio(their_seconds, seconds),
            f"{excess.mean():+.2%}, {excess.max():+.2%}",
        ]


def main(tables=("dask", "memmap")):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "dask" in tables:
            header = ["Dask array", "MB", "search", "a worker's peak MB", "vs dask-ml"]
            header.append("inertia above dask-ml's: mean, worst")
            print_table(header, (on_dask(folder, n, n < 10**7) for n in (2_000_000, 20_000_000)))
        if "memmap" in tables:
            header = ["memory map", "MB", "search", "peak MB"]
            print_table(header, (on_memory_map(folder, n) for n in (500_000, 5_000_000)))


if __name__ == "__main__":
    main(sys.argv[1:] or ("dask", "memmap"))
