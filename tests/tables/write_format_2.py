"""Run with the code of format 2: saves models of an untidy table, and what they gave."""

import pickle
import warnings

import numpy as np
import pandas as pd

from skclusterval import ClusterCountSearch, KMedoids, TableEncoder
from skclusterval._data.content_hash import hash_rows

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    days = np.datetime64("2021-01-01") + rng.integers(60, size=300)
    table = pd.DataFrame(
        {
            "age": rng.choice([*range(20, 60), -999, -999, np.nan], 300),
            "channel": rng.choice(["web", "WEB", "shop", "", "?", None], 300),
            "member": rng.choice(["TRUE", "FALSE"], 300),
            "rating": rng.choice(["1", "2", "3"], 300),
            "weight": [f"{value:.3f}" for value in rng.uniform(1, 9, 299)] + ["?"],
            "day": days.astype(str),
            "month": pd.DatetimeIndex(days).to_period("M"),
            "store_id": rng.integers(4, size=300),
            "size": pd.Categorical(rng.choice([*"SML"], 300), [*"SML"], ordered=True),
        }
    )
    both = pd.concat([table, table[:40].assign(channel="Shop", size="s", age=999)])
    encoder = TableEncoder().fit(table)
    mixed = table.drop(columns="month")
    models = [KMedoids(4, metric="gower"), ClusterCountSearch(metric="gower")]
    models = [model.set_params(random_state=0).fit(mixed) for model in models]
    saved = {
        "tables": (table, both),
        "encoder": (encoder, encoder.transform(both), encoder.get_feature_names_out()),
        "models": [(model, model.predict(both[mixed.columns])) for model in models],
        "hash": hash_rows(table),
    }
    with open("saved.pickle", "wb") as file:
        pickle.dump(saved, file)
