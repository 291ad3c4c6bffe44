"""
Parquet files with Dask
=======================

Choose k for files that need not fit in memory, and write the labels back. This needs the ``dask``
extra.
"""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from distributed import Client
from sklearn.datasets import make_blobs

from skclusterval import ClusterCountSearch


def write_sample_files(folder: Path) -> None:
    X, _ = make_blobs(200_000, n_features=8, centers=5, random_state=0)
    readings = dd.from_pandas(pd.DataFrame(X).add_prefix("sensor_"), npartitions=8)
    readings.to_parquet(folder, compute_kwargs={"scheduler": "sync"})


def main() -> None:
    # For a cluster of machines, pass Client its scheduler's address instead.
    client = Client(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with client, tempfile.TemporaryDirectory() as folder:
        write_sample_files(Path(folder, "readings"))
        readings = dd.read_parquet(Path(folder, "readings"))

        search = ClusterCountSearch(random_state=0).fit(readings)
        print(f"k = {search.best_k_}, Davies-Bouldin {search.best_score_:.3f}")

        # The workers label each partition as they write it.
        labelled = readings.assign(cluster=search.labels_)
        labelled.to_parquet(Path(folder, "labelled"))
        print(dd.read_parquet(Path(folder, "labelled")).head())


if __name__ == "__main__":
    main()
