"""Are there any clusters at all? An index always names a k; the gap statistic can answer 1."""

import warnings

import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from skclusterval import ClusterCountSearch

rng = np.random.default_rng(0)
data_sets = {
    "uniform noise": rng.uniform(size=(300, 2)),
    "skewed noise": rng.lognormal(size=(300, 3)),
    "wine cultivars": scale(load_wine().data),
}

# On noise an index may prefer the largest k tried, and the search would say so.
warnings.filterwarnings("ignore", "The best k")

print(f"{'':16}{'Davies-Bouldin':>16}{'its k':>7}{'k by gap':>10}")
for name, X in data_sets.items():
    index = ClusterCountSearch(random_state=0).fit(X)
    gap = ClusterCountSearch(k_values=range(1, 11), scoring="gap", random_state=0).fit(X)
    print(f"{name:16}{index.best_score_:16.2f}{index.best_k_:7}{gap.best_k_:10}")

print("\nLower is better, so the index rates noise above the wine. Only the gap tells them apart.")
