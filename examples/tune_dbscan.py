"""
Tune DBSCAN in GridSearchCV
===========================

Four blobs lie among noise. Our scorers let scikit-learn's own search find DBSCAN's ``eps``.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

from skclusterval import ClusterDisplay, ClusterSearch, FullDataSplit, SearchDisplay, get_scorer

blobs, _ = make_blobs(900, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
X = np.vstack([blobs, np.random.default_rng(0).uniform(-5, 15, (100, 2))])
grid = {"eps": np.geomspace(0.1, 1.5, 12).round(2).tolist()}

tuner = GridSearchCV(DBSCAN(), grid, scoring=get_scorer("neg_davies_bouldin"), cv=FullDataSplit())
print(tuner.fit(X).best_params_)
ClusterDisplay.from_estimator(tuner.best_estimator_, X)

# %%
# Noise must cost something. If it is ignored, the winner gives up on most rows.

for noise in ("ignore", "penalize"):
    search = ClusterSearch(DBSCAN(), grid, scoring="davies_bouldin", noise=noise).fit(X)
    share = search.results_["noise_fraction"][search.best_index_]
    print(f"noise={noise!r}: {search.best_params_}, {search.best_k_} clusters, {share:.0%} noise")

SearchDisplay.from_estimator(search)
plt.show()
