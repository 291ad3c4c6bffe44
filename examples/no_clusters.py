"""
Are there any clusters at all?
==============================

An index always names some k. Here it even rates noise better than the wine's three cultivars. The
gap statistic tells them apart, since it can answer 1.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from skclusterval import ClusterCountSearch, SearchDisplay

rng = np.random.default_rng(0)
data_sets = {
    "uniform noise": rng.uniform(size=(300, 2)),
    "skewed noise": rng.gamma(3, size=(300, 3)),
    "wine cultivars": scale(load_wine().data),
}

# On noise an index may prefer the largest k tried, and the search would say so.
warnings.filterwarnings("ignore", "The best k")

figure, axes = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
print(f"{'':16}{'Davies-Bouldin':>16}{'its k':>7}{'k by gap':>10}")
for ax, (name, X) in zip(axes, data_sets.items()):
    index = ClusterCountSearch(random_state=0).fit(X)
    gap = ClusterCountSearch(k_values=range(1, 11), scoring="gap", random_state=0).fit(X)
    print(f"{name:16}{index.best_score_:16.2f}{index.best_k_:7}{gap.best_k_:10}")
    SearchDisplay.from_estimator(gap, ax=ax)
    ax.set(title=name, ylabel="gap", ylim=(-0.15, 0.3))
plt.show()
