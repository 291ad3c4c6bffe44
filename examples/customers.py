"""Segment a raw customer table, with an ID, money, categories, a date and gaps. Needs pandas."""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from skclusterval import ClusterCountSearch, ClusterReport, TableEncoder

# Generated customers of three kinds; read your own table here.
rng = np.random.default_rng(0)
kind = rng.integers(3, size=900)
days_known = rng.normal(np.array([300, 1500, 2800])[kind], 250).clip(0).astype("timedelta64[D]")
customers = pd.DataFrame(
    {
        "customer": np.arange(900) + 10_000,
        "age": rng.normal(np.array([24, 41, 63])[kind], 5).round(),
        "yearly_spend": rng.lognormal(np.array([5.5, 8, 6.8])[kind], 0.4).round(),
        "channel": np.where(rng.random(900) < 0.9, np.array(["app", "web", "shop"])[kind], "web"),
        "joined": np.datetime64("2025-01-01") - days_known,
        "newsletter": rng.random(900) < 0.4,
    }
)
customers["age"] = customers["age"].mask(rng.random(900) < 0.05)

model = make_pipeline(TableEncoder(), ClusterCountSearch(random_state=0)).fit(customers)
print(pd.DataFrame(model[0].columns_).T[["kind", "weight", "reason"]].to_string())
print(ClusterReport.from_estimator(model, customers))

# The other road needs no encoder, and each segment has a real customer at its centre.
table = customers.drop(columns="customer")
search = ClusterCountSearch(metric="gower", metric_params={"weights": {"newsletter": 0.25}})
search.set_params(random_state=0).fit(table)
print(customers.iloc[search.medoid_indices_].to_string())
