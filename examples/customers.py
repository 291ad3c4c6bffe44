"""Segment a table with numeric and text columns. Needs pandas."""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skclusterval import ClusterCountSearch

# Generated customers of three kinds; read your own table here.
rng = np.random.default_rng(0)
kind = rng.integers(3, size=900)
customers = pd.DataFrame(
    {
        "age": rng.normal(np.array([24, 41, 63])[kind], 5).round(),
        "yearly_spend": rng.normal(np.array([400, 2600, 1100])[kind], 220).round(),
        "channel": np.where(rng.random(900) < 0.9, np.array(["app", "web", "shop"])[kind], "web"),
    }
)

columns = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    (OneHotEncoder(), ["channel"]),
)
search = ClusterCountSearch(
    make_pipeline(columns, KMeans(n_init=10)),
    scoring=["davies_bouldin", "silhouette"],  # the first decides
    min_cluster_size=45,  # a segment of under 5% is of no use
    random_state=0,
).fit(customers)

print(pd.DataFrame(search.results_)[["k", "smallest_cluster", "davies_bouldin", "silhouette"]])
print(search.report(customers))
